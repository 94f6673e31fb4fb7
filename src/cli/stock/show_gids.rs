//! `show_gids [DEVICE]`, a vendor's script.

use super::format::{gid_in_full, plain};
use super::{Call, Exit};
use crate::host::Scope;
use crate::model::host::Host;
use crate::model::text::printable;
use crate::model::{GidType, Result};

pub fn run(call: &mut Call) -> Result<Exit> {
    let wanted = call.arguments.get(1).map(|name| name.to_string_lossy().into_owned());
    let mut host = call.host(Scope { gids: true, ..Scope::INVENTORY }, wanted.as_deref());
    host.devices.retain(|device| wanted.as_ref().is_none_or(|name| *name == device.name));
    if let Some(name) = wanted.filter(|_| host.devices.is_empty()) {
        call.warn(format!("show_gids: no device is called '{name}'"));
    }
    call.print_and_exit(Exit::FINE, &listing(&host))
}

fn listing(host: &Host) -> String {
    let mut out = String::new();
    put!(out, "DEV\tPORT\tINDEX\tGID\t\t\t\t\tIPv4  \t\tVER\tDEV");
    put!(out, "---\t----\t-----\t---\t\t\t\t\t------------  \t---\t---");
    let mut rows: Vec<_> = host
        .ports()
        .flat_map(|(device, port)| port.gids().iter().map(move |entry| (device, port, entry)))
        .collect();
    // The script lists files, so 10 comes before 2.
    rows.sort_by_cached_key(|(device, port, entry)| {
        (device.name.clone(), port.port.to_string(), entry.index.to_string())
    });
    for (device, port, entry) in &rows {
        let ipv4 = if entry.gid.is_ipv4() { format!("{}  ", entry.gid.ip()) } else { "\t".into() };
        let version =
            entry.kind.map_or("", |kind| if kind == GidType::ROCE_V2 { "v2" } else { "v1" });
        let (name, gid, netdev) =
            (printable(&device.name), gid_in_full(entry.gid), plain(&entry.netdev));
        put!(out, "{name}\t{}\t{}\t{gid}\t{ipv4}\t{version}\t{netdev}", port.port, entry.index);
    }
    put!(out, "n_gids_found={}", rows.len());
    out
}
