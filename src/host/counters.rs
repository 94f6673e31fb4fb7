//! Port and hardware counters. Some firmware logs each read, so they are read only on request.

use super::Machine;
use super::sysfs::number;
use crate::model::Counter;
use crate::wire::mad::performance;

impl Machine {
    /// Opens only the files whose names are wanted.
    pub(super) fn counters(
        &self,
        device: &str,
        port: u8,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<Counter> {
        let mut counters: Vec<Counter> = Vec::new();
        for folder in ["counters", "counters_ext", "hw_counters"] {
            let Ok(dir) =
                self.root.dir(&format!("class/infiniband/{device}/ports/{port}/{folder}"))
            else {
                continue;
            };
            // `lifespan` is a setting: how long the kernel caches the others.
            for name in dir.list(".").into_iter().filter(|name| name != "lifespan" && wanted(name))
            {
                let raw = dir.get(&name, number::<u64>);
                let saturated = folder == "counters" && raw == Some(performance::ceiling(&name));
                let taken = counters.iter().any(|counter| counter.name == name);
                let name = if taken { format!("hw_{name}") } else { name };
                let counter =
                    Counter { device: device.to_owned(), port, name, value: raw, saturated };
                // The kernel counts data in words of four bytes.
                let value =
                    raw.and_then(|raw| raw.checked_mul(if counter.counts_bytes() { 4 } else { 1 }));
                counters.push(Counter { value, ..counter });
            }
        }
        counters
    }
}
