//! `ibv gid`: the slots of each port's GID table.

use serde::Serialize;

use super::slots::{self, Slot};
use super::{Cell, Document, Report, Table, Tone};
use crate::doctor::middleware;
use crate::model::host::{Device, GidEntry, Host, Port, Role};
use crate::model::{Gid, GidType, Protocol};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Gids<'a> {
    gids: Vec<GidRow<'a>>,
    /// The ports whose table is empty, could not be read, or is not what it seems.
    notes: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct GidRow<'a> {
    device: &'a str,
    port: u8,
    index: u32,
    /// `::` in an empty slot.
    gid: Option<Gid>,
    #[serde(rename = "type")]
    kind: Option<GidType>,
    netdev: Option<&'a str>,
    scope: Option<GidScope>,
    picked_by: Vec<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum GidScope {
    LinkLocal,
    Routable,
}

impl<'a> Gids<'a> {
    pub fn new(host: &'a Host, all: bool) -> Self {
        let picks_of = middleware::gid_picks(host);
        let mut gids = Vec::new();
        for (device, port) in host.ports() {
            let picks = picks_of(device, port);
            let picked_by = |slot| {
                let pickers = picks.iter().filter(|(_, index)| *index == slot);
                pickers.map(|(library, _)| *library).collect()
            };
            let filled = port.gids().iter().map(|entry| (entry.index, entry));
            for (index, slot) in slots::of(port, "gids", filled, port.gid_tbl_len.filter(|_| all)) {
                let entry = slot.filled();
                // An iWARP GID is a MAC address, which has neither type nor scope.
                let typed = entry.filter(|_| device.protocol(port) != Some(Protocol::Iwarp));
                let scope = |entry: &GidEntry| {
                    if entry.gid.is_link_local() { GidScope::LinkLocal } else { GidScope::Routable }
                };
                gids.push(GidRow {
                    device: &device.name,
                    port: port.port,
                    index,
                    gid: (slot != Slot::Unreadable)
                        .then(|| entry.map(|e| e.gid).unwrap_or_default()),
                    kind: typed.and_then(|entry| entry.kind),
                    netdev: entry.and_then(|entry| entry.netdev.as_deref()),
                    scope: typed.map(scope),
                    picked_by: picked_by(index),
                });
            }
        }
        let notes = slots::notes(host, "gids", "GID", |port| port.gids().is_empty(), remark);
        Self { gids, notes }
    }
}

fn remark(device: &Device, port: &Port) -> Option<&'static str> {
    if device.protocol(port) == Some(Protocol::Iwarp) {
        Some(
            "an iWARP port's GID is its MAC address. Programs connect by IP address, and neither \
             NCCL nor UCX connects over iWARP",
        )
    } else if port.role == Role::Representor {
        Some("it has no GID table: it is a representor, or has RoCE switched off")
    } else {
        None
    }
}

impl Report for Gids<'_> {
    fn write(&self, document: &mut Document) {
        let row = |row: &GidRow| {
            // An InfiniBand GID is normally link-local; a RoCE one cannot cross a router.
            let roce = row.kind != Some(GidType::IB);
            [
                Cell::of(format!("{}/{}", row.device, row.port)),
                Cell::of(row.index),
                Cell::maybe(row.gid),
                Cell::maybe(row.kind),
                Cell::maybe(row.netdev),
                match row.scope {
                    Some(GidScope::LinkLocal) if roce => Cell::of("link-local").toned(Tone::Faint),
                    Some(GidScope::LinkLocal) => Cell::of("link-local"),
                    scope => Cell::maybe(scope.map(|_| "routable")).toned(Tone::Good),
                },
                Cell::maybe(Some(row.picked_by.join(",")).filter(|picks| !picks.is_empty())),
            ]
        };
        let titles = ["PORT", "INDEX", "GID", "TYPE", "NETDEV", "SCOPE", "PICKED BY"];
        if !self.gids.is_empty() {
            let table = Table::new(titles, self.gids.iter().map(row));
            document.table(table.optional(&["NETDEV", "SCOPE", "PICKED BY"]));
        }
        document.paragraphs(Tone::Warning, &self.notes);
    }
}
