//! A port's GID and P_Key tables, which sysfs shows as a file a slot.

use super::Scope;
use super::sysfs::{Dir, parsed, string};
use crate::model::host::{GidEntry, PKeyEntry, Port};
use crate::model::{Gid, GidType, Unreadable};

/// The inventory stops looking for a port's address after this many empty slots in a row. The
/// kernel fills the lowest free slot, so long gaps only lie before a container's first entry.
const MAX_GAP: u32 = 16;

/// Reads what `scope` asks for, and gives the interface that the GID table names.
pub fn read(dir: &Dir, port: &mut Port, scope: Scope) -> Option<String> {
    let mut gids = match port.gids.take() {
        Some(from_verbs) => Some(from_verbs),
        None if port.is_ethernet() && has_no_slots(dir) => {
            port.gid_tbl_len = Some(0);
            Some(Vec::new())
        }
        None if scope.gids => whole_gid_table(dir, port),
        None if port.is_ethernet() => Some(first_gids(dir, port)),
        None => None,
    };
    for entry in gids.iter_mut().flatten() {
        let index = entry.index;
        if scope.gids {
            entry.kind = entry.kind.or_else(|| gid_type(dir, port, index));
        }
        entry.netdev = dir.get(&format!("gid_attrs/ndevs/{index}"), string);
    }
    let entries = || gids.iter().flatten().filter(|_| port.is_ethernet());
    let interface = entries().find_map(|entry| entry.netdev.clone());
    port.address = entries().min_by_key(|entry| entry.preference()).map(|entry| entry.gid.ip());
    port.gids = gids.filter(|_| scope.gids);

    if scope.pkeys {
        port.pkeys = slots(dir, "pkeys", &mut port.unreadable).map(|(length, slots)| {
            port.pkey_tbl_len = port.pkey_tbl_len.or(Some(length));
            let entries = slots.into_iter().map(|(index, pkey)| PKeyEntry { index, pkey });
            entries.filter(|entry| !entry.pkey.is_empty()).collect()
        });
    }
    interface
}

/// A representor, or a port with RoCE switched off, has a GID table of length 0.
fn has_no_slots(dir: &Dir) -> bool {
    !dir.has("gids/0") && dir.dir("gids").is_ok() && dir.list("gids").is_empty()
}

/// A table's length and its readable slots.
fn slots<T: std::str::FromStr>(
    dir: &Dir,
    table: &str,
    unreadable: &mut Unreadable,
) -> Option<(u32, Vec<(u16, T)>)> {
    let indexes: Vec<u16> = dir.list(table).iter().filter_map(|name| name.parse().ok()).collect();
    let Some(&last) = indexes.iter().max() else {
        let reason =
            dir.dir(table).map_or_else(|error| super::sysfs::reason(&error), |_| "empty".into());
        unreadable.insert(table.to_owned(), reason);
        return None;
    };
    let slot = |index| {
        let file = format!("{table}/{index}");
        let value = dir.fact(&file, parsed).map_err(|reason| unreadable.insert(file, reason));
        Some((index, value.ok()?))
    };
    Some((u32::from(last) + 1, indexes.into_iter().filter_map(slot).collect()))
}

fn whole_gid_table(dir: &Dir, port: &mut Port) -> Option<Vec<GidEntry>> {
    let (length, slots) = slots(dir, "gids", &mut port.unreadable)?;
    port.gid_tbl_len = port.gid_tbl_len.or(Some(length));
    let filled = slots.into_iter().filter(|(_, gid)| port.is_filled(*gid));
    Some(filled.map(|(index, gid)| untyped(index.into(), gid)).collect())
}

/// Enough of a RoCE table to know the port's interface and best address.
fn first_gids(dir: &Dir, port: &mut Port) -> Vec<GidEntry> {
    let mut entries: Vec<GidEntry> = Vec::new();
    let mut absent = 0;
    for index in 0..=u16::MAX.into() {
        match dir.read(&format!("gids/{index}")) {
            Ok(content) => {
                let gid = parsed(&content).filter(|gid| port.is_filled(*gid));
                entries.extend(gid.map(|gid| untyped(index, gid)));
            }
            Err(error) => absent += u32::from(error.kind() == std::io::ErrorKind::NotFound),
        }
        let enough = |last: &GidEntry| {
            (last.gid.is_ipv4() && !last.gid.is_link_local()) || index - last.index >= MAX_GAP
        };
        if absent >= MAX_GAP || entries.last().is_some_and(enough) {
            break;
        }
    }
    if entries.is_empty()
        && let Err(error) = dir.dir("gids")
    {
        port.unreadable.insert("gids".into(), super::sysfs::reason(&error));
    }
    entries
}

fn untyped(index: u32, gid: Gid) -> GidEntry {
    GidEntry { index, gid, kind: None, netdev: None }
}

fn gid_type(dir: &Dir, port: &mut Port, index: u32) -> Option<GidType> {
    if port.link_layer.is_some() && !port.is_ethernet() {
        return Some(GidType::IB);
    }
    let file = format!("gid_attrs/types/{index}");
    let kind = dir.fact(&file, |text| match text.trim() {
        "IB/RoCE v1" => Some(GidType::ROCE_V1),
        "RoCE v2" => Some(GidType::ROCE_V2),
        _ => None,
    });
    kind.map_err(|reason| port.unreadable.insert(file, reason)).ok()
}
