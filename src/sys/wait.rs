//! Waiting on descriptors with a deadline, and hearing Ctrl-C while doing so.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use signal_hook::consts::{SIGINT, SIGTERM};

/// Set by a signal, and readable from then on, so that no wait can miss it.
static STOP: OnceLock<(Arc<AtomicBool>, UnixStream)> = OnceLock::new();

/// From now on SIGINT and SIGTERM ask the work to stop. A second one is no more urgent:
/// `timeout` sends two, and what was joined must still be left.
pub fn catch_stop_signals() -> io::Result<()> {
    let (flag, (reader, writer)) = (Arc::new(AtomicBool::new(false)), UnixStream::pair()?);
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, flag.clone())?;
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    let _ = STOP.set((flag, reader));
    Ok(())
}

/// A flag that SIGHUP sets.
pub fn catch_hangup() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::default();
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::clone(&flag)).map(|_| flag)
}

/// For work that must be undone even if its terminal goes away.
pub fn stop_on_hangup_too() -> io::Result<()> {
    STOP.get().map_or(Ok(()), |(flag, _)| {
        signal_hook::flag::register(signal_hook::consts::SIGHUP, flag.clone()).map(drop)
    })
}

pub fn stop_requested() -> bool {
    STOP.get().is_some_and(|(flag, _)| flag.load(Ordering::Relaxed))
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

/// Which descriptors are readable, once one is, the deadline passes or a stop is requested.
pub fn any_readable(fds: &[BorrowedFd], deadline: Option<Instant>) -> Vec<bool> {
    let stop = STOP.get().map(|(_, reader)| reader.as_fd());
    let mut polled: Vec<_> =
        fds.iter().chain(&stop).map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    poll(&mut polled, deadline);
    polled.iter().take(fds.len()).map(|fd| !fd.revents().is_empty()).collect()
}

/// Sleeps, unless a stop is requested.
pub fn pause(duration: Duration) {
    any_readable(&[], Some(Instant::now() + duration));
}

/// Which descriptors are readable, once one is or the deadline passes.
pub fn which_readable(fds: &[BorrowedFd], deadline: Option<Instant>) -> Vec<bool> {
    let mut polled: Vec<_> = fds.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    poll(&mut polled, deadline);
    polled.iter().map(|fd| !fd.revents().is_empty()).collect()
}
