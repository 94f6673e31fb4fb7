//! What a test of round trips found.

use serde::{Deserialize, Serialize};

use super::{Flow, Operation, PortAddress, Transport};
use crate::model::host::CounterChange;
use crate::model::{Failure, Mtu, Stage};

/// Round trips, in microseconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct RoundTrips {
    pub min: f64,
    pub p50: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
    pub mean: f64,
}

/// How many round trips took at most `up_to_us`, and longer than the bucket before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Bucket {
    pub up_to_us: f64,
    pub count: u64,
}

/// The messages of one size.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Tally {
    pub size: u32,
    pub sent: u64,
    /// Replies that came back, corrupt ones included.
    pub received: u64,
    pub lost: u64,
    pub corrupt: u64,
    /// Of those received, the ones that came after the next message was sent. They are not timed.
    pub late: u64,
    /// Further copies of replies that had come already.
    pub duplicate: u64,
    /// Null without a timed reply, and on the server of a stock client.
    pub rtt_us: Option<RoundTrips>,
    pub histogram: Vec<Bucket>,
    /// The times of each of `flows`, which take turns.
    pub rtt_us_by_flow: Vec<Option<RoundTrips>>,
}

/// How many packets carry a message.
pub fn packets_of(size: u32, mtu: Option<Mtu>) -> u64 {
    mtu.and_then(|mtu| mtu.bytes()).map_or(1, |mtu| size.div_ceil(mtu).max(1).into())
}

impl Tally {
    pub fn is_clean(&self) -> bool {
        self.lost == 0 && self.corrupt == 0
    }

    /// How many round trips the times rest on, if that is more than one.
    pub fn timed(&self) -> u64 {
        self.histogram.iter().map(|bucket| bucket.count).fold(0, u64::saturating_add)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct PingpongResult {
    /// The name of this host.
    pub hostname: Option<String>,
    pub transport: Option<Transport>,
    pub op: Option<Operation>,
    pub cm: bool,
    pub mtu: Option<Mtu>,
    pub local: Option<PortAddress>,
    /// Null for a stock peer, which tells little of itself.
    pub peer: Option<PortAddress>,
    /// One for each queue pair.
    pub flows: Vec<Flow>,
    /// One for each size that was tried.
    pub sizes: Vec<Tally>,
    /// How many of the client's messages the server saw.
    pub server_received: Option<u64>,
    pub seconds: f64,
    pub interrupted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    pub peer_error: Option<Failure>,
    /// The rise of the port's retransmission counters, which count other programs' traffic too.
    /// Null where the device counts none.
    pub retransmissions: Option<u64>,
    /// The same on the peer's port. Null also for a stock peer.
    pub peer_retransmissions: Option<u64>,
    /// After a failure or a loss, the port's error counters that moved.
    pub counters: Vec<CounterChange>,
    pub peer_counters: Vec<CounterChange>,
    /// What the soft endpoint dropped or sent again.
    pub soft_counters: Vec<CounterChange>,
    pub notes: Vec<String>,
}

impl PingpongResult {
    /// Whether nothing failed, and no message was lost or damaged.
    pub fn is_clean(&self) -> bool {
        self.error.is_none() && self.sizes.iter().all(Tally::is_clean)
    }

    pub fn has_delivered(&self) -> bool {
        self.is_clean() && self.sizes.iter().any(|tally| tally.received > 0)
    }

    /// Those of both directions.
    pub fn packets(&self) -> u64 {
        let of_size = |tally: &Tally| {
            let messages = tally.sent.saturating_add(tally.received);
            messages.saturating_mul(packets_of(tally.size, self.mtu))
        };
        self.sizes.iter().map(of_size).fold(0, u64::saturating_add)
    }

    /// Whether either end's device lacks what the test needs, so that it could not run.
    pub fn is_unsupported(&self) -> bool {
        let mut failures = self.error.iter().chain(&self.peer_error);
        failures.any(|failure| failure.stage == Stage::Unsupported)
    }
}
