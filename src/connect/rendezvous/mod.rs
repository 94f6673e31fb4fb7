//! Where two `ibv`s meet over TCP, agree on a path, and afterwards trade results.
//!
//! The messages carry a test's plan and its result as JSON, and do not look inside either.

mod control;
mod dial;
pub mod handshake;
mod listener;
mod message;

pub use control::ControlChannel;
pub use dial::ServerAddress;
pub use listener::{Caller, Listener, TIME_TO_GREET, listen};
#[cfg(any(test, fuzzing))]
pub use message::Message;
pub use message::{Hello, Outcome};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Cause, Failure, Stage};

/// What a client asks its server to run.
pub trait TestPlan: Serialize + DeserializeOwned {
    /// What each side tells the other of its run. The default is that of a run that never began.
    type Figures: Default + Serialize + DeserializeOwned;

    /// The subcommand, for messages.
    const COMMAND: &str;

    /// That of the test's steps, which both ends must share.
    fn version(&self) -> u32;

    /// Refuses what is out of bounds: the plan may have come from anyone.
    fn check(&self) -> Result<(), Failure>;

    /// Whether the first bytes on a connection are those of a stock tool that this test serves.
    /// `None` if more must come before that can be told.
    fn is_stock_greeting(start: &[u8]) -> Option<bool>;
}

pub fn interrupted() -> Failure {
    let message = "the test was interrupted before it began";
    Failure::new(Stage::Interrupted, Cause::Interrupted, message, "run it again")
}
