//! `ibv pkey`: the slots of each port's partition table.

use serde::Serialize;

use super::slots::{self, Slot};
use super::{Cell, Document, Report, Table, Tone};
use crate::model::host::{Device, Host, Port};
use crate::model::{Membership, PKey, Protocol};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct PKeys<'a> {
    pkeys: Vec<PKeyRow<'a>>,
    /// The ports whose table is empty or could not be read.
    notes: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct PKeyRow<'a> {
    device: &'a str,
    port: u8,
    index: u32,
    /// `0x0000` in an empty slot.
    pkey: Option<PKey>,
    membership: Option<Membership>,
}

impl<'a> PKeys<'a> {
    pub fn new(host: &'a Host, all: bool) -> Self {
        let mut pkeys = Vec::new();
        for (device, port) in host.ports() {
            let filled = port.pkeys().iter().map(|entry| (entry.index.into(), entry.pkey));
            let slots = slots::of(port, "pkeys", filled, port.pkey_tbl_len.filter(|_| all));
            pkeys.extend(slots.into_iter().map(|(index, slot)| PKeyRow {
                device: &device.name,
                port: port.port,
                index,
                pkey: (slot != Slot::Unreadable).then(|| slot.filled().unwrap_or_default()),
                membership: slot.filled().map(PKey::membership),
            }));
        }
        let notes = slots::notes(host, "pkeys", "P_Key", |port| port.pkeys().is_empty(), remark);
        Self { pkeys, notes }
    }
}

fn remark(device: &Device, port: &Port) -> Option<&'static str> {
    match device.protocol(port)? {
        Protocol::Iwarp => Some("iWARP has no partitions"),
        Protocol::Efa => Some("EFA has no partitions"),
        _ => None,
    }
}

impl Report for PKeys<'_> {
    fn write(&self, document: &mut Document) {
        let row = |row: &PKeyRow| {
            [
                Cell::of(format!("{}/{}", row.device, row.port)),
                Cell::of(row.index),
                Cell::maybe(row.pkey),
                Cell::maybe(row.membership),
            ]
        };
        if !self.pkeys.is_empty() {
            let titles = ["PORT", "INDEX", "P_KEY", "MEMBERSHIP"];
            document.table(Table::new(titles, self.pkeys.iter().map(row)));
        }
        document.paragraphs(Tone::Warning, &self.notes);
    }
}
