//! A connection to one peer, before and after the two have traded addresses.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use super::soft::{self, SoftEndpoint};
use super::verbs::{self, Channel};
use super::{Endpoint, Setup, Side};
use crate::model::{Failure, Gid, Lid, QpNumbers};
use crate::sys::verbs::RemoteMemory;

/// What a peer must know to connect to us.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QpAddress {
    pub lid: Lid,
    pub gid: Gid,
    pub qps: Vec<QpNumbers>,
    pub memory: RemoteMemory,
    /// The shared queue's number, on XRC.
    pub srq: u32,
    /// Where the connection manager listens.
    pub listener: Option<SocketAddr>,
    /// Where a soft endpoint listens.
    pub udp_port: Option<u16>,
    /// Whether a write to this side may be followed by a send, in place of immediate data.
    #[serde(default)]
    pub takes_write_notices: bool,
    /// How many reads each queue pair answers at once, if that is more than one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_depth: Option<u8>,
}

type Connect = dyn FnOnce(&QpAddress) -> Result<Connection, Failure>;

/// Our side of a connection, waiting for the peer's address.
pub struct PendingConnection {
    pub address: QpAddress,
    connect: Box<Connect>,
}

impl PendingConnection {
    pub fn open(setup: &Setup, side: Side) -> Result<Self, Failure> {
        if setup.local.is_soft() {
            soft::open(setup)
        } else if setup.cm {
            verbs::cm::open(setup, side)
        } else {
            verbs::direct::open(setup)
        }
    }

    pub(super) fn new(
        address: QpAddress,
        connect: impl FnOnce(&QpAddress) -> Result<Connection, Failure> + 'static,
    ) -> Self {
        Self { address, connect: Box::new(connect) }
    }

    pub fn connect(self, peer: &QpAddress) -> Result<Connection, Failure> {
        (self.connect)(peer)
    }
}

/// Ready for traffic, with its receives posted.
pub enum Connection {
    Verbs(Box<verbs::ConnectedQueues>),
    Soft(Box<SoftEndpoint>),
}

impl Connection {
    pub fn into_endpoint(self) -> Box<dyn Endpoint> {
        match self {
            Self::Verbs(connected) => Box::new(Channel::new(*connected)),
            Self::Soft(endpoint) => endpoint,
        }
    }
}

impl From<verbs::ConnectedQueues> for Connection {
    fn from(connected: verbs::ConnectedQueues) -> Self {
        Self::Verbs(Box::new(connected))
    }
}
