//! How far apart two PCI devices are, in the terms of `nvidia-smi topo -m`.

use super::{Device, Gpu, Host, Role};

/// The nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "UPPERCASE")]
pub enum Distance {
    /// Through one PCIe switch.
    Pix,
    /// Through several, and not through the CPU.
    Pxb,
    /// Through one host bridge.
    Phb,
    /// Between two host bridges of one NUMA node.
    Node,
    /// Between NUMA nodes.
    Sys,
}

impl std::fmt::Display for Distance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

/// Where a function is in the tree of PCI.
pub struct PciPlace {
    pub address: String,
    /// The nearest first.
    pub bridges: Vec<String>,
    pub numa_node: Option<u32>,
}

impl PciPlace {
    /// A switch is two bridges, and goes by the upper one. A lone bridge at the top is a root port.
    fn switches(&self) -> impl Iterator<Item = &String> {
        self.bridges.iter().skip(1).step_by(2)
    }

    /// Each host bridge has a bus of its own, such as `0000:17`.
    fn root_bus(&self) -> Option<&str> {
        Some(self.bridges.last().unwrap_or(&self.address).rsplit_once(':')?.0)
    }

    /// A machine that tells of no NUMA node has one.
    pub fn distance_to(&self, other: &Self) -> Distance {
        let own_switch = self.switches().next();
        if own_switch.is_some() && own_switch == other.switches().next() {
            Distance::Pix
        } else if self.switches().any(|own| other.switches().any(|switch| switch == own)) {
            Distance::Pxb
        } else if self.numa_node.zip(other.numa_node).is_some_and(|(own, other)| own != other) {
            Distance::Sys
        } else if self.root_bus() == other.root_bus() {
            Distance::Phb
        } else {
            Distance::Node
        }
    }
}

impl Gpu {
    pub fn place(&self) -> PciPlace {
        let (address, bridges) = (self.pci_address.clone(), self.bridges.clone());
        PciPlace { address, bridges, numa_node: self.numa_node }
    }
}

impl Device {
    /// `None` for a device that is not on PCI, or whose place is unknown.
    pub fn place(&self) -> Option<PciPlace> {
        // The first release saved the bridges only as the ends of links.
        let above = self.pcie.split_first().map(|(_, above)| above);
        let of_links = above.map(|links| links.iter().map(|it| it.pci_address.clone()).collect());
        let bridges = self.bridges.clone().or(of_links)?;
        Some(PciPlace { address: self.pci_address.clone()?, bridges, numa_node: self.numa_node })
    }

    pub fn is_a_rail(&self) -> bool {
        self.ports.iter().any(|port| port.role == Role::Rail)
    }
}

impl Host {
    pub fn gpus(&self) -> &[Gpu] {
        self.stack.gpus.as_ref().map_or(&[], |gpus| &gpus.devices)
    }

    pub fn distances_from(&self, gpu: &Gpu) -> Vec<(&Device, Distance)> {
        let place = gpu.place();
        let measure = |device| Some((device, place.distance_to(&Device::place(device)?)));
        self.devices.iter().filter_map(measure).collect()
    }

    /// The adapters that a GPU's traffic should take, up or not. Of those that are as near, they
    /// are the rails, if there are any.
    pub fn nearest_to(&self, gpu: &Gpu) -> Vec<(&Device, Distance)> {
        let mut near = self.distances_from(gpu);
        near.retain(|(device, _)| device.reaches_other_hosts());
        let rank = |(device, distance): &(&Device, Distance)| (*distance, !device.is_a_rail());
        let best = near.iter().map(rank).min();
        near.retain(|entry| Some(rank(entry)) == best);
        near
    }
}
