//! `ibstat [options] [CA [PORT]]`.

use std::io;

use super::{Call, Exit, MINUS_ONE};
use crate::host::Scope;
use crate::model::{NodeType, text};
use crate::render::stock::ibstat;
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

pub fn run(call: &mut Call) -> io::Result<Exit> {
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

    let mut devices = call.host(Scope::INVENTORY, wanted.map(String::as_str)).devices;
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
            _ if has('p') => ibstat::port_guids(device),
            _ if has('l') => format!("{}\n", text::printable(&device.name)),
            None => ibstat::device(device, !has('s')),
            Some(number) => match number.try_into().ok().and_then(|number| device.port(number)) {
                Some(port) => ibstat::one_port(device, port),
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
