//! What `-d` means: a device, or one of its ports, by any name that it goes by.

use super::{Device, Port, short_pci_address};
use crate::model::{Gid, Guid, text};

/// The user's choice of devices and ports. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub device: Option<String>,
    pub port: Option<u8>,
}

/// The part of a device that a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    Device,
    /// The device need not have this port.
    Port(u8),
}

impl Named {
    /// `None` if `wanted` is no name of this device.
    pub fn on(device: &Device, wanted: &str) -> Option<Self> {
        if names_device(wanted, device) {
            return Some(Self::Device);
        }
        if let Some(port) = device.ports.iter().find(|port| goes_by(port, wanted)) {
            return Some(Self::Port(port.port));
        }
        let (name, number) = wanted.rsplit_once(['/', ':'])?;
        text::number(number).ok().filter(|_| names_device(name, device)).map(Self::Port)
    }

    pub fn covers(self, port: &Port) -> bool {
        self == Self::Device || self == Self::Port(port.port)
    }
}

/// Whether `wanted` names this port, or its whole device.
pub fn names_port(wanted: &str, device: &Device, port: &Port) -> bool {
    Named::on(device, wanted.trim()).is_some_and(|named| named.covers(port))
}

/// Whether `wanted` is the port's interface, one of its addresses, or its GUID.
fn goes_by(port: &Port, wanted: &str) -> bool {
    let is_interface = port.netdev_name() == Some(wanted)
        || port.gids().iter().any(|entry| entry.netdev.as_deref() == Some(wanted));
    let is_address = wanted.parse::<Gid>().is_ok_and(|gid| {
        port.address == Some(gid.ip()) || port.gids().iter().any(|entry| entry.gid == gid)
    });
    let is_guid = wanted.parse().is_ok_and(|guid| guid != Guid(0) && port.port_guid == Some(guid));
    is_interface || is_address || is_guid
}

fn names_device(wanted: &str, device: &Device) -> bool {
    let is_pci_address = |address: &str| {
        [address, short_pci_address(address)].iter().any(|form| form.eq_ignore_ascii_case(wanted))
    };
    device.name == wanted
        || device.pci_address.as_deref().is_some_and(is_pci_address)
        || wanted.parse().is_ok_and(|guid| device.node_guid == Some(guid))
}
