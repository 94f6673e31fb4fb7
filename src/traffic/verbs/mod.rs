//! The endpoint of a real device. `channel` moves the messages; the others connect it.

mod channel;
pub mod direct;
pub mod group;
mod limits;
pub mod managed;
mod notice;
mod queues;
pub mod rping;

pub use limits::lacks_rc;
