//! The log that `ibv asyncwatch --json` writes: an event a line.

use std::path::Path;

use serde::Deserialize;

use super::input;
use crate::model::{Cause, Event, EventKind, Failure, SCHEMA_VERSION, Stage, Subject, text};

const LONGEST_LINE: u64 = 1 << 20;

#[derive(Deserialize)]
struct Line {
    schema_version: u64,
    #[serde(flatten)]
    event: Event,
}

pub fn parse(line: &str) -> Result<Event, String> {
    let line: Line = serde_json::from_str(line).map_err(|error| match error.is_eof() {
        true => "it is truncated".to_owned(),
        false => format!("it is not an event: {:.200}", error.to_string()),
    })?;
    match line.schema_version > SCHEMA_VERSION.into() {
        true => {
            Err(format!("its version, {}, is newer than {SCHEMA_VERSION}", line.schema_version))
        }
        false => Ok(line.event),
    }
}

/// The events in order, without the summaries of earlier runs.
pub fn read(path: &Path) -> impl Iterator<Item = Result<Event, Failure>> {
    let refuse = move |cause, reason: String| {
        let message = format!("cannot read the event log {}: {reason}", path.display());
        let hint = "save one with: ibv asyncwatch --json > FILE";
        Failure::new(Stage::ReadLog, cause, message, hint).about(Subject::file(path))
    };
    let event = move |line: std::io::Result<(usize, String)>| {
        let (number, line) =
            line.map_err(|error| refuse(Cause::of_io(&error), text::cause(&error)))?;
        parse(&line).map_err(|reason| refuse(Cause::BadInput, format!("line {number}: {reason}")))
    };
    let mut lines = input::lines(path, LONGEST_LINE);
    // Even a run that saw no event leaves its summary.
    let first = lines.next().unwrap_or_else(|| Err(input::invalid("it is empty")));
    std::iter::once(first)
        .chain(lines)
        .map(event)
        .filter(|event| !matches!(event, Ok(e) if e.event == EventKind::SUMMARY))
}
