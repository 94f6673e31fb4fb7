//! What the kernel's log says of links, adapters and PCIe.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Device;

/// Times are in RFC 3339.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct KernelLog {
    /// Why it could not be read. It then has nothing else.
    pub unreadable: Option<String>,
    pub booted: Option<String>,
    /// The time of its oldest message, if the kernel has dropped older ones.
    pub begins: Option<String>,
    /// The last 200 of each kind, in order.
    pub messages: Vec<KernelMessage>,
}

impl KernelLog {
    /// A host sets its interfaces up, and so resets their links, in its first minutes.
    pub const START_UP: Duration = Duration::from_secs(180);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct KernelMessage {
    pub time: String,
    pub kind: KernelEvent,
    pub text: String,
}

closed_set! {
    KernelEvent {
        LinkUp, LinkDown, Heat, ModuleError, SlotPower, Firmware,
        PcieCorrected, PcieUncorrected,
    }
}

impl KernelMessage {
    /// Whether it begins by naming this PCI function, interface or device, as in
    /// `mlx5_core 0000:18:00.0 ens1: Link down`.
    pub fn is_from(&self, name: &str) -> bool {
        self.sources().any(|source| source == name)
    }

    /// Whether it names this device's PCI function.
    pub fn is_from_function_of(&self, device: &Device) -> bool {
        device.pci_address.as_ref().is_some_and(|address| self.is_from(address))
    }

    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.text.split(": ").next().unwrap_or_default().split(' ')
    }

    /// What follows those names.
    pub fn words(&self) -> &str {
        self.text.split_once(": ").map_or(&self.text, |(_, words)| words)
    }
}
