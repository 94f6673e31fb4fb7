//! Waiting on descriptors with a deadline, and hearing Ctrl-C while doing so.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec};

use super::cancel::Cancel;

static STOP: OnceLock<Cancel> = OnceLock::new();

/// From now on SIGINT and SIGTERM ask the work to stop.
pub fn catch_stop_signals() -> io::Result<()> {
    let _ = STOP.set(Cancel::on_signals()?);
    Ok(())
}

/// The request that `catch_stop_signals` lets a signal make.
pub fn stop_signals() -> Cancel {
    STOP.get().cloned().unwrap_or_default()
}

/// A flag that SIGHUP sets.
pub fn catch_hangup() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::default();
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::clone(&flag)).map(|_| flag)
}

/// For work that must be undone even if its terminal goes away.
pub fn stop_on_hangup_too() -> io::Result<()> {
    STOP.get().map_or(Ok(()), Cancel::on_hangup_too)
}

pub fn stop_requested() -> bool {
    STOP.get().is_some_and(Cancel::is_requested)
}

fn poll(fds: &mut [PollFd], deadline: Option<Instant>) -> bool {
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        match rustix::event::poll(fds, left.and_then(|left| Timespec::try_from(left).ok()).as_ref())
        {
            Err(rustix::io::Errno::INTR) => {}
            ready => return ready != Ok(0),
        }
    }
}

/// Whether a read would return, with data or an error, by the deadline.
pub fn readable(fd: impl AsFd, deadline: Instant) -> bool {
    poll(&mut [PollFd::new(&fd, PollFlags::IN)], Some(deadline))
}

/// As `readable`, but the wait ends too when `other` is readable.
pub(super) fn readable_unless(fd: BorrowedFd, other: BorrowedFd, deadline: Instant) -> bool {
    let mut polled = [PollFd::new(&fd, PollFlags::IN), PollFd::new(&other, PollFlags::IN)];
    poll(&mut polled, Some(deadline));
    !polled[0].revents().is_empty()
}

/// Which descriptors are readable, once one is, the deadline passes or a stop is requested.
pub fn any_readable(fds: &[BorrowedFd], deadline: Option<Instant>) -> Vec<bool> {
    stop_signals().any_readable(fds, deadline)
}

/// Which descriptors are readable, once one is or the deadline passes.
pub fn which_readable(fds: &[BorrowedFd], deadline: Option<Instant>) -> Vec<bool> {
    let mut polled: Vec<_> = fds.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    poll(&mut polled, deadline);
    polled.iter().map(|fd| !fd.revents().is_empty()).collect()
}
