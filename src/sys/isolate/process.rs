//! A child process, and the lines of JSON that it answers in.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Lost;
use crate::sys::wait;

/// A child process, killed when dropped.
pub struct Process(pub(super) Option<Pid>);

/// Runs `work` in a copy of this process that has no standard streams and dies with its parent.
pub fn fork(work: impl FnOnce()) -> io::Result<Process> {
    // The task folder has a link for each thread, and two of its own.
    if std::fs::metadata("/proc/self/task").is_ok_and(|tasks| tasks.nlink() > 3) {
        return Err(io::Error::other("a process that has threads cannot be forked"));
    }
    // SAFETY: there is one thread, so the child inherits no lock that another holds.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            detach();
            let finished = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_ok();
            // SAFETY: leaves without running the destructors of the parent's values.
            unsafe { libc::_exit(if finished { 0 } else { 101 }) }
        }
        pid => Ok(Process(Pid::from_raw(pid))),
    }
}

fn detach() {
    let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
    // Ctrl-C reaches the whole process group. The parent decides, and must not see a crash.
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: ignoring a signal runs no code of ours.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        let _ = rustix::stdio::dup2_stdin(&null);
        let _ = rustix::stdio::dup2_stdout(&null);
        let _ = rustix::stdio::dup2_stderr(&null);
    }
}

impl Process {
    /// Waits briefly: a process stuck in the kernel is left for init to collect.
    fn reap(&mut self) -> Option<process::WaitStatus> {
        let pid = self.0.take()?;
        for pause in (0..13).map(|attempt| Duration::from_micros(100 << attempt)) {
            match process::waitpid(Some(pid), WaitOptions::NOHANG).ok()? {
                Some((_, status)) => return Some(status),
                None => std::thread::sleep(pause),
            }
        }
        None
    }

    pub(super) fn kill(&self) {
        if let Some(pid) = self.0 {
            let _ = process::kill_process(pid, Signal::KILL);
        }
    }

    pub(super) fn has_ended(&mut self) -> bool {
        let is_running =
            |&pid: &Pid| matches!(process::waitpid(Some(pid), WaitOptions::NOHANG), Ok(None));
        self.0 = self.0.filter(is_running);
        self.0.is_none()
    }

    fn cause_of_death(&mut self) -> String {
        let status = self.reap();
        let signal = status.and_then(|status| status.terminating_signal());
        match (signal.and_then(signal_hook::low_level::signal_name), status) {
            (Some(name), _) => name.to_owned(),
            (None, Some(status)) => format!("exit status {}", status.exit_status().unwrap_or(-1)),
            (None, None) => "cause unknown".to_owned(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        self.reap();
    }
}

pub(super) struct Child {
    pub process: Process,
    results: BufReader<File>,
}

impl Child {
    pub fn new(process: Process, results: impl Into<OwnedFd>) -> Self {
        Self { process, results: BufReader::new(File::from(results.into())) }
    }

    /// Whether it has begun to answer, or has died, by the deadline.
    pub fn answers_by(&self, deadline: Instant) -> bool {
        !self.results.buffer().is_empty() || wait::readable(self.results.get_ref(), deadline)
    }

    /// The answer to what was asked at `asked`.
    pub fn receive<T: DeserializeOwned>(
        &mut self,
        asked: Instant,
        timeout: Duration,
    ) -> Result<T, Lost> {
        let mut line = Vec::new();
        while line.last() != Some(&b'\n') {
            if !self.answers_by(asked + timeout) {
                return Err(Lost::Hung(timeout));
            }
            let Ok(bytes @ [_, ..]) = self.results.fill_buf() else {
                return Err(Lost::Crashed(self.process.cause_of_death()));
            };
            let line_end = bytes.iter().position(|&byte| byte == b'\n');
            let used = line_end.map_or(bytes.len(), |at| at + 1);
            line.extend(&bytes[..used]);
            self.results.consume(used);
        }
        serde_json::from_slice(&line).map_err(|error| Lost::Crashed(error.to_string()))
    }
}

pub(super) fn send(mut to: impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    to.write_all(&line)
}
