//! A request to stop, which a signal or another thread makes and any wait can hear.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::wait;
use crate::model::Failure;

/// Its clones are one request. The default hears no signal, and wakes no wait.
#[derive(Clone, Default)]
pub struct Cancel {
    requested: Arc<AtomicBool>,
    reason: Arc<OnceLock<Failure>>,
    /// The reading end is readable from the request on, so that no wait can miss it.
    wakeup: Option<Arc<Wakeup>>,
}

struct Wakeup {
    reader: UnixStream,
    writer: UnixStream,
}

impl Cancel {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        writer.set_nonblocking(true)?;
        Ok(Self { wakeup: Some(Arc::new(Wakeup { reader, writer })), ..Self::default() })
    }

    /// SIGINT and SIGTERM make the request. A second signal is no more urgent: `timeout` sends
    /// two, and what was joined must still be left.
    pub fn on_signals() -> io::Result<Self> {
        let cancel = Self::new()?;
        cancel.on(SIGINT)?;
        cancel.on(SIGTERM)?;
        Ok(cancel)
    }

    /// For work that must be undone even if its terminal goes away.
    pub fn on_hangup_too(&self) -> io::Result<()> {
        self.on(SIGHUP)
    }

    /// For a view that must give the terminal back even at Ctrl-\.
    pub fn on_quit_too(&self) -> io::Result<()> {
        self.on(SIGQUIT)
    }

    fn on(&self, signal: i32) -> io::Result<()> {
        signal_hook::flag::register(signal, self.requested.clone())?;
        if let Some(wakeup) = &self.wakeup {
            signal_hook::low_level::pipe::register(signal, wakeup.writer.try_clone()?)?;
        }
        Ok(())
    }

    pub fn request(&self) {
        self.requested.store(true, Ordering::SeqCst);
        if let Some(wakeup) = &self.wakeup {
            // A full socket is readable already.
            let _ = (&wakeup.writer).write(&[0]);
        }
    }

    /// For a stop that is a failure, and no wish of the user's.
    pub fn request_because(&self, reason: Failure) {
        self.reason.get_or_init(|| reason);
        self.request();
    }

    pub fn reason(&self) -> Option<Failure> {
        self.reason.get().cloned()
    }

    pub fn is_requested(&self) -> bool {
        self.requested.load(Ordering::Relaxed)
    }

    /// Which descriptors are readable, once one is, the deadline passes or the request is made.
    pub fn any_readable(&self, fds: &[BorrowedFd], deadline: Option<Instant>) -> Vec<bool> {
        let own = self.wakeup.as_ref().map(|wakeup| wakeup.reader.as_fd());
        let all: Vec<_> = fds.iter().copied().chain(own).collect();
        let mut readable = wait::which_readable(&all, deadline);
        readable.truncate(fds.len());
        readable
    }

    /// Whether a read would return, once it would, the deadline passes or the request is made.
    pub fn readable(&self, fd: impl AsFd, deadline: Instant) -> bool {
        match &self.wakeup {
            Some(wakeup) => wait::readable_unless(fd.as_fd(), wakeup.reader.as_fd(), deadline),
            None => wait::readable(fd, deadline),
        }
    }

    /// A stream that ends at the request, even if it is a pipe that stays open.
    pub fn interrupting<Stream: Read + AsFd>(&self, stream: Stream) -> impl Read + use<Stream> {
        Interrupted { stream, cancel: self.clone() }
    }

    /// Sleeps, unless the request is made.
    pub fn pause(&self, duration: Duration) {
        self.any_readable(&[], Some(Instant::now() + duration));
    }
}

struct Interrupted<Stream> {
    stream: Stream,
    cancel: Cancel,
}

impl<Stream: Read + AsFd> Read for Interrupted<Stream> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancel.any_readable(&[self.stream.as_fd()], None);
        if self.cancel.is_requested() { Ok(0) } else { self.stream.read(buffer) }
    }
}

/// A flag that SIGHUP sets, for a server that then reads its settings again.
pub fn catch_hangup() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::default();
    signal_hook::flag::register(SIGHUP, Arc::clone(&flag))?;
    Ok(flag)
}

#[cfg(test)]
mod tests {
    use super::Cancel;

    #[test]
    fn a_request_wakes_its_own_waits_and_no_others() {
        let first = Cancel::new().unwrap();
        let second = Cancel::new().unwrap();
        let clone = first.clone();
        std::thread::spawn(move || clone.request());
        first.any_readable(&[], None);
        assert!(first.is_requested() && !second.is_requested());
    }
}
