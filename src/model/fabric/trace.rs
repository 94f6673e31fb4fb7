//! The path that the forwarding tables give a packet.

use super::Fabric;
use crate::model::{Lid, PhysState, PortState};

pub struct Trace {
    /// Its nodes begin with the source. Its links are in order, each with its sender first.
    pub path: Fabric,
    pub destination: Lid,
    /// Why it goes no further than the far end of its last link.
    pub end: TraceEnd,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TraceEnd {
    Arrived,
    /// The switch's table has no port for the destination.
    NoRoute,
    PortDown {
        port: u8,
        phys_state: PhysState,
    },
    /// The link is up, and carries only management packets.
    PortInactive {
        port: u8,
        state: PortState,
    },
    /// It came to an adapter that has another LID.
    WrongNode,
    /// It came back to a switch.
    Loop,
    /// A directed route can go no further.
    TooFar,
    /// The last node did not answer or, if there is a port, the one behind that did not.
    NoAnswer {
        port: Option<u8>,
        reason: String,
    },
    Interrupted,
}

impl Trace {
    /// The position of the node at which it ends.
    pub fn last_node(&self) -> usize {
        self.path.links.last().map_or(0, |link| link.ends[1].node)
    }
}
