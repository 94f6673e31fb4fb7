//! What checks are built from: the port under test, and two queue pairs joined through it.

mod fault;
pub mod manager;
mod side;
mod tested;

use std::time::Duration;

pub use fault::{Checked, Fault, ensure, refused_for, refused_with};
pub use side::{INBOX, MESSAGE, Side, has_status, pattern, shape};
pub use tested::TestedPort;

pub const WAIT: Duration = Duration::from_secs(4);

/// How long something that must not happen is given to happen.
pub const QUIET: Duration = Duration::from_millis(100);
