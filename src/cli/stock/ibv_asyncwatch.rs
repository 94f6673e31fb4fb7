//! `ibv_asyncwatch`. Unlike the stock tool, it lets go of a device that is being removed.

use std::os::fd::AsRawFd;

use super::{Call, Exit};
use crate::host::watch::BareEvents;
use crate::model::Result;
use crate::model::host::EventKind;
use crate::model::text::printable;
use crate::sys::verbs::DeviceList;

const USAGE: &str = "            start an asyncwatch process

Options:
  -d, --ib-dev=<dev>     use IB device <dev> (default first device found)
  -h, --help             print a help text and exit
";

pub fn run(call: &mut Call) -> Result<Exit> {
    let mut wanted = None;
    for (option, value) in call.parse(&[(c"ib-dev", 'd', true), (c"help", 'h', false)]).options {
        match option {
            'd' => wanted = Some(value),
            _ => {
                let usage = format!("Usage:\n  {}{USAGE}", call.program());
                return call.print_and_exit(Exit((option != 'h').into()), &usage);
            }
        }
    }
    // Nothing is opened before the device, since the header shows a descriptor's number.
    let list = match DeviceList::get() {
        Ok(list) => list,
        Err(error) => {
            return Ok(call.fail(Exit(1), format!("Failed to get IB devices list: {error}")));
        }
    };
    let Some(device) =
        list.iter().find(|device| wanted.as_ref().is_none_or(|name| *name == device.name()))
    else {
        return Ok(
            call.fail(Exit(1), format!("IB device {} not found", wanted.unwrap_or_default()))
        );
    };
    let Ok(context) = device.open() else {
        return Ok(call.fail(Exit(1), format!("Couldn't get context for {}", device.name())));
    };
    let name = device.name();
    let header =
        format!("{}: async event FD {}\n", printable(&name), context.event_fd().as_raw_fd());
    let mut events = BareEvents::new(device, context);
    call.print(&header)?;
    while !call.console.is_closed() {
        match events.next() {
            Some((kind, port)) => call.print(&event_line(kind, port))?,
            None => return Ok(call.fail(Exit(1), format!("{name} was removed"))),
        }
    }
    Ok(Exit::FINE)
}

fn event_line(kind: EventKind, port: Option<u8>) -> String {
    let name = kind.name().filter(|_| kind.has_port() || kind == EventKind::DEVICE_FATAL);
    let name = name.map_or("unexpected".into(), |name| format!("IBV_EVENT_{name}"));
    format!("  event_type {name} ({}), port {}\n", kind.0, port.unwrap_or(0))
}
