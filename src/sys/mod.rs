//! The only unsafe code: the RDMA libraries, loaded at run time, and a few OS calls.
//! Each library is a raw ABI (`abi.rs`) under owners that are safe to use.

#[macro_use]
mod declare;

mod call;
pub mod getopt;
pub mod isolate;
#[cfg(test)]
mod probe;
pub mod verbs;

pub use call::{Error, Result};
