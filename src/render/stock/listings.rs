//! The one-line-a-thing tools: `ibv_devices`, `show_gids` and `ibdev2netdev`.

use super::{gid_in_full, plain};
use crate::model::text::printable;
use crate::model::*;

/// On a host with a virtual function, a column tells the two kinds apart and PFs come first.
pub fn ibv_devices(devices: &[Device]) -> String {
    let has_vf = devices.iter().any(Device::is_vf);
    let column = |text| if has_vf { text } else { "" };
    let mut out = String::new();
    put!(out, "    {:16}\t   node GUID{}", "device", column("\t        type"));
    put!(out, "    {:16}\t----------------{}", "------", column("\t----"));
    let (vfs, pfs): (Vec<_>, Vec<_>) = devices.iter().partition(|device| device.is_vf());
    for device in pfs.into_iter().chain(vfs) {
        let kind = column(if device.is_vf() { "\t VF" } else { "\t PF" });
        let guid = device.node_guid.unwrap_or_default().0;
        put!(out, "    {:16}\t{guid:016x}{kind}", printable(&device.name));
    }
    out
}

pub fn show_gids(host: &Host) -> String {
    let mut out = String::new();
    put!(out, "DEV\tPORT\tINDEX\tGID\t\t\t\t\tIPv4  \t\tVER\tDEV");
    put!(out, "---\t----\t-----\t---\t\t\t\t\t------------  \t---\t---");
    let mut rows: Vec<_> =
        host.ports().flat_map(|(d, port)| port.gids().iter().map(move |e| (d, port, e))).collect();
    // The script lists files, so 10 comes before 2.
    rows.sort_by_cached_key(|(d, port, e)| {
        (d.name.clone(), port.port.to_string(), e.index.to_string())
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

/// The verbose form has the script's `NA` for the part number, which only root can read.
pub fn ibdev2netdev(host: &Host, verbose: bool) -> String {
    let mut out = String::new();
    let mut ports: Vec<_> = host.ports().collect();
    ports.sort_by_key(|(device, _)| &device.name);
    for (device, port) in ports {
        let Some(netdev) = &port.netdev else { continue };
        let known = |text: &Option<String>| text.as_ref().map_or("NA".into(), |_| plain(text));
        let (name, number) = (printable(&device.name), port.port);
        let subject = if verbose {
            let state = port.state.and_then(PortState::name).unwrap_or("NA");
            let (pci, model) = (known(&device.pci_address), known(&device.hca_type));
            let firmware = known(&device.fw_ver);
            format!("{pci} {name} ({model} - NA)  fw {firmware} port {number} ({state:6})")
        } else {
            format!("{name} port {number}")
        };
        let link = if netdev.up == Some(true) { "Up" } else { "Down" };
        put!(out, "{subject} ==> {} ({link})", printable(&netdev.name));
    }
    out
}
