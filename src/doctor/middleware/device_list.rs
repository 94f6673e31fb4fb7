//! A list of devices in a library's settings, once its own syntax has been read.

use itertools::Itertools;

use crate::model::host::{Device, Port, PortRef};

/// With no items it takes everything.
#[derive(Debug, Default, PartialEq)]
pub struct DeviceList {
    /// Whether the items are those to leave out.
    pub excludes: bool,
    pub items: Vec<Item>,
}

#[derive(Debug, PartialEq)]
pub struct Item {
    /// As the user wrote it.
    pub text: String,
    pub name: String,
    pub is_prefix: bool,
    pub port: Option<u8>,
}

impl Item {
    pub fn matches_name(&self, name: &str) -> bool {
        name == self.name || (self.is_prefix && name.starts_with(&self.name))
    }

    pub fn matches(&self, device: &Device, port: &Port) -> bool {
        self.matches_name(&device.name) && self.port.is_none_or(|number| number == port.port)
    }
}

impl DeviceList {
    pub fn takes(&self, device: &Device, port: &Port) -> bool {
        self.takes_if(|item| item.matches(device, port))
    }

    /// For an interface, or a device whose ports are not known.
    pub fn takes_name(&self, name: &str) -> bool {
        self.takes_if(|item| item.matches_name(name))
    }

    fn takes_if(&self, matches: impl Fn(&Item) -> bool) -> bool {
        let listed = self.items.is_empty() || self.items.iter().any(matches);
        listed != self.excludes
    }

    /// Whether the user asked for the port by its device's whole name.
    pub fn names(&self, device: &Device, port: &Port) -> bool {
        !self.excludes
            && self.items.iter().any(|item| item.name == device.name && item.matches(device, port))
    }
}

/// `mlx5_0:1,mlx5_1:1`, which NCCL, UCX and NVSHMEM all read.
pub fn items_for(ports: &[PortRef]) -> String {
    ports.iter().map(|(device, port)| format!("{}:{}", device.name, port.port)).join(",")
}

/// Whether a name means itself in every library's list. The kernel allows nearly any.
pub fn can_list(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_graphic() && !b",:^=[]".contains(&byte))
}
