//! A port's counters.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Device, Host, Meaning, counter_scale};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Counter {
    pub device: String,
    pub port: u8,
    pub name: String,
    /// The data counters are in bytes. Null where the device would not say.
    #[serde(default, deserialize_with = "super::wide_number::count")]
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

/// A host as it was at the start of an interval.
pub struct EarlierReading {
    pub host: Host,
    pub elapsed: Duration,
    /// Whether a signal cut the interval short.
    pub interrupted: bool,
}

impl EarlierReading {
    /// What a device's counters were.
    pub fn counters_of(&self, device: &Device) -> &[Counter] {
        let same = self.host.devices.iter().find(|earlier| earlier.name == device.name);
        same.and_then(|earlier| earlier.counters.as_deref()).unwrap_or_default()
    }

    /// The devices that `later` no longer has.
    pub fn removed_by<'a>(&'a self, later: &'a Host) -> impl Iterator<Item = &'a Device> {
        let is_still_there = |earlier: &Device| {
            later.left_out.contains(&earlier.name)
                || later.devices.iter().any(|device| device.name == earlier.name)
        };
        self.host.devices.iter().filter(move |earlier| !is_still_there(earlier))
    }
}
