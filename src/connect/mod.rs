//! From two hosts to a ready connection. Nothing here knows which test will run over it.
//!
//! Each host lists its [`ports`], the two meet in a [`rendezvous`], and the server chooses a
//! [`path`]. Each then settles its [`ConnectionOptions`] into a [`Setup`], opens a
//! [`PendingConnection`], and connects it to the other's [`QpAddress`].

mod connection;
mod endpoint;
pub mod explain;
pub mod group;
mod options;
pub mod path;
pub mod ports;
mod removal;
pub mod rendezvous;
mod setup;
pub mod soft;
pub mod support;
pub mod verbs;

pub use connection::{Connection, PendingConnection, QpAddress};
pub use endpoint::{Arrival, Endpoint, OwnCounts};
pub use options::ConnectionOptions;
pub use removal::RemovalWatch;
pub use setup::{GpuChoice, GpuRequest, Setup, Side, Streaming, Waiting};
