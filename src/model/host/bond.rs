//! A bond of network interfaces.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Bond {
    pub name: String,
    /// As the kernel names it: `802.3ad`, `active-backup`.
    pub mode: Option<String>,
    pub members: Vec<BondMember>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct BondMember {
    pub name: String,
    pub pci_address: Option<String>,
    pub up: Option<bool>,
    /// Whether it stands by, and carries nothing.
    pub backup: Option<bool>,
    pub speed_gbps: Option<f64>,
    /// The RDMA device of its PCI function. A bonded device takes the place of its members' own.
    pub rdma_device: Option<String>,
}

impl Bond {
    /// What the working members carry together. One that does not tell its speed is taken to run
    /// at `member_gbps`.
    pub fn joint_gbps(&self, member_gbps: f64) -> f64 {
        let rates = self
            .members
            .iter()
            .filter(|member| member.up != Some(false) && member.backup != Some(true))
            .map(|member| member.speed_gbps.unwrap_or(member_gbps));
        match self.mode.as_deref() {
            Some("active-backup" | "broadcast") => rates.fold(0.0, f64::max),
            _ => rates.fold(0.0, |sum, rate| sum + rate),
        }
    }
}
