//! Traffic tests: one pingpong loop and one multicast loop, over an [`Endpoint`].

mod counters;
mod endpoint;
pub mod ends;
mod explain;
pub mod mcast;
pub mod pairing;
pub mod pingpong;
pub mod soft;
mod support;
mod verbs;

pub use endpoint::{Arrival, Card, Endpoint, HalfOpen, Membership, Part, Role, Setup, Waiting};

use std::net::SocketAddr;

use crate::model::{End, Gid};

/// What a test tells its caller while it runs.
pub enum Progress<'a> {
    Listening(SocketAddr),
    /// A TCP client that was turned away, and why.
    Dropped(SocketAddr, &'a str),
    /// With a stock peer: what we tell it, and then what it told us.
    LocalCard(&'a Card),
    PeerCard(&'a Card),
    Joined(Gid, &'a End),
    Advanced {
        done: u64,
        total: u64,
    },
}

pub type Observer<'a> = &'a mut dyn FnMut(Progress);
