//! `ibv_devinfo`, which sees only what libibverbs sees.

mod capabilities;
mod lines;
mod text;

use super::{Call, Exit, MINUS_ONE};
use crate::host::Scope;
use crate::host::reader::Reader;
use crate::model::Result;
use crate::model::host::Device;
use crate::sys::getopt::{Spec, c_number};

const OPTIONS: &[Spec] = &[
    (c"ib-dev", 'd', true),
    (c"ib-port", 'i', true),
    (c"list", 'l', false),
    (c"verbose", 'v', false),
];

const USAGE: &str = "             print the ca attributes

Options:
  -d, --ib-dev=<dev>     use IB device <dev> (default first device found)
  -i, --ib-port=<port>   use port <port> of IB device (default all ports)
  -l, --list             print only the IB devices names
  -v, --verbose          print all the attributes of the IB device(s)
";

pub fn run(call: &mut Call) -> Result<Exit> {
    let usage = format!("Usage: {}{USAGE}", call.program());
    let (mut name, mut port, mut verbose) = (None, 0, false);
    for (option, value) in call.parse(OPTIONS).options {
        match option {
            'd' => name = Some(value),
            'i' => match c_number(&value) as i32 {
                ..=0 => return call.print_and_exit(Exit(1), &usage),
                number => port = number as u8,
            },
            'v' => verbose = true,
            'l' => {
                let Some(devices) = call.survey(|_| false, false) else { return Ok(MINUS_ONE) };
                return call.print_and_exit(Exit::FINE, &text::names(&devices));
            }
            _ => return call.print_and_exit(MINUS_ONE, &usage),
        }
    }

    let wanted = |candidate: &str| name.as_ref().is_none_or(|name| name == candidate);
    let Some(mut devices) = call.survey(wanted, verbose) else { return Ok(MINUS_ONE) };
    devices.retain(|device| wanted(&device.name));
    if devices.is_empty() {
        let message =
            name.map_or("No IB devices found".into(), |n| format!("IB device '{n}' wasn't found"));
        return Ok(call.fail(MINUS_ONE, message));
    }
    let mut status = 0;
    for mut device in devices {
        if verbose && device.ports.iter().any(|port| port.gids.is_none()) {
            add_gids_from_sysfs(&mut device);
        }
        status |= describe(call, &device, port, verbose)?.0;
    }
    Ok(Exit(status))
}

/// For a library that cannot give a whole table.
fn add_gids_from_sysfs(device: &mut Device) {
    let scope = Scope { gids: true, ..Scope::INVENTORY };
    let Ok(seen) = Reader::default().complete(device.clone(), scope) else { return };
    for port in &mut device.ports {
        port.gids = seen.port(port.port).and_then(|port| port.gids.clone());
    }
}

fn describe(call: &mut Call, device: &Device, only_port: u8, verbose: bool) -> Result<Exit> {
    if let Some(fault) = device.verbs_fault() {
        return Ok(match fault.call.as_deref() {
            Some("ibv_query_device" | "ibv_query_device_ex") => {
                call.fail(Exit(2), "Failed to query device props")
            }
            _ => call.fail(Exit(1), "Failed to open device"),
        });
    }
    if usize::from(only_port) > device.ports.len() {
        return Ok(call.fail(Exit(4), "Invalid port requested for device"));
    }
    call.print(&text::device(device, verbose))?;
    let mut exit = Exit::FINE;
    for port in device.ports.iter().filter(|port| only_port == 0 || port.port == only_port) {
        match port.attributes {
            Some(_) => call.print(&text::port(device, port, verbose))?,
            None => exit = call.fail(Exit(1), format!("Failed to query port {} props", port.port)),
        }
    }
    Ok(exit)
}
