//! A port's counters.

use serde::{Deserialize, Serialize};

use super::{Meaning, counter_scale};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Counter {
    pub device: String,
    pub port: u8,
    pub name: String,
    /// The data counters are in bytes. Null where the device would not say.
    #[serde(default, deserialize_with = "crate::model::wide_number::count")]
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
    /// `raw` is in the unit that the device counts in.
    pub fn new(device: &str, port: u8, name: &str, raw: Option<u64>) -> Self {
        let value = raw.and_then(|raw| raw.checked_mul(counter_scale(name)));
        Self { device: device.to_owned(), port, name: name.to_owned(), value, saturated: false }
    }

    pub fn meaning(&self) -> Meaning {
        Meaning::of(&self.name)
    }

    /// The rise since an earlier reading. Unknown if the counter is stuck or was reset.
    pub fn since(&self, earlier: &[Counter]) -> Option<u64> {
        self.value?.checked_sub(self.among(earlier).filter(|before| !before.saturated)?.value?)
    }

    /// What it has counted since a reset, if one came after an earlier reading.
    pub fn since_reset(&self, earlier: &[Counter]) -> Option<u64> {
        self.value.filter(|_| self.value < self.among(earlier).and_then(|before| before.value))
    }

    fn among<'a>(&self, counters: &'a [Counter]) -> Option<&'a Counter> {
        let same = |other: &&Self| {
            (&other.name, other.port, &other.device) == (&self.name, self.port, &self.device)
        };
        counters.iter().find(same)
    }
}
