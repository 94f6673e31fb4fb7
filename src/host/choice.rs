//! Narrowing a host to the devices and ports that the user chose.

use std::collections::HashMap;

use crate::advice;
use crate::model::host::{Device, Host, Named, Selector};
use crate::model::{Cause, Failure, Result, Stage, Subject, text};

/// Drops what was not chosen. A choice that matches nothing is an error that lists what would.
pub fn narrow(host: &mut Host, selector: &Selector) -> Result<()> {
    narrow_to_any(host, selector.device.as_slice(), selector.port)
}

/// The same for any number of names, each of which may be a list with commas.
pub fn narrow_to_any(host: &mut Host, names: &[String], port: Option<u8>) -> Result<()> {
    if !names.is_empty() {
        let mut chosen = HashMap::<String, Vec<Named>>::new();
        for name in names.iter().flat_map(|names| split(host, names)) {
            for (device, named) in find(host, name)? {
                chosen.entry(device.name.clone()).or_default().push(named);
            }
        }
        host.leave_out(|device, port| match (chosen.get(&device.name), port) {
            (Some(parts), Some(port)) => !parts.iter().any(|named| named.covers(port)),
            (parts, _) => parts.is_none(),
        });
    }
    if let Some(number) = port {
        require_port(host.devices.iter(), number)?;
        host.leave_out(|_, port| port.is_none_or(|port| port.port != number));
    }
    Ok(())
}

/// The kernel allows a comma in a device's name.
fn split<'a>(host: &Host, names: &'a str) -> Vec<&'a str> {
    if host.devices.iter().any(|device| device.name == names) {
        return vec![names];
    }
    let items: Vec<_> = names.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    if items.is_empty() { vec![names] } else { items }
}

fn find<'a>(host: &'a Host, wanted: &str) -> Result<Vec<(&'a Device, Named)>> {
    if host.devices.is_empty() {
        return Err(advice::stack::no_device(host));
    }
    // A device's own name wins over another device's interface of that name.
    if let Some(device) = host.devices.iter().find(|device| device.name == wanted) {
        return Ok(vec![(device, Named::Device)]);
    }
    let named = |device| Some((device, Named::on(device, wanted)?));
    let found: Vec<_> = host.devices.iter().filter_map(named).collect();
    match found.first() {
        Some((_, Named::Device)) => {}
        Some((_, Named::Port(number))) => {
            require_port(found.iter().map(|(device, _)| *device), *number)?
        }
        None => {
            let names = text::short_list(host.devices.iter().map(|device| &device.name), 32);
            let failure = not_found(
                format!("no device is called '{wanted}'; the devices are {names}"),
                "-d takes a device name, DEV/PORT, an interface, an IP or PCI address, or a GUID",
            );
            return Err(failure.about(Subject::Named(wanted.to_owned())));
        }
    }
    Ok(found)
}

fn require_port<'a>(
    mut devices: impl Iterator<Item = &'a Device> + Clone,
    number: u8,
) -> Result<()> {
    let Some(first) = devices.clone().next() else { return Ok(()) };
    let ports = devices
        .clone()
        .flat_map(|device| device.ports.iter().map(move |port| device.port_name(port)));
    let names = text::short_list(ports, 32);
    if devices.any(|device| device.port(number).is_some()) {
        Ok(())
    } else if names.is_empty() {
        Err(not_found(
            format!("cannot find port {number}: sysfs shows no port of {}", first.name),
            "ibv doctor says whether the device can be read",
        ))
    } else {
        Err(not_found(
            format!("there is no port {number}; the ports are {names}"),
            "ports count from 1; ibv devices lists them",
        ))
    }
}

fn not_found(message: String, hint: &str) -> Failure {
    Failure::new(Stage::FindDevice, Cause::NotFound, message, hint)
}
