//! Why devices could not be read at all.

use std::io;

use crate::model::{Cause, Failure, Stage, Subject, text};
use crate::sys::isolate::Lost;
use crate::sys::limits;

pub const RAISE_LIMITS: &str = "this is no fault of a device; raise the limit that was reached \
                                (ulimit -n, ulimit -u, or the cgroup's pids.max), or try again";

/// A child that was to read `what` gave no answer.
pub fn lost(what: &str, lost: &Lost) -> Failure {
    let hint = match lost {
        Lost::Hung(_) => "the adapter's firmware may be stuck; see dmesg",
        Lost::Crashed(_) => "the adapter's driver may have crashed; see dmesg",
        Lost::NotStarted { .. } => RAISE_LIMITS,
    };
    let message = format!("cannot read {what}: {}", lost.said_of("the read"));
    Failure::new(Stage::ReadSysfs, lost.cause(), message, hint)
}

/// A folder of sysfs is there, and did not open. `action` follows "cannot".
pub fn in_sysfs(action: &str, error: &io::Error, hint: &str) -> Failure {
    let message = format!("cannot {action}: {}", text::cause(error));
    match Cause::of_io(error) {
        Cause::Resources => out_of_files("read the devices", error),
        cause => Failure::new(Stage::ReadSysfs, cause, message, hint),
    }
}

/// `action` follows "cannot".
pub fn out_of_files(action: &str, error: &io::Error) -> Failure {
    let reason = match (error.raw_os_error(), limits::open_files()) {
        (Some(libc::EMFILE), Some(limit)) => {
            format!("this process may open only {limit} files, which is too few")
        }
        _ => text::cause(error),
    };
    let message = format!("cannot {action}: {reason}");
    Failure::new(Stage::Setup, Cause::Resources, message, RAISE_LIMITS).about(Subject::Host)
}
