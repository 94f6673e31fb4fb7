//! The whole subnet in one sweep.

mod counters;
mod fdr10;
mod manager;
mod sweep;

pub use counters::read_errors;
pub use sweep::sweep;

/// Told how many requests have been answered, and how many have been made.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64);
