//! What one side's queues are made from.

use std::time::Duration;

use crate::model::{Mtu, Operation, PortAddress, SendFlags, Transport};
use crate::sys::cancel::Cancel;
use crate::sys::verbs::ReadDepth;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Client,
    Server,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Server => "server",
        }
    }
}

/// Every choice is made, and within limits.
#[derive(Clone)]
pub struct Setup {
    pub local: PortAddress,
    /// A virtual function shares its LID, so packets to it need a global route header too.
    pub peer_needs_grh: bool,
    /// Whether the peer is another program, with which no size or count has been agreed.
    pub peer_is_stock: bool,
    pub transport: Transport,
    pub op: Operation,
    pub cm: bool,
    pub mtu: Mtu,
    pub largest_message: usize,
    pub qp_count: usize,
    pub receive_depth: u32,
    /// The receive buffers. Where there are fewer than receives, the receives share them in turn.
    pub slots: usize,
    pub outstanding_reads: ReadDepth,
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
    pub cancel: Cancel,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    Spin,
    /// Spinning would starve the kernel worker that moves a software device's packets.
    Yield,
    Sleep,
}
