//! The TOML files that people write. Every refusal names its line.

pub mod controllers;
pub mod expectations;
pub mod middleware;

use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::model::{Failure, text};
use crate::snapshot::input;

const MOST_BYTES: u64 = 1 << 20;

/// What is wrong, and which bytes of the file are to blame.
type Mistake = (Range<usize>, String);

fn parse<F: DeserializeOwned, T>(
    content: &str,
    check: impl FnOnce(F) -> Result<T, Mistake>,
) -> Result<T, String> {
    let parsed = toml::from_str(content)
        .map_err(|error| (error.span().unwrap_or(0..0), error.message().to_owned()));
    parsed.and_then(check).map_err(|(bytes, problem)| {
        let line = content.bytes().take(bytes.start).filter(|&byte| byte == b'\n').count() + 1;
        format!("line {line}: {problem:.300}")
    })
}

fn load<T>(
    path: &Path,
    hint: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, Failure> {
    let content = input::read(path, MOST_BYTES).map_err(|error| text::cause(&error));
    let loaded = content.and_then(|content| parse(&content));
    loaded.map_err(|cause| {
        Failure::new("read_config", format!("cannot use {}: {cause}", path.display()), hint)
    })
}
