//! The TOML files that people write. Every refusal names its line.

use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::input;
use crate::model::{Cause, Failure, Stage, Subject, text};

const MOST_BYTES: u64 = 1 << 20;

/// What is wrong, and which bytes of the file are to blame.
pub type Mistake = (Range<usize>, String);

pub fn parse<F: DeserializeOwned, T>(
    content: &str,
    check: impl FnOnce(F) -> Result<T, Mistake>,
) -> Result<T, String> {
    let parsed = toml::from_str(content)
        .map_err(|error| (error.span().unwrap_or(0..0), error.message().to_owned()));
    parsed.and_then(check).map_err(|(bytes, problem)| {
        format!("line {}: {problem:.300}", line_at(content, bytes.start))
    })
}

pub fn line_at(content: &str, offset: usize) -> usize {
    content.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

pub fn refusal(path: &Path, cause: Cause, reason: &str, hint: &str) -> Failure {
    let message = format!("cannot use {}: {reason}", path.display());
    Failure::new(Stage::ReadConfig, cause, message, hint).about(Subject::file(path))
}

pub fn load<T>(
    path: &Path,
    hint: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, Failure> {
    let content = input::read(path, MOST_BYTES)
        .map_err(|error| refusal(path, Cause::of_io(&error), &text::cause(&error), hint))?;
    parse(&content).map_err(|reason| refusal(path, Cause::BadInput, &reason, hint))
}
