use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use clap::ValueHint;

use super::rules::RuleArgs;
use super::{Console, Global, Outcome};
use crate::doctor::logs::LogAnalysis;
use crate::doctor::verdict;
use crate::files::input::FileKind;
use crate::files::job_log::{Searcher, Sign};
use crate::files::{self, demo, input, snapshot};
use crate::model::host::{Host, Source};
use crate::model::log::Symptom;
use crate::model::{Cause, Failure, Result, Stage, text};
use crate::report::explain::Explained;
use crate::sys::cancel::Cancel;
use crate::wire::log;

/// Explain an RDMA error, or find the first one in a job's log
///
/// It knows the wordings of NCCL, UCX, perftest, rdma-core's tools and the kernel. It says what
/// each error means, its likely causes in order, and the command that tells them apart. In a log of
/// many ranks it sets the flushed completions aside, and ranks the peers that the others blame.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv explain 12
  ibv explain ENOMEM
  ibv explain 'Got completion from peer 10.0.0.7<4711> with error 12, opcode 0, len 0'
  ibv explain slurm-4711.out --fleet snapshots/
  dmesg | ibv explain -
  ibv --demo explain",
"  0  a status or an errno was looked up, or no line of the log looks like a failure
  1  the text has an RDMA error, or is unexplained: it may show a failure, or was not all read
  2  could not run"))]
pub struct Args {
    /// A status, an errno or a pasted line; or logs, folders of them, or - for stdin
    #[arg(value_name = "TEXT|FILE", value_hint = ValueHint::AnyPath, allow_negative_numbers = true)]
    input: Vec<PathBuf>,
    /// Snapshots, or a folder of them, in which to look the peers' addresses up
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    fleet: Vec<PathBuf>,
    #[command(flatten)]
    rules: RuleArgs,
}

struct Reading {
    searcher: Searcher,
    cancel: Cancel,
    analysis: LogAnalysis,
    notes: Vec<String>,
}

impl Args {
    pub fn run(mut self, global: &Global, console: &mut Console) -> Outcome {
        console.source = if global.demo { Source::Demo } else { Source::File };
        console.set_origin(None, None);
        let mut reading = Reading {
            searcher: Searcher::new()?,
            cancel: Cancel::on_signals()?,
            analysis: LogAnalysis::ignoring(&self.rules.ignored),
            notes: Vec::new(),
        };
        let typed =
            self.input.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let lookup = log::lookup(&typed);
        match (&global.from, lookup) {
            (_, Some(symptom)) => reading.look_up(symptom, &typed),
            _ if self.input.is_empty() && global.demo => {
                console.announce_demo_of("job");
                reading.read(demo::job_log().as_bytes(), None)?;
            }
            (Some(path), _) if self.input.is_empty() => reading.read_saved(path)?,
            _ if self.input.is_empty() && io::stdin().is_terminal() => {
                return Err(no_input().into());
            }
            _ if self.input.is_empty() => reading.read_paths(&["-".into()])?,
            _ if self.names_files() => reading.read_paths(&self.input)?,
            // A line that is copied from a web page or a chat may have no-break spaces.
            _ => reading.read_pasted(&typed.replace('\u{a0}', " "))?,
        }
        if reading.cancel.is_requested() {
            reading.analysis.unread.push("the rest, since the reading was interrupted".into());
        }
        self.fleet.extend(global.from.clone().filter(|_| !self.input.is_empty()));
        reading.look_in(&self.fleet, global.demo.then(demo::host))?;

        let Reading { analysis, notes, .. } = reading;
        let findings = analysis.examine();
        console.show(&Explained::new(&analysis, self.rules.shown(&findings), notes))?;
        Ok(verdict::of_findings(&findings).into())
    }

    /// A mistyped path must not pass as a text that has no error.
    fn names_files(&self) -> bool {
        let is_file = |path: &PathBuf| path.as_os_str() == "-" || path.exists();
        let looks_like_one = |path: &PathBuf| {
            let name = path.to_string_lossy();
            !name.contains(char::is_whitespace)
                && (name.contains('/') || path.extension().is_some())
        };
        self.input.iter().all(|path| is_file(path) || looks_like_one(path))
    }
}

impl Reading {
    fn look_up(&mut self, symptom: Symptom, typed: &str) {
        self.analysis.add_lookup(symptom);
        if let Ok(number) = text::number(typed)
            && let Some(name) =
                log::errno_name(number).filter(|_| symptom != Symptom::Errno(number))
        {
            self.notes.push(format!("As an errno, {number} is {name}: see ibv explain {name}."));
        }
    }

