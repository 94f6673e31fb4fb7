//! The endpoint of a real device. `channel` moves the messages; the others connect it.

mod channel;
pub mod direct;
pub mod group;
pub mod managed;
mod queues;
pub mod rping;
