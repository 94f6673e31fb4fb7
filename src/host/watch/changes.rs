//! An event names only a port. What changed is found by comparing the port with its past.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Instant;

use crate::model::host::{Change, Event, EventKind, GidEntry, PKeyEntry, Port};

/// How many vanished GIDs are remembered, to tell when one comes back in another slot.
const REMEMBERED: usize = 1024;

pub struct PortHistory {
    last: Port,
    down_since: Option<Instant>,
    vanished: Vec<GidEntry>,
}

impl PortHistory {
    pub fn new(last: Port) -> Self {
        Self { last, down_since: None, vanished: Vec::new() }
    }

    /// `port` is as it is now, if it could be read.
    pub fn explain(&mut self, event: &mut Event, at: Instant, port: Option<&Port>) {
        match event.event {
            EventKind::PORT_ERR => self.down_since = self.down_since.or(Some(at)),
            EventKind::PORT_ACTIVE => {
                let down = self.down_since.take().map(|since| at.saturating_duration_since(since));
                event.down_s = down.map(|down| down.as_millis() as f64 / 1000.0);
            }
            _ => {}
        }
        let Some(port) = port else { return };
        match event.event {
            EventKind::GID_CHANGE if port.gids.is_some() => {
                let slot = |it: &GidEntry| (it.index, it.gid.to_string());
                event.changes = slot_changes("gid", self.last.gids(), port.gids(), slot);
                event.note = self.moved_gid(port);
                self.last.gids.clone_from(&port.gids);
            }
            EventKind::PKEY_CHANGE if port.pkeys.is_some() => {
                let slot = |it: &PKeyEntry| (it.index.into(), it.pkey.to_string());
                event.changes = slot_changes("pkey", self.last.pkeys(), port.pkeys(), slot);
                self.last.pkeys.clone_from(&port.pkeys);
            }
            EventKind::LID_CHANGE => {
                event.changes.extend(change("lid", &mut self.last.lid, port.lid))
            }
            EventKind::SM_CHANGE | EventKind::CLIENT_REREGISTER => {
                event.changes.extend(change("sm_lid", &mut self.last.sm_lid, port.sm_lid));
            }
            EventKind::PORT_ACTIVE if port.is_active() => {
                event.changes.extend(change("rate_gbps", &mut self.last.rate_gbps, port.rate_gbps));
            }
            _ => {}
        }
    }

    fn moved_gid(&mut self, port: &Port) -> Option<String> {
        let slots: HashSet<_> = port.gids().iter().map(|new| (new.index, new.gid)).collect();
        let gone = self.last.gids().iter().filter(|old| !slots.contains(&(old.index, old.gid)));
        self.vanished.extend(gone.cloned());
        let indexes: HashMap<_, _> =
            port.gids().iter().rev().map(|new| ((new.gid, new.kind), new.index)).collect();
        let mut note = None;
        self.vanished.retain(|old| {
            let Some(&to) = indexes.get(&(old.gid, old.kind)) else { return true };
            if to != old.index {
                let gid = old.gid;
                let from = old.index;
                note = Some(format!(
                    "GID {gid} moved from index {from} to {to}; running jobs hold the old index"
                ));
            }
            false
        });
        self.vanished.drain(..self.vanished.len().saturating_sub(REMEMBERED));
        note
    }
}

fn change<T: PartialEq + ToString + Copy>(
    field: &str,
    last: &mut Option<T>,
    now: Option<T>,
) -> Option<Change> {
    let old = last.replace(now?);
    let text = |value: Option<T>| value.map(|value| value.to_string());
    (old != now).then(|| Change {
        field: field.into(),
        index: None,
        old: text(old),
        new: text(now),
    })
}

/// `slot` gives an entry's index and its text.
fn slot_changes<T>(
    field: &str,
    old: &[T],
    new: &[T],
    slot: fn(&T) -> (u32, String),
) -> Vec<Change> {
    let [old, new] = [old, new].map(|table| BTreeMap::from_iter(table.iter().map(slot)));
    let indexes: BTreeSet<_> = old.keys().chain(new.keys()).copied().collect();
    let change = |at| Change {
        field: field.into(),
        index: Some(at),
        old: old.get(&at).cloned(),
        new: new.get(&at).cloned(),
    };
    indexes.into_iter().map(change).filter(|change| change.old != change.new).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Event, EventKind, GidEntry, Instant, Port, PortHistory};
    use crate::model::host::PKeyEntry;
    use crate::model::{Lid, PKey};

    fn after(history: &mut PortHistory, kind: EventKind, port: &Port) -> Event {
        let mut event = crate::host::watch::event("mlx5_0", Some(1), kind);
        history.explain(&mut event, Instant::now(), Some(port));
        event
    }

    #[test]
    fn a_new_lid_and_key_are_told_with_the_old() {
        let port = |lid, key| Port {
            lid: Some(Lid(lid)),
            pkeys: Some(vec![PKeyEntry { index: 1, pkey: PKey(key) }]),
            ..Port::default()
        };
        let mut history = PortHistory::new(port(4, 0x8001));
        let now = port(9, 0x0001);
        assert_eq!(
            json!(after(&mut history, EventKind::LID_CHANGE, &now).changes),
            json!([{"field": "lid", "index": null, "old": "4", "new": "9"}])
        );
        assert_eq!(
            json!(after(&mut history, EventKind::PKEY_CHANGE, &now).changes),
            json!([{"field": "pkey", "index": 1, "old": "0x8001", "new": "0x0001"}])
        );
    }

    #[test]
    fn a_gid_that_returns_elsewhere_has_moved() {
        let entry =
            |index| GidEntry { index, gid: "10.0.0.1".parse().unwrap(), kind: None, netdev: None };
        let port = |gids| Port { gids: Some(gids), ..Port::default() };
        let mut history = PortHistory::new(port(vec![entry(3)]));
        assert_eq!(after(&mut history, EventKind::GID_CHANGE, &port(vec![])).note, None);
        let note = after(&mut history, EventKind::GID_CHANGE, &port(vec![entry(5)])).note.unwrap();
        assert!(note.contains("moved from index 3 to 5"));
    }
}