    fn read(&mut self, log: impl Read, file: Option<&str>) -> io::Result<()> {
        let take = |sign, number, line: &str| match sign {
            Sign::OfRdma => self.analysis.add_line(file, number, line),
            Sign::OfAnyFailure => self.analysis.add_suspicious(file, number, line),
        };
        let lines = self.searcher.search(log, take)?;
        self.analysis.lines += lines;
        Ok(())
    }

    /// Whoever pastes a line takes it for a failure, whatever its words.
    fn read_pasted(&mut self, pasted: &str) -> io::Result<()> {
        self.read(pasted.as_bytes(), None)?;
        if self.analysis.suspicious().next().is_none() {
            self.analysis.add_suspicious(None, 1, pasted.lines().next().unwrap_or_default());
        }
        Ok(())
    }

    fn read_file(&mut self, path: &Path) -> Result<()> {
        let name = (path.as_os_str() != "-").then(|| path.display().to_string());
        let file = match name {
            Some(_) => File::open(path),
            None => io::stdin().as_fd().try_clone_to_owned().map(File::from),
        };
        let log = file.map(|file| input::decoded(self.cancel.interrupting(file)));
        log.and_then(|log| self.read(log, name.as_deref()))
            .map_err(|error| cannot_read(path, &error))
    }

    fn read_paths(&mut self, paths: &[PathBuf]) -> Result<()> {
        for path in paths {
            if path.is_dir() { self.read_folder(path) } else { self.read_file(path) }?;
        }
        if self.analysis.lines == 0 && self.analysis.unread.is_empty() {
            self.analysis.unread.push("any line, since what was given is empty".into());
        }
        Ok(())
    }

    /// With the folders below it. A link to a folder could lead in a circle, and is not followed.
    fn read_folder(&mut self, path: &Path) -> Result<()> {
        let entries = files::fleet::visible_entries(path).map_err(|it| cannot_read(path, &it))?;
        for entry in entries {
            let read = if entry.is_file() {
                self.read_file(&entry)
            } else if entry.is_dir() && !entry.is_symlink() {
                self.read_folder(&entry)
            } else {
                Err(cannot_read(&entry, &io::Error::other("it is no plain file or folder")))
            };
            self.analysis.unread.extend(read.err().map(|failure| failure.message));
        }
        Ok(())
    }

    /// A snapshot has the kernel's messages. Any other file is a log.
    fn read_saved(&mut self, path: &Path) -> anyhow::Result<()> {
        let is_json = |start: String| start.trim_start().starts_with('{');
        let first_line = path.is_file().then(|| input::lines(path, snapshot::MAX_BYTES).next());
        let could_be_one =
            first_line.flatten().is_some_and(|it| it.is_ok_and(|(_, line)| is_json(line)));
        let Some(saved) = could_be_one.then(|| snapshot::load(path).ok()).flatten() else {
            return Ok(self.read_paths(&[path.to_owned()])?);
        };
        let Some(log) = saved.host.kernel_log.filter(|log| log.unreadable.is_none()) else {
            self.analysis.unread.push("the kernel's log, which the snapshot does not have".into());
            return Ok(());
        };
        let lines: String =
            log.messages.iter().map(|it| format!("{} {}\n", it.time, it.text)).collect();
        Ok(self.read(lines.as_bytes(), None)?)
    }

    fn look_in(&mut self, fleet: &[PathBuf], also: Option<Host>) -> Result<()> {
        let mut find = self.analysis.suspects.finder();
        also.iter().for_each(&mut find);
        let mut hosts = 0;
        let mut unread = Vec::new();
        for path in fleet {
            files::fleet::read(path, &mut |origin, host| match host {
                Ok(host) => {
                    hosts += 1;
                    find(&host);
                }
                Err(cause) if unread.len() < 5 => unread.push(format!("{origin}: {cause}")),
                Err(_) => {}
            });
        }
        if let Some(first) = unread.first().filter(|_| hosts == 0) {
            let hint = "give files that ibv snapshot wrote, or a folder of them";
            let message = format!("cannot read the fleet: {first}");
            return Err(Failure::new(Stage::ReadSnapshot, Cause::BadInput, message, hint));
        }
        self.notes.extend(unread.into_iter().map(|what| format!("Not read: {what}.")));
        Ok(())
    }
}

fn cannot_read(path: &Path, error: &io::Error) -> Failure {
    let hint = "give a log as text; put a pasted line in quotes";
    FileKind { stage: Stage::ReadLog, action: "read the log", hint }.failed(path, error)
}

fn no_input() -> Failure {
    let hint = "give a status, an errno, a line in quotes, or a log:\n  ibv explain slurm-4711.out";
    Failure::of_arguments("there is nothing to explain", hint)
}
