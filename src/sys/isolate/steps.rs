//! A series of steps, done in a forked child.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::time::{Duration, Instant};

use rustix::fs::{MemfdFlags, memfd_create};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Lost;
use super::process::{self, Child};

/// How often a wait for a step asks whether to give up.
const GIVE_UP_CHECK: Duration = Duration::from_millis(50);

/// Runs `step(0)`, `step(1)`, ... in one child until it gives `None`, and yields each result.
/// After a step that hangs or crashes, a new child goes on with the next.
pub struct Steps<F> {
    step: F,
    next: usize,
    timeout: Duration,
    child: Option<Child>,
    stderr: Option<File>,
}

/// One step alone.
pub fn once<T: Serialize + DeserializeOwned>(
    timeout: Duration,
    work: impl Fn() -> T,
) -> Result<T, Lost> {
    let mut steps = Steps::new(timeout, |index| (index == 0).then(&work));
    steps.next().unwrap_or_else(|| Err(Lost::Crashed("it gave no result".into())))
}

impl<T: Serialize + DeserializeOwned, F: FnMut(usize) -> Option<T>> Steps<F> {
    /// `timeout` is for each step. A hang halves it, so that a hundred dead devices do not take a
    /// hundred full waits.
    pub fn new(timeout: Duration, step: F) -> Self {
        Self { step, next: 0, timeout, child: None, stderr: None }
    }

    /// Keeps what the steps write to stderr, for `into_stderr`.
    pub fn keeping_stderr(mut self) -> Self {
        self.stderr = memfd_create("stderr", MemfdFlags::CLOEXEC).ok().map(File::from);
        self
    }

    /// As `next`, but once `give_up` holds the child is killed, and there is no result.
    pub fn next_unless(&mut self, give_up: impl Fn() -> bool) -> Option<Result<T, Lost>> {
        let asked = Instant::now();
        let mut child = match self.child.take().map_or_else(|| self.spawn(), Ok) {
            Ok(child) => child,
            Err(error) => return Some(Err(Lost::not_started(error))),
        };
        loop {
            if give_up() {
                return None;
            }
            if asked.elapsed() >= self.timeout || child.answers_by(Instant::now() + GIVE_UP_CHECK) {
                break;
            }
        }
        self.next += 1;
        let result = child.receive::<Option<T>>(asked, self.timeout);
        match result {
            Ok(_) => self.child = Some(child),
            Err(Lost::Hung(_)) => {
                self.timeout = (self.timeout / 2).max(Duration::from_millis(100));
            }
            Err(_) => {}
        }
        result.transpose()
    }

    /// Ends the child, and gives what the steps wrote to stderr.
    pub fn into_stderr(mut self) -> String {
        self.child = None;
        let mut bytes = Vec::new();
        if let Some(file) = &mut self.stderr {
            let _ = file.rewind().and_then(|()| file.take(64 << 10).read_to_end(&mut bytes));
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn spawn(&mut self) -> io::Result<Child> {
        let (reader, writer) = io::pipe()?;
        let process = process::fork(|| {
            if let Some(file) = &self.stderr {
                let _ = rustix::stdio::dup2_stderr(file);
            }
            for index in self.next.. {
                let result = (self.step)(index);
                if process::send(&writer, &result).is_err() || result.is_none() {
                    break;
                }
            }
        })?;
        Ok(Child::new(process, reader))
    }
}

impl<T: Serialize + DeserializeOwned, F: FnMut(usize) -> Option<T>> Iterator for Steps<F> {
    type Item = Result<T, Lost>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_unless(|| false)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::time::Duration;

    use super::{Lost, once};

    #[test]
    fn with_threads_the_work_is_refused_and_not_done_here() {
        let in_a_thread = std::thread::spawn(|| {
            let done_here = Cell::new(false);
            let outcome = once(Duration::from_secs(5), || done_here.set(true));
            assert!(matches!(outcome, Err(Lost::NotStarted { .. })), "{outcome:?}");
            assert!(!done_here.get());
        });
        in_a_thread.join().unwrap();
    }
}
