//! What a state of a port or of the stack means, and what to do about it, in words.
//!
//! A rule of `doctor` and a command that cannot start say the same of the same state, so both
//! take it from here.

pub mod errors;
pub mod port;
pub mod stack;
