//! The facts that every other module speaks in. Nothing here does I/O.

#[macro_use]
mod macros;

mod address;
mod attributes;
mod bandwidth;
mod bond;
mod caps;
mod cards;
mod check;
mod cluster;
mod counter;
mod counter_catalogue;
mod device;
mod difference;
mod event;
mod expectations;
mod fabric;
mod failure;
mod finding;
mod flow;
mod host;
pub mod host_list;
mod kernel_log;
mod link;
mod load;
mod locality;
mod logged;
mod pcie;
mod qos;
mod queue;
mod rail_match;
mod rails;
mod role;
mod selector;
mod setting_fault;
mod stack;
mod subject;
mod subnet;
pub mod text;
mod traffic;
mod usage;
mod wide_number;

pub use address::*;
pub use attributes::*;
pub use bandwidth::*;
pub use bond::*;
pub use caps::*;
pub use cards::*;
pub use check::*;
pub use cluster::*;
pub use counter::*;
pub use counter_catalogue::*;
pub use device::*;
pub use difference::*;
pub use event::*;
pub use expectations::*;
pub use fabric::*;
pub use failure::*;
pub use finding::*;
pub use flow::*;
pub use host::*;
pub use kernel_log::*;
pub use link::*;
pub use load::*;
pub use locality::*;
pub use logged::*;
pub use pcie::*;
pub use qos::*;
pub use queue::*;
pub use rail_match::*;
pub use rails::*;
pub use role::*;
pub use selector::*;
pub use setting_fault::*;
pub use stack::*;
pub use subject::*;
pub use subnet::*;
pub use traffic::*;
pub use usage::*;

/// The value that most have; of two that tie, the one that came first.
pub fn commonest<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let groups = grouped(values.into_iter().map(|value| (value, ())));
    groups.into_iter().rev().max_by_key(|(_, all)| all.len()).map(|(value, _)| value)
}

/// The values of each key, with the keys in the order in which they first come.
pub fn grouped<K: PartialEq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, values)) => values.push(value),
            None => groups.push((key, vec![value])),
        }
    }
    groups
}

/// Settings for property tests: seeded, so that a failure repeats.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(4791),
        failure_persistence: None,
        ..Default::default()
    }
}
