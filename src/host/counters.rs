//! Port and hardware counters. Some firmware logs each read, so they are read only on request.

use std::collections::BTreeMap;

use super::Machine;
use super::sysfs::number;
use crate::model::{Counter, CounterKind, Port};
use crate::sys::ethtool;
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

    /// An Ethernet link's own errors, which only its interface counts, or a bond's members do.
    pub(super) fn link_errors(&self, device: &str, port: &Port) -> Vec<Counter> {
        let interfaces: Vec<_> = match &port.bond {
            _ if !port.is_ethernet() => Vec::new(),
            Some(bond) => bond.members.iter().map(|member| member.name.as_str()).collect(),
            None => port.netdev_name().into_iter().collect(),
        };
        let mut sums = BTreeMap::<String, u64>::new();
        for interface in interfaces {
            let in_sysfs = [("", "carrier_down_count"), ("statistics/", "rx_crc_errors")];
            let in_sysfs = in_sysfs.into_iter().filter_map(|(folder, name)| {
                let count =
                    self.root.get(&format!("class/net/{interface}/{folder}{name}"), number)?;
                Some((name.to_owned(), count))
            });
            let of_driver = self.live.then(|| ethtool::statistics(interface)).flatten();
            let own: BTreeMap<_, _> = in_sysfs.chain(of_driver.into_iter().flatten()).collect();
            for (name, count) in own.into_iter().filter(|(name, _)| CounterKind::of(name).is_some())
            {
                let sum = sums.entry(name).or_default();
                *sum = sum.saturating_add(count);
            }
        }
        let counter = |(name, sum)| Counter {
            device: device.to_owned(),
            port: port.port,
            name,
            value: Some(sum),
            saturated: false,
        };
        sums.into_iter().map(counter).collect()
    }
}
