use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use clap::ValueHint;

use super::rules::RuleArgs;
use super::{Console, Global, Outcome};
use crate::doctor::logs::{FileReader, LogAnalysis};
use crate::doctor::verdict;
use crate::files::input::FileKind;
use crate::files::job_log::{Skipped, Unpacker};
use crate::files::{self, demo, input, snapshot};
use crate::model::host::{Host, Source};
use crate::model::log::Symptom;
use crate::model::{Cause, Failure, Result, Stage, text};
use crate::report::explain::Explained;
use crate::sys::cancel::Cancel;
use crate::wire::log::envelope::Line;
use crate::wire::log::{self, Lexicon};

const MAX_UNREAD_NAMED: usize = 1000;

/// Say whether a job failed because of RDMA, or explain one error
///
/// It reads the logs of all ranks, under any launcher, and finds the first cause. That may be an
/// RDMA error, or a rank that ran out of memory, raised an exception or was killed. It names the
/// peer that the others blame, and ends with a fix and the command to run next.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv explain 12
  ibv explain ENOMEM
  ibv explain 'Got completion from peer 10.0.0.7<4711> with error 12, opcode 0, len 0'
  ibv explain slurm-4711.out --fleet snapshots/
  dmesg | ibv explain -
  ibv --demo explain",
"  0  the cause was not RDMA, the log is sound, or a status or an errno was looked up
  1  the cause was RDMA, or the log is unexplained: it may show a failure, or was not all read
  2  could not run"))]
pub struct Args {
    /// A status, an errno or a pasted line; or logs, folders or archives of them, or - for stdin
    #[arg(value_name = "TEXT|FILE", value_hint = ValueHint::AnyPath, allow_negative_numbers = true)]
    input: Vec<PathBuf>,
    /// Snapshots, or a folder of them, in which to look the peers' addresses up
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    fleet: Vec<PathBuf>,
    #[command(flatten)]
    rules: RuleArgs,
}

struct Reading {
    lexicon: Lexicon,
    cancel: Cancel,
    analysis: LogAnalysis,
    notes: Vec<String>,
}

impl Args {
    pub fn run(mut self, global: &Global, console: &mut Console) -> Outcome {
        console.source = if global.demo { Source::Demo } else { Source::File };
        console.set_origin(None, None);
        let mut reading = Reading {
            lexicon: Lexicon::new()?,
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
            _ => reading.read_pasted(&typed)?,
        }
        if reading.cancel.is_requested() {
            reading.analysis.unread.push("the rest, since the reading was interrupted".into());
        }
        self.fleet.extend(global.from.clone().filter(|_| !self.input.is_empty()));
        reading.look_in(&self.fleet, global.demo.then(demo::host))?;

        let Reading { analysis, notes, .. } = reading;
        let judgement = analysis.judge();
        let findings = judgement.examine();
        console.show(&Explained::new(&judgement, self.rules.shown(&findings), notes))?;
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
        FileReader::read(&mut self.analysis, &self.lexicon, file, log)
    }

    /// Whoever pastes a line takes it for a failure, whatever its words.
    fn read_pasted(&mut self, pasted: &str) -> io::Result<()> {
        self.read(pasted.as_bytes(), None)?;
        let judgement = self.analysis.judge();
        if judgement.suspicious.is_empty() && judgement.notices.is_empty() {
            let lines = Line::unwrap(1, pasted);
            lines.iter().take(1).for_each(|line| self.analysis.add_suspicious(None, line));
        }
        Ok(())
    }

    /// A file that breaks off, as a killed job's archive does, counts as far as it goes.
    fn read_file(&mut self, path: &Path) -> io::Result<()> {
        let file = match path.to_str() {
            Some("-") => File::from(io::stdin().as_fd().try_clone_to_owned()?),
            _ => File::open(path)?,
        };
        let lines_before = self.analysis.lines;
        let name = path.display().to_string();
        let outcome =
            Unpacker::read(&name, self.cancel.interrupting(file), &mut |name, log| match log {
                Ok(log) => self.read(log, Some(name).filter(|name| *name != "-")),
                Err(error) => {
                    self.pass_over(Path::new(name), &error);
                    Ok(())
                }
            });
        match outcome {
            Err(error) if self.analysis.lines > lines_before && Skipped::of(&error).is_none() => {
                self.analysis.unread.push(format!("the rest of {name}: {}", text::cause(&error)));
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn pass_over(&mut self, path: &Path, error: &io::Error) {
        let LogAnalysis { unread, skipped, .. } = &mut self.analysis;
        let list =
            if matches!(Skipped::of(error), Some(Skipped::Binary)) { skipped } else { unread };
        match list.len() {
            ..MAX_UNREAD_NAMED => list.push(format!("{}: {}", path.display(), text::cause(error))),
            MAX_UNREAD_NAMED => list.push("more files than can be named".into()),
            _ => {}
        }
    }

    fn read_paths(&mut self, paths: &[PathBuf]) -> Result<()> {
        for path in paths {
            let read = if path.is_dir() { self.read_folder(path) } else { self.read_file(path) };
            read.map_err(|error| cannot_read(path, &error))?;
        }
        if self.analysis.lines == 0 && self.analysis.unread.is_empty() {
            self.analysis
                .unread
                .push("any line, since what was given is empty or has no text".into());
        }
        Ok(())
    }

    /// With the folders below it. A link to a folder could lead in a circle, and is not followed.
    fn read_folder(&mut self, path: &Path) -> io::Result<()> {
        for entry in files::fleet::visible_entries(path)? {
            let read = if entry.is_file() {
                self.read_file(&entry)
            } else if entry.is_dir() && !entry.is_symlink() {
                self.read_folder(&entry)
            } else {
                Err(io::Error::other("it is no plain file or folder"))
            };
            read.unwrap_or_else(|error| self.pass_over(&entry, &error));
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
