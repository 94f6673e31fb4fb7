//! What the user asked of a multicast test.

use std::time::Duration;

use crate::connect::{ConnectionOptions, MemberKind};
use crate::model::traffic::Transport;
use crate::model::{Failure, Gid, Result};
use crate::wire::payload::Numbered;

/// `None` leaves a choice to us.
#[derive(Default)]
pub struct Settings {
    pub group: Gid,
    /// For a receiver, how many to expect from all senders together.
    pub count: Option<u32>,
    pub size: Option<u32>,
    /// Messages a second. 0 is as fast as they go.
    pub rate: Option<u32>,
    pub timeout: Option<Duration>,
    pub send_only: bool,
    /// Whether the other end is `mckey`, whose messages have no numbers.
    pub stock: bool,
}

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        let group = self.group.ip();
        let smallest = Numbered::MIN_SIZE;
        if !group.is_multicast() {
            let hint = "give both ends one group, such as 239.1.1.1 or an MGID";
            return Err(Failure::of_arguments(format!("{group} is not a multicast address"), hint));
        }
        if !self.stock && self.size() < smallest {
            let message = format!("a message needs {smallest} bytes for its sender and number");
            let hint = format!("give a --size of at least {smallest}");
            return Err(Failure::of_arguments(message, hint));
        }
        if self.count == Some(0) {
            let hint = "give -n the number of messages, or leave it out";
            return Err(Failure::of_arguments("--count must be at least 1", hint));
        }
        match self.connection().problem() {
            Some(problem) => Err(Failure::of_arguments(problem, "see ibv mcast --help")),
            None => Ok(()),
        }
    }

    pub(super) fn connection(&self) -> ConnectionOptions {
        ConnectionOptions {
            transport: Some(Transport::Ud),
            cm: true,
            events: true,
            timeout: self.timeout,
            ..ConnectionOptions::default()
        }
    }

    pub(super) fn sender_kind(&self) -> MemberKind {
        if self.send_only { MemberKind::SendOnly } else { MemberKind::Sender }
    }

    /// `mckey` has 100-byte buffers for 10 messages, unless told otherwise.
    pub(super) fn size(&self) -> u32 {
        self.size.unwrap_or(100)
    }

    pub(super) fn total(&self) -> u32 {
        self.count.unwrap_or(if self.stock { 10 } else { 1000 })
    }

    pub(super) fn interval(&self) -> Duration {
        Duration::from_secs(1).checked_div(self.rate.unwrap_or(1000)).unwrap_or_default()
    }
}
