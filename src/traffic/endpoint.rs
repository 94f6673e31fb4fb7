//! A ready channel to one peer or group, which owns its buffers; and how one is made.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{soft, verbs};
use crate::model::{CounterChange, End, Failure, Gid, Lid, Mtu, Operation, SendFlags, Transport};
use crate::sys::verbs::RemoteMemory;

/// A message in one of an endpoint's buffers. It stays there until the next `receive`.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub slot: usize,
    pub length: usize,
    /// The queue pair that it came in on, where there are several.
    pub lane: usize,
    /// The queue pair that a datagram came from.
    pub source_qpn: u32,
}

/// None of these allocates unless it fails.
pub trait Endpoint {
    /// Makes `message` the next to send. This is the part that is not timed.
    fn load(&mut self, message: &[u8]) -> Result<(), Failure>;
    fn send(&mut self) -> Result<(), Failure>;
    /// `None` if nothing came by the deadline.
    fn receive(&mut self, deadline: Instant) -> Result<Option<Arrival>, Failure>;
    /// Sends an arrival back the way that it came.
    fn echo(&mut self, arrival: Arrival) -> Result<(), Failure>;
    /// Copies out the start of an arrival.
    fn read(&self, arrival: Arrival, into: &mut [u8]);
    /// Waits for the sends that report their completion.
    fn flush(&mut self) -> Result<(), Failure>;
    /// What an endpoint with no port to count for it has counted itself.
    fn own_counters(&self) -> Vec<CounterChange> {
        Vec::new()
    }
    /// How many packets such an endpoint has sent again.
    fn own_retransmissions(&self) -> Option<u64> {
        None
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Client,
    Server,
}

/// All that an endpoint is made from, settled and within limits.
#[derive(Clone)]
pub struct Setup {
    pub end: End,
    /// A virtual function shares its LID, so packets to it need a global route header too.
    pub peer_needs_grh: bool,
    pub transport: Transport,
    pub op: Operation,
    pub cm: bool,
    pub mtu: Mtu,
    pub largest: usize,
    pub lanes: usize,
    pub receive_depth: u32,
    /// How many arrivals can wait unread, each in a buffer of its own.
    pub slots: usize,
    /// Without `SIGNALED`, only some sends report their completion.
    pub flags: SendFlags,
    /// Whether the user gave the flags. If not, a message that fits is sent inline.
    pub exact_flags: bool,
    pub waiting: Waiting,
    pub sl: u8,
    pub traffic_class: u8,
    pub hop_limit: u8,
    pub on_demand: bool,
    /// For the soft endpoint: RoCE's own port, or 0 for a free one.
    pub udp_port: u16,
    pub timeout: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    Spin,
    /// Spinning would starve the kernel worker that moves a software device's packets.
    Yield,
    Sleep,
}

/// What a peer must know to connect to an endpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub lid: Lid,
    pub gid: Gid,
    /// Each queue pair's number, with its first sequence number.
    pub qps: Vec<(u32, u32)>,
    pub memory: RemoteMemory,
    /// The shared queue's number, on XRC.
    pub srq: u32,
    /// Where the connection manager listens.
    pub listener: Option<SocketAddr>,
    /// Where a soft endpoint listens.
    pub udp_port: Option<u16>,
    /// Whether a write to this end may be followed by a send, in place of immediate data.
    #[serde(default)]
    pub takes_write_notices: bool,
}

type Connect = dyn FnOnce(&Card) -> Result<Box<dyn Endpoint>, Failure>;

/// An endpoint that waits for its peer's card.
pub struct HalfOpen {
    pub card: Card,
    pub connect: Box<Connect>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Receiver,
    Sender,
    /// A sender to which the fabric delivers nothing.
    SendOnly,
}

/// An endpoint in a multicast group, which it leaves when dropped.
pub struct Membership {
    pub mgid: Gid,
    pub mlid: Lid,
    pub udp_port: u16,
    pub endpoint: Box<dyn Endpoint>,
}

impl Membership {
    pub fn join(setup: &Setup, group: Gid, part: Part) -> Result<Self, Failure> {
        match setup.end.is_soft() {
            true => soft::join(setup, group, part != Part::Receiver),
            false => verbs::group::join(setup, group, part == Part::SendOnly),
        }
    }
}

impl HalfOpen {
    pub fn new(setup: &Setup, role: Role) -> Result<Self, Failure> {
        match setup.cm {
            _ if setup.end.is_soft() => soft::open(setup),
            true => verbs::managed::open(setup, role),
            false => verbs::direct::open(setup),
        }
    }
}
