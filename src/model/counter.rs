//! A port's counters.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Counter {
    pub device: String,
    pub port: u8,
    pub name: String,
    /// The data counters are in bytes. Null where the device would not say.
    pub value: Option<u64>,
    /// Whether it has stopped at its largest value, so that the true count is unknown.
    pub saturated: bool,
}

/// A counter that rose between two readings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct CounterChange {
    pub name: String,
    pub change: u64,
}

impl Counter {
    pub fn counts_bytes(&self) -> bool {
        self.name.starts_with("port_xmit_data") || self.name.starts_with("port_rcv_data")
    }

    /// The rise since an earlier reading. Unknown if the counter is stuck or was reset.
    pub fn since(&self, earlier: &[Counter]) -> Option<u64> {
        let same = |other: &&Self| {
            (&other.name, other.port, &other.device) == (&self.name, self.port, &self.device)
        };
        let before = earlier.iter().find(same).filter(|before| !before.saturated)?;
        self.value?.checked_sub(before.value?)
    }
}
