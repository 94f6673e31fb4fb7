//! libibverbs. Each resource holds its parent, so they are destroyed in the right order.

#[macro_use]
mod slots;

pub(super) mod abi;
mod context;
mod query;

pub use context::{Context, DeviceList, ListedDevice};
