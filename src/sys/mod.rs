//! The only unsafe code: the RDMA libraries, loaded at run time, and a few OS calls.
//! Each library is a raw ABI (`abi.rs`) under owners that are safe to use.

#[macro_use]
mod declare;

mod call;
pub mod cm;
pub mod getopt;
pub mod interfaces;
pub mod isolate;
#[cfg(test)]
mod probe;
pub mod verbs;
pub mod wait;

// The unwinder is linked in: loading libgcc_s would be a tenth of a listing's whole cost.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

pub use call::{Error, Result};
