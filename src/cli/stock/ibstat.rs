//! `ibstat [options] [CA [PORT]]`.

use super::format::{named, plain};
use super::{Call, Exit, Global, MINUS_ONE};
use crate::host::Scope;
use crate::model::host::{Device, Port};
use crate::model::text::printable;
use crate::model::{Guid, LinkLayer, NodeType, Result, Speed};
use crate::sys::getopt::{Spec, c_number};

const OPTIONS: &[Spec] = &[
    (c"list_of_cas", 'l', false),
    (c"short", 's', false),
    (c"port_list", 'p', false),
    (c"config", 'z', true),
    (c"verbose", 'v', false),
    (c"debug", 'd', false),
    (c"help", 'h', false),
    (c"version", 'V', false),
];

const USAGE: &str = "Usage: ibstat [-l | -s | -p] [<ca_name> [portnum]]
  -l, --list_of_cas  the devices' names
  -s, --short        the devices without their ports
  -p, --port_list    the ports' GUIDs";

pub fn run(call: &mut Call) -> Result<Exit> {
    let parsed = call.parse(OPTIONS);
    let has = |letter| parsed.options.iter().any(|(option, _)| *option == letter);
    match parsed.options.iter().find(|(option, _)| "hV?".contains(*option)) {
        Some(('V', _)) => {
            return Ok(
                call.fail(Exit::FINE, concat!("ibstat, from ibv ", env!("CARGO_PKG_VERSION")))
            );
        }
        Some(_) => return Ok(call.fail(Exit(2), USAGE)),
        None => {}
    }
    let wanted = parsed.operands.first();
    let port = parsed.operands.get(1).map(|port| c_number(port) as i32).filter(|&port| port >= 0);

    let mut devices = if has('l') && !has('p') {
        names_and_types(call)
    } else {
        let scope = Scope { adapter_only: true, ..Scope::INVENTORY };
        call.host(scope, wanted.map(String::as_str)).devices
    };
    devices.retain(|device| {
        matches!(device.node_type, Some(NodeType::CA | NodeType::SWITCH | NodeType::ROUTER))
            && wanted.is_none_or(|name| *name == device.name)
    });
    devices.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(name) = wanted.filter(|_| devices.is_empty()) {
        return Ok(call.fail(MINUS_ONE, format!("ibpanic: '{name}' IB device can't be found")));
    }

    for device in &devices {
        let text = match port.filter(|_| !has('s')) {
            _ if has('p') => port_guids(device),
            _ if has('l') => format!("{}\n", printable(&device.name)),
            None => describe(device, !has('s')),
            Some(number) => match number.try_into().ok().and_then(|number| device.port(number)) {
                Some(port) => one_port(device, port),
                None => {
                    let message = format!("ibpanic: '{}' has no port number {number}", device.name);
                    return Ok(call.fail(MINUS_ONE, message));
                }
            },
        };
        call.print(&text)?;
    }
    Ok(Exit::FINE)
}

/// All that `-l` needs, which it gets even from a device whose firmware hangs.
fn names_and_types(call: &Call) -> Vec<Device> {
    let machine = Global::default().machine().inspect_err(|failure| call.warn(failure));
    let Ok(machine) = machine else { return Vec::new() };
    let device =
        |name: &String| Device { node_type: machine.node_type(name), ..Device::named(name) };
    machine.device_names().iter().map(device).collect()
}

/// Where the stock tool would stop at an unreadable file.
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

fn describe(device: &Device, with_ports: bool) -> String {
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

fn one_port(device: &Device, port: &Port) -> String {
    let mut out = format!("{}: '{}'\n", kind(device), printable(&device.name));
    put_port(&mut out, port, "", "");
    out
}

fn port_guids(device: &Device) -> String {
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
