//! The facts that every other module speaks in. Nothing here does I/O.

#[macro_use]
mod macros;

mod address;
mod attributes;
mod caps;
mod device;
mod failure;
mod host;
mod link;
mod selector;
pub mod text;

pub use address::*;
pub use attributes::*;
pub use caps::*;
pub use device::*;
pub use failure::*;
pub use host::*;
pub use link::*;
pub use selector::*;

/// Settings for property tests: seeded, so that a failure repeats.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(4791),
        failure_persistence: None,
        ..Default::default()
    }
}
