//! How one `ibv` talks to another over TCP: it dials a [`Listener`], sends a [`Greeting`], and then
//! trades lines of JSON on a [`Channel`]. Nothing here knows RDMA, or any one test.

mod channel;
mod dial;
mod greeting;
mod listener;

pub use channel::{Channel, ChannelError, TcpRoute};
pub use dial::ServerAddress;
pub use greeting::Greeting;
pub use listener::{Arrival, Listener, Service, listen};

use std::time::Duration;

use crate::model::{Cause, Failure, Stage};

/// What a peer can make this end hold, and for how long.
#[derive(Clone, Copy)]
pub struct Limits {
    pub longest_message: usize,
    /// The kernel's buffer takes a message at once, unless the peer has long stopped reading.
    pub longest_write: Duration,
    /// Callers that have not yet greeted. The oldest makes room for the next.
    pub most_waiting: usize,
    pub time_to_greet: Duration,
}

impl Limits {
    /// For two ends that have only each other to attend to.
    pub const PAIR: Self = Self {
        longest_message: 1 << 20,
        longest_write: Duration::from_secs(5),
        most_waiting: 16,
        time_to_greet: Duration::from_secs(5),
    };

    /// For one thread that serves thousands of peers.
    pub const CROWD: Self = Self {
        longest_message: 64 << 10,
        longest_write: Duration::from_secs(1),
        most_waiting: 256,
        time_to_greet: Duration::from_secs(10),
    };
}

pub fn interrupted() -> Failure {
    let message = "the test was interrupted before it began";
    Failure::new(Stage::Interrupted, Cause::Interrupted, message, "run it again")
}
