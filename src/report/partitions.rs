//! `ibv pkey --peer`: in which partitions two ports can talk.

use std::collections::BTreeSet;

use serde::Serialize;

use super::pkey::PKeys;
use super::{Cell, Document, Report, Table, Tone};
use crate::model::fabric::PeerPort;
use crate::model::host::{Host, PKeyEntry};
use crate::model::{Membership, PKey};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Partitions<'a> {
    #[serde(flatten)]
    own: PKeys<'a>,
    peer: &'a PeerPort,
    partitions: Vec<Partition>,
    #[serde(skip)]
    port_name: String,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct Partition {
    /// Without the membership bit.
    pkey: PKey,
    local: Option<Membership>,
    local_index: Option<u16>,
    remote: Option<Membership>,
    remote_index: Option<u16>,
    can_talk: bool,
}

impl<'a> Partitions<'a> {
    /// `host` has the one local port.
    pub fn new(host: &'a Host, peer: &'a PeerPort) -> Self {
        let (port_name, own) = host
            .ports()
            .map(|(device, port)| (device.port_name(port), port.pkeys()))
            .next()
            .unwrap_or_default();
        let keys: BTreeSet<_> =
            own.iter().chain(&peer.pkeys).map(|entry| entry.pkey.partition()).collect();
        let partition = |pkey| {
            let (local, remote) = (PKeyEntry::best(own, pkey), PKeyEntry::best(&peer.pkeys, pkey));
            Partition {
                pkey,
                local: local.map(|entry| entry.pkey.membership()),
                local_index: local.map(|entry| entry.index),
                remote: remote.map(|entry| entry.pkey.membership()),
                remote_index: remote.map(|entry| entry.index),
                can_talk: local.zip(remote).is_some_and(|(a, b)| a.pkey.can_talk_to(b.pkey)),
            }
        };
        Self {
            own: PKeys::new(host, false),
            peer,
            partitions: keys.into_iter().map(partition).collect(),
            port_name,
        }
    }
}

impl Report for Partitions<'_> {
    fn write(&self, document: &mut Document) {
        let PeerPort { lid, guid, description, .. } = self.peer;
        let remote = format!("{}, LID {lid}, GUID {guid}", description.as_deref().unwrap_or("-"));
        document.fields([("local", self.port_name.clone()), ("remote", remote)]);
        document.gap();
        let side = |membership: Option<Membership>, index: Option<u16>| {
            Cell::maybe(membership.zip(index).map(|(m, i)| format!("{m} (index {i})")))
        };
        let row = |row: &Partition| {
            let verdict = match (row.can_talk, row.local.and(row.remote)) {
                (true, _) => Cell::of("yes").toned(Tone::Good),
                (false, Some(_)) => Cell::of("no: both are limited").toned(Tone::Warning),
                (false, None) => Cell::of("no"),
            };
            [
                Cell::of(row.pkey),
                side(row.local, row.local_index),
                side(row.remote, row.remote_index),
                verdict,
            ]
        };
        document.table(Table::new(
            ["PARTITION", "LOCAL", "REMOTE", "CAN TALK"],
            self.partitions.iter().map(row),
        ));
    }
}
