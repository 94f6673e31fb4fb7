//! Waiting on descriptors with a deadline. `Cancel` has the waits that can be cut short.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec};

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

/// Which descriptors are readable, once one is or the deadline passes.
pub fn which_readable(fds: &[BorrowedFd], deadline: Option<Instant>) -> Vec<bool> {
    let mut polled: Vec<_> = fds.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    poll(&mut polled, deadline);
    polled.iter().map(|fd| !fd.revents().is_empty()).collect()
}

/// Whether the peer has closed a connection, even if its last bytes are still unread.
pub fn has_hung_up(fd: impl AsFd) -> bool {
    let mut fds = [PollFd::new(&fd, PollFlags::RDHUP)];
    poll(&mut fds, Some(Instant::now()))
}
