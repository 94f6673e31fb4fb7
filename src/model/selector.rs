//! What `-d` means: a device, or one of its ports, by any name that it goes by.

use super::*;

/// The ports that `wanted` names on this device: `Some(None)` for all of them.
fn matched(wanted: &str, device: &Device) -> Option<Option<u8>> {
    if names_device(wanted, device) {
        return Some(None);
    }
    let guid = wanted.parse::<Guid>().ok().filter(|guid| guid.0 != 0);
    let address = wanted.parse::<Gid>().ok();
    let names_port = |port: &&Port| {
        port.netdev_name() == Some(wanted)
            || port.gids().iter().any(|entry| entry.netdev.as_deref() == Some(wanted))
            || address.is_some_and(|gid| {
                port.address == Some(gid.ip()) || port.gids().iter().any(|entry| entry.gid == gid)
            })
            || (guid.is_some() && port.port_guid == guid)
    };
    if let Some(port) = device.ports.iter().find(names_port) {
        return Some(Some(port.port));
    }
    let (name, port) = wanted.rsplit_once(['/', ':'])?;
    names_device(name, device).then(|| text::number(port).ok().map(Some))?
}

/// Whether `wanted` names this port, or its whole device.
pub fn names_port(wanted: &str, device: &Device, port: &Port) -> bool {
    matched(wanted.trim(), device).is_some_and(|only| only.is_none_or(|number| number == port.port))
}

fn names_device(wanted: &str, device: &Device) -> bool {
    let is_pci_address = |address: &str| {
        [Some(address), address.strip_prefix("0000:")]
            .iter()
            .flatten()
            .any(|form| form.eq_ignore_ascii_case(wanted))
    };
    device.name == wanted
        || device.pci_address.as_deref().is_some_and(is_pci_address)
        || wanted.parse().is_ok_and(|guid| device.node_guid == Some(guid))
}

/// The user's choice of devices and ports. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub device: Option<String>,
    pub port: Option<u8>,
}

impl Selector {
    /// Drops what was not chosen. A choice that matches nothing is an error that lists what would.
    pub fn narrow(&self, host: &mut Host) -> Result<(), Failure> {
        if let Some(wanted) = &self.device {
            keep_device(host, wanted.trim())?;
        }
        if let Some(port) = self.port {
            require_port(host, port)?;
            host.leave_out(|_, own| own.is_none_or(|own| own.port != port));
        }
        Ok(())
    }
}

fn keep_device(host: &mut Host, wanted: &str) -> Result<(), Failure> {
    if host.devices.is_empty() {
        return Err(host.why_no_device());
    }
    // A device's own name wins over another device's interface of that name.
    let exact = host.devices.iter().any(|device| device.name == wanted);
    let chosen =
        |device: &Device| matched(wanted, device).filter(|_| !exact || device.name == wanted);
    if !host.devices.iter().any(|device| chosen(device).is_some()) {
        let names = text::short_list(host.devices.iter().map(|device| &device.name), 32);
        return Err(Failure::new(
            "find_device",
            format!("no device is called '{wanted}'; the devices are {names}"),
            "-d takes a device name, DEV/PORT, an interface, an IP or PCI address, or a GUID",
        ));
    }
    let wanted_port = host.devices.iter().find_map(chosen).flatten();
    host.leave_out(|device, _| chosen(device).is_none());
    if let Some(number) = wanted_port {
        require_port(host, number)?;
    }
    host.leave_out(|device, port| {
        let number = chosen(device).flatten();
        number.zip(port).is_some_and(|(number, port)| port.port != number)
    });
    Ok(())
}

fn require_port(host: &Host, number: u8) -> Result<(), Failure> {
    if host.devices.is_empty() || host.ports().any(|(_, port)| port.port == number) {
        return Ok(());
    }
    let names = host.ports().map(|(device, port)| device.port_name(port));
    Err(Failure::new(
        "find_device",
        format!("there is no port {number}; the ports are {}", text::short_list(names, 32)),
        "ports count from 1; ibv devices lists them",
    ))
}
