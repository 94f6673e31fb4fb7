//! Work that may hang or crash, done in a child process.
//!
//! A thread would not do: one stuck in a driver cannot be killed, and keeps its process from
//! exiting. The child holds none of the standard streams, so it cannot keep a pipeline open either.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why a step gave no result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Lost {
    #[error("no answer within {}", humantime::format_duration(*.0))]
    Hung(Duration),
    #[error("crashed ({0})")]
    Crashed(String),
}

/// Runs `step(0)`, `step(1)`, ... in one child until it gives `None`, and yields each result.
/// After a step that hangs or crashes, a new child goes on with the next.
pub struct Steps<F> {
    step: F,
    next: usize,
    patience: Duration,
    child: Option<Child>,
    stderr: Option<File>,
}

impl<T: Serialize + DeserializeOwned, F: FnMut(usize) -> Option<T>> Steps<F> {
    /// `patience` is for each step. A hang halves it, so that a hundred dead devices do not take a
    /// hundred full waits.
    pub fn new(patience: Duration, step: F) -> Self {
        let stderr = rustix::fs::memfd_create("stderr", rustix::fs::MemfdFlags::CLOEXEC);
        Self { step, next: 0, patience, child: None, stderr: stderr.ok().map(File::from) }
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
        let (reader, mut writer) = io::pipe()?;
        let pid = fork(|| {
            let _ = self.stderr.as_ref().map(rustix::stdio::dup2_stderr);
            for index in self.next.. {
                let result = (self.step)(index);
                let mut line = serde_json::to_vec(&result).unwrap_or_default();
                line.push(b'\n');
                if writer.write_all(&line).is_err() || result.is_none() {
                    break;
                }
            }
        })?;
        Ok(Child { process: pid, results: BufReader::new(reader) })
    }
}

impl<T: Serialize + DeserializeOwned, F: FnMut(usize) -> Option<T>> Iterator for Steps<F> {
    type Item = Result<T, Lost>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.child.is_none() {
            self.child = self.spawn().ok();
        }
        self.next += 1;
        let result = match &mut self.child {
            Some(child) => child.receive(self.patience),
            // At a container's limit of processes, an unguarded answer is better than none.
            None => Ok((self.step)(self.next - 1)),
        };
        if result.is_err() {
            self.child = None;
        }
        if let Err(Lost::Hung(_)) = result {
            self.patience = (self.patience / 2).max(Duration::from_millis(100));
        }
        result.transpose()
    }
}

struct Child {
    process: Process,
    results: BufReader<PipeReader>,
}

impl Child {
    fn receive<T: DeserializeOwned>(&mut self, patience: Duration) -> Result<T, Lost> {
        let deadline = Instant::now() + patience;
        let mut line = Vec::new();
        while line.last() != Some(&b'\n') {
            if self.results.buffer().is_empty()
                && !super::wait::readable(self.results.get_ref(), deadline)
            {
                return Err(Lost::Hung(patience));
            }
            let Ok(bytes @ [_, ..]) = self.results.fill_buf() else {
                return Err(Lost::Crashed(self.process.cause_of_death()));
            };
            let used =
                bytes.iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |at| at + 1);
            line.extend(&bytes[..used]);
            self.results.consume(used);
        }
        serde_json::from_slice(&line).map_err(|error| Lost::Crashed(error.to_string()))
    }
}

/// A child process, killed when dropped.
pub struct Process(Option<Pid>);

/// Runs `work` in a copy of this process that has no standard streams and dies with its parent.
pub fn fork(work: impl FnOnce()) -> io::Result<Process> {
    // The task folder has a link for each thread, and two of its own.
    if std::fs::metadata("/proc/self/task")?.nlink() != 3 {
        return Err(io::Error::other("cannot fork a process that has threads"));
    }
    // SAFETY: there is one thread, so the child inherits no lock that another holds.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
            if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
                let _ = rustix::stdio::dup2_stdin(&null);
                let _ = rustix::stdio::dup2_stdout(&null);
                let _ = rustix::stdio::dup2_stderr(&null);
            }
            let finished = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_ok();
            // SAFETY: leaves without running the destructors of the parent's values.
            unsafe { libc::_exit(if finished { 0 } else { 101 }) }
        }
        pid => Ok(Process(Pid::from_raw(pid))),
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
        if let Some(pid) = self.0 {
            let _ = process::kill_process(pid, Signal::KILL);
            self.reap();
        }
    }
}
