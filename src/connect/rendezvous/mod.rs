//! Where the two ends of a test meet, agree on a path, and afterwards trade results.
//!
//! The messages carry a test's plan and its result as JSON, and do not look inside either.

mod control;
mod meeting;
mod message;
mod reception;

pub use control::ControlChannel;
pub use meeting::Meeting;
#[cfg(any(test, fuzzing))]
pub use message::Message;
pub use message::{Hello, Outcome, TestPlan};
pub use reception::{Caller, Reception};
