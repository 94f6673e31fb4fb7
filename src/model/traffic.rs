//! What a traffic test used and what it found.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{
    CounterChange, Failure, Flow, Gid, GidType, Lid, Mtu, PKeyEntry, Protocol, Role, Stage, Subject,
};

codes! {
    /// `srq` is RC over many queue pairs that share one receive queue.
    Transport(u8) { RC = 0, UC = 1, UD = 2, SRQ = 3, XRC = 4 }
}

impl Transport {
    pub fn is_reliable(self) -> bool {
        !matches!(self, Self::UC | Self::UD)
    }

    pub fn label(self) -> &'static str {
        self.name().unwrap_or("unknown")
    }
}

codes! {
    Operation(u8) { SEND = 0, WRITE = 1, READ = 2 }
}

/// A port and one of its GIDs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct PortAddress {
    pub device: String,
    pub port: u8,
    pub protocol: Protocol,
    /// Null for the soft endpoint, and from a peer that does not tell.
    #[serde(default)]
    pub role: Option<Role>,
    /// Whether a CPU does the adapter's work, so that its times say nothing of hardware.
    pub software: bool,
    pub rate_gbps: Option<f64>,
    pub mtu: Mtu,
    pub lid: Lid,
    pub gid_index: u32,
    pub gid: Gid,
    pub gid_type: Option<GidType>,
    /// Whether packets carry a global route header even inside one subnet.
    pub needs_grh: bool,
    pub netdev: Option<String>,
    /// The address that the connection manager knows it by.
    pub ip: Option<IpAddr>,
    pub prefix_len: Option<u8>,
    /// The keys that it may use; once a path is chosen, the one that it does.
    pub pkeys: Vec<PKeyEntry>,
}

/// The device name of the built-in RoCE v2 endpoint.
pub const SOFT: &str = "soft";

impl PortAddress {
    /// A port of unknown role is taken for a rail.
    pub fn role(&self) -> Role {
        self.role.unwrap_or_default()
    }

    pub fn is_soft(&self) -> bool {
        self.device == SOFT
    }

    /// Whether the port is found by its LID. Some Ethernet drivers report one that means nothing.
    pub fn has_lid(&self) -> bool {
        matches!(self.protocol, Protocol::INFINIBAND | Protocol::OMNI_PATH)
    }

    pub fn port_name(&self) -> String {
        format!("{}/{}", self.device, self.port)
    }

    pub fn subject(&self) -> Subject {
        Subject::Port { device: self.device.clone(), port: self.port }
    }

    pub fn pkey_index(&self) -> u16 {
        self.pkeys.first().map_or(0, |entry| entry.index)
    }
}

/// A queue pair's number, and that of its first packet. In JSON it is the two in an array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u32; 2]", into = "[u32; 2]")]
pub struct QpNumbers {
    pub qpn: u32,
    pub psn: u32,
}

impl From<[u32; 2]> for QpNumbers {
    fn from([qpn, psn]: [u32; 2]) -> Self {
        Self { qpn, psn }
    }
}

impl From<QpNumbers> for [u32; 2] {
    fn from(numbers: QpNumbers) -> Self {
        [numbers.qpn, numbers.psn]
    }
}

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
    /// The same on the peer's port. Null also for a peer that does not tell.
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

/// A multicast receiver's count. Without sequence numbers, as from `mckey`, some are null.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Reception {
    /// Distinct, intact messages.
    pub received: u64,
    pub lost: Option<u64>,
    /// Of those lost, the ones that met this receiver's own full queue.
    pub overflowed: Option<u64>,
    pub duplicate: Option<u64>,
    pub reordered: Option<u64>,
    pub corrupt: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct SenderReception {
    /// Its IP address, or on InfiniBand its GID.
    pub sender: String,
    /// Tells two senders on one host apart.
    pub id: String,
    /// The number that the sender says it sends.
    pub sent: Option<u64>,
    /// The number that it set out to send, which is more if it was interrupted.
    pub planned: Option<u64>,
    /// Of those lost, the ones after the last that came.
    pub lost_at_end: Option<u64>,
    #[serde(flatten)]
    pub reception: Reception,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct McastResult {
    /// The name of this host.
    pub hostname: Option<String>,
    pub mgid: Option<Gid>,
    pub mlid: Option<Lid>,
    pub sending_end: Option<PortAddress>,
    pub receiving_end: Option<PortAddress>,
    pub sent: Option<u64>,
    /// `None` for a sender.
    #[serde(skip)]
    pub reception: Option<Reception>,
    pub senders: Vec<SenderReception>,
    /// Messages to the group that are not ours.
    pub foreign: u64,
    /// What a soft receiver dropped.
    pub soft_counters: Vec<CounterChange>,
    pub interrupted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    pub notes: Vec<String>,
}
