//! What the GID and P_Key reports share: tables in which few slots are filled.

use std::collections::BTreeMap;

use super::devices::unreadable_devices;
use crate::model::host::{Device, Host, Port};

#[derive(Clone, Copy, PartialEq)]
pub enum Slot<T> {
    Filled(T),
    Empty,
    Unreadable,
}

impl<T> Slot<T> {
    pub fn filled(self) -> Option<T> {
        if let Self::Filled(entry) = self { Some(entry) } else { None }
    }
}

/// The filled slots and, given the table's length, the others between them.
pub fn of<T>(
    port: &Port,
    table: &str,
    filled: impl Iterator<Item = (u32, T)>,
    length: Option<u32>,
) -> BTreeMap<u32, Slot<T>> {
    let unfilled = |index| {
        let failed = port.unreadable.contains_key(&format!("{table}/{index}"));
        (index, if failed { Slot::Unreadable } else { Slot::Empty })
    };
    let length = length.filter(|_| !port.unreadable.contains_key(table)).unwrap_or(0);
    let mut slots: BTreeMap<_, _> = (0..length.min(1 << 16)).map(unfilled).collect();
    slots.extend(filled.map(|(index, entry)| (index, Slot::Filled(entry))));
    slots
}

/// A line for each port that would otherwise be left out in silence, or that has a `remark`.
pub fn notes(
    host: &Host,
    table: &str,
    noun: &str,
    is_empty: impl Fn(&Port) -> bool,
    remark: impl Fn(&Device, &Port) -> Option<&'static str>,
) -> Vec<String> {
    let ports = host.ports().filter_map(|(device, port)| {
        let fault =
            port.unreadable.iter().find(|(file, _)| file.starts_with(table) || *file == "sysfs");
        let note = match (remark(device, port), fault) {
            (Some(remark), _) => remark.to_owned(),
            _ if !is_empty(port) => return None,
            (None, Some((_, why))) => format!("cannot read the {noun} table: {why}"),
            (None, None) => format!("the {noun} table is empty"),
        };
        Some(format!("{}: {note}", device.port_name(port)))
    });
    unreadable_devices(host).chain(ports).collect()
}
