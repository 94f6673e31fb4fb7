//! Connections of a real device. `queues` makes the resources; `direct`, `cm` and `group` connect
//! them; `channel` moves one message at a time over them.

mod channel;
pub mod cm;
pub(super) mod direct;
mod gpu;
pub(super) mod group;
mod limits;
mod notice;
mod payload;
mod queues;
mod send_queue;

pub(super) use channel::Channel;
pub use gpu::require_gpu;
pub(super) use limits::lacks_rc;
pub use limits::read_depth;
pub use payload::PayloadMemory;
pub use queues::{ConnectedQueues, Queues, USUAL_INLINE};
