//! The only unsafe code: the RDMA libraries, loaded at run time, and a few OS calls.
//! Each library is a raw ABI (`abi.rs`) under owners that are safe to use.

#[macro_use]
mod declare;

mod call;
pub mod cancel;
pub mod cm;
pub mod cuda;
pub mod ethtool;
pub mod getopt;
pub mod interfaces;
pub mod isolate;
pub mod limits;
#[cfg(test)]
mod probe;
pub mod startup;
pub mod umad;
pub mod verbs;
pub mod wait;

pub use call::{Error, Result};
