//! `ibstat`. Where the stock tool would stop at an unreadable file, the value is `???`.

use super::{named, plain};
use crate::model::text::printable;
use crate::model::*;

const UNKNOWN: &str = "???";

fn known<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map_or(UNKNOWN.to_owned(), show)
}

fn hex(guid: Guid) -> String {
    format!("{:#018x}", guid.0)
}

fn kind(device: &Device) -> &'static str {
    named(device.node_type.map_or(0, |kind| kind.0), 1, &["CA", "Switch", "Router"], UNKNOWN)
}

pub fn device(device: &Device, with_ports: bool) -> String {
    let mut out = String::new();
    put!(out, "{} '{}'", kind(device), printable(&device.name));
    // The widths are those of libibumad's buffers.
    put!(out, "\t{} type: {:.39}", kind(device), plain(&device.hca_type));
    put!(out, "\tNumber of ports: {}", device.ports.last().map_or(0, |port| port.port));
    put!(out, "\tFirmware version: {:.19}", plain(&device.fw_ver));
    put!(out, "\tHardware version: {:.19}", plain(&device.hw_rev));
    put!(out, "\tNode GUID: {}", known(device.node_guid, hex));
    put!(out, "\tSystem image GUID: {}", known(device.sys_image_guid, hex));
    for port in device.ports.iter().filter(|_| with_ports) {
        put_port(&mut out, port, "\t", "\t\t");
    }
    out
}

pub fn one_port(device: &Device, port: &Port) -> String {
    let mut out = format!("{}: '{}'\n", kind(device), printable(&device.name));
    put_port(&mut out, port, "", "");
    out
}

pub fn port_guids(device: &Device) -> String {
    device.ports.iter().filter_map(|port| Some(hex(port.port_guid?) + "\n")).collect()
}

fn put_port(out: &mut String, port: &Port, outer: &str, inner: &str) {
    let states = ["Down", "Initializing", "Armed", "Active"];
    let physical_states = [
        "No state change",
        "Sleep",
        "Polling",
        "Disabled",
        "PortConfigurationTraining",
        "LinkUp",
        "LinkErrorRecovery",
        "PhyTest",
    ];
    let rate = |gbps: f64| match gbps as u32 {
        whole if port.active_speed == Some(Speed::FDR10) => format!("{whole} (FDR10)"),
        2 => "2.5".to_owned(),
        whole => whole.to_string(),
    };
    let layer = |layer: LinkLayer| named(layer.0, 1, &["InfiniBand", "Ethernet"], "Unknown");
    put!(out, "{outer}Port {}:", port.port);
    for (name, value) in [
        ("State", known(port.state, |state| named(state.0, 1, &states, UNKNOWN).into())),
        (
            "Physical state",
            known(port.phys_state, |s| named(s.0, 0, &physical_states, UNKNOWN).into()),
        ),
        ("Rate", known(port.rate_gbps, rate)),
        ("Base lid", known(port.lid, |lid| lid.to_string())),
        ("LMC", known(port.lmc, |lmc| lmc.to_string())),
        ("SM lid", known(port.sm_lid, |lid| lid.to_string())),
        ("Capability mask", known(port.port_cap_flags, |caps| format!("{:#010x}", caps.bits()))),
        ("Port GUID", hex(port.port_guid.unwrap_or_default())),
        ("Link layer", port.link_layer.map_or("IB", layer).into()),
    ] {
        put!(out, "{inner}{name}: {value}");
    }
}
