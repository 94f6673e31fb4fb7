//! librdmacm: connections and multicast groups by IP address.

pub(super) mod abi;
mod connection;
mod event;
mod id;

pub use event::CmEvent;
pub use id::{CmId, CmOption, Group};
