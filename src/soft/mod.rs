//! RoCE v2 over an ordinary UDP socket. The protocol is state machines that do no I/O and read no
//! clock, so that tests can drop, repeat and reorder their packets.

mod queue_pair;
mod receiver;
mod sender;
mod socket;

pub use queue_pair::{QpAttributes, QueuePair};
pub use socket::RoceSocket;

use crate::wire::roce::NUMBER_MASK;

/// How far `psn` is after `base`, in a number space that wraps.
fn distance(base: u32, psn: u32) -> u32 {
    psn.wrapping_sub(base) & NUMBER_MASK
}

/// Why a datagram was not used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dropped {
    Malformed,
    BadIcrc,
    /// From another host, or for another queue pair, partition or Q_Key.
    Foreign,
    /// A copy, or out of order.
    Stale,
    /// The last message has not been taken yet.
    NotReady,
}

impl Dropped {
    pub const NAMES: [&str; 5] = ["malformed", "bad_icrc", "foreign", "stale", "not_ready"];
}
