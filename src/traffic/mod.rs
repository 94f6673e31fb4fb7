//! The tests that run over a connection.

mod counters;
pub mod mcast;
pub mod pingpong;
#[cfg(test)]
mod simulated;
pub mod unused;

use std::net::SocketAddr;
use std::time::Duration;

use crate::connect::QpAddress;
use crate::model::{Gid, PortAddress};

/// How often a loop attends to what is not its traffic: the peer, Ctrl-C and the progress bar.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// What a test tells its caller while it runs.
pub enum Progress<'a> {
    Listening(SocketAddr),
    /// A TCP client that was turned away, and why.
    Dropped(SocketAddr, &'a str),
    /// With a stock peer: what we tell it, and then what it told us.
    LocalAddress(&'a QpAddress),
    PeerAddress(&'a QpAddress),
    Joined(Gid, &'a PortAddress),
    Advanced {
        done: u64,
        total: u64,
    },
}

pub type Observer<'a> = &'a mut dyn FnMut(Progress);
