//! Where the two ends of a test meet, agree on a path, and afterwards trade results.
//!
//! The messages carry a test's plan and its result as JSON, and do not look inside either.

mod control;
pub mod handshake;
mod message;
mod reception;

pub use control::ControlChannel;
#[cfg(any(test, fuzzing))]
pub use message::Message;
pub use message::{Hello, Outcome, TestPlan};
pub use reception::{Caller, Reception};
