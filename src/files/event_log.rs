//! The log that `ibv asyncwatch --json` writes: an event a line.

use std::io;
use std::iter::Peekable;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::input::{self, FileKind};
use crate::model::host::{Event, EventKind, SCHEMA_VERSION};
use crate::model::{Cause, Result, Stage};

const KIND: FileKind = FileKind {
    stage: Stage::ReadLog,
    action: "read the event log",
    hint: "save one with: ibv asyncwatch --json > FILE",
};
const MAX_LINE_LENGTH: u64 = 1 << 20;

#[derive(Deserialize)]
struct Line {
    schema_version: u64,
    #[serde(flatten)]
    event: Event,
}

/// The words follow a line's number.
#[derive(Debug, thiserror::Error)]
pub enum BadLine {
    #[error("is not a whole event; a log has one event a line")]
    Incomplete,
    #[error("is not JSON: '{0:.60}'")]
    NotJson(String),
    #[error("is not an event: {0:.200}")]
    NotAnEvent(String),
    #[error("has the schema version {0}, and this ibv reads up to {SCHEMA_VERSION}")]
    TooNew(u64),
}

pub fn parse(line: &str) -> Result<Event, BadLine> {
    // A crash can leave zeroes in place of a file's last bytes.
    let line = line.trim_end_matches(['\0', '\r', '\n']);
    let parsed: Line = serde_json::from_str(line).map_err(|error| {
        if error.is_eof() {
            BadLine::Incomplete
        } else if error.is_syntax() {
            BadLine::NotJson(line.to_owned())
        } else {
            BadLine::NotAnEvent(error.to_string())
        }
    })?;
    if parsed.schema_version > SCHEMA_VERSION.into() {
        return Err(BadLine::TooNew(parsed.schema_version));
    }
    Ok(parsed.event)
}

type NumberedLines = Box<dyn Iterator<Item = io::Result<(usize, String)>>>;

/// The events in order, without the summaries of earlier runs.
pub struct EventLog {
    path: PathBuf,
    lines: Peekable<NumberedLines>,
    has_begun: bool,
    /// The number of the last line, once that is found to stop in the middle.
    pub cut_at: Option<usize>,
}

impl EventLog {
    pub fn open(path: &Path) -> Result<Self> {
        let lines: NumberedLines = Box::new(input::lines(path, MAX_LINE_LENGTH));
        let mut log =
            Self { path: path.to_owned(), lines: lines.peekable(), has_begun: false, cut_at: None };
        // Even a run that saw no event leaves its summary.
        if log.lines.peek().is_none() {
            return Err(KIND.refusal(path, Cause::BadInput, "it is empty"));
        }
        Ok(log)
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        while let Some(line) = self.lines.next() {
            let (number, line) = line.map_err(|error| KIND.failed(&self.path, &error))?;
            let follows_an_event = std::mem::replace(&mut self.has_begun, true);
            match parse(&line) {
                Ok(event) if event.event == EventKind::SUMMARY => {}
                Ok(event) => return Ok(Some(event)),
                Err(BadLine::Incomplete) if follows_an_event && self.lines.peek().is_none() => {
                    self.cut_at = Some(number);
                }
                Err(bad) => {
                    let is_too_new = matches!(bad, BadLine::TooNew(_));
                    let cause = if is_too_new { Cause::TooNew } else { Cause::BadInput };
                    return Err(KIND.refusal(&self.path, cause, &format!("line {number} {bad}")));
                }
            }
        }
        Ok(None)
    }
}

impl Iterator for EventLog {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_event().transpose()
    }
}
