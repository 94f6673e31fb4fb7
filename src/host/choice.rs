//! Narrowing a host to the devices and ports that the user chose.

use crate::advice;
use crate::model::{Cause, Device, Failure, Host, Named, Selector, Stage, Subject, text};

/// Drops what was not chosen. A choice that matches nothing is an error that lists what would.
pub fn narrow(host: &mut Host, selector: &Selector) -> Result<(), Failure> {
    if let Some(wanted) = &selector.device {
        keep_device(host, wanted.trim())?;
    }
    if let Some(port) = selector.port {
        require_port(host, port)?;
        host.leave_out(|_, own| own.is_none_or(|own| own.port != port));
    }
    Ok(())
}

fn keep_device(host: &mut Host, wanted: &str) -> Result<(), Failure> {
    if host.devices.is_empty() {
        return Err(advice::stack::no_device(host));
    }
    // A device's own name wins over another device's interface of that name.
    let is_own_name = host.devices.iter().any(|device| device.name == wanted);
    let named = |device: &Device| {
        Named::on(device, wanted).filter(|_| !is_own_name || device.name == wanted)
    };
    let Some(first) = host.devices.iter().find_map(named) else {
        let names = text::short_list(host.devices.iter().map(|device| &device.name), 32);
        let failure = not_found(
            format!("no device is called '{wanted}'; the devices are {names}"),
            "-d takes a device name, DEV/PORT, an interface, an IP or PCI address, or a GUID",
        );
        return Err(failure.about(Subject::Named(wanted.to_owned())));
    };
    host.leave_out(|device, _| named(device).is_none());
    if let Named::Port(number) = first {
        require_port(host, number)?;
    }
    host.leave_out(|device, port| {
        named(device).zip(port).is_some_and(|(named, port)| !named.covers(port))
    });
    Ok(())
}

fn require_port(host: &Host, number: u8) -> Result<(), Failure> {
    if host.devices.is_empty() || host.ports().any(|(_, port)| port.port == number) {
        return Ok(());
    }
    let names = text::short_list(host.ports().map(|(device, port)| device.port_name(port)), 32);
    Err(not_found(
        format!("there is no port {number}; the ports are {names}"),
        "ports count from 1; ibv devices lists them",
    ))
}

fn not_found(message: String, hint: &str) -> Failure {
    Failure::new(Stage::FindDevice, Cause::NotFound, message, hint)
}
