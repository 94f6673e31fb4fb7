//! Saying what is wrong with a JSON file, in terms of what was done to it.

use serde_json::Error;

/// How much of the file is quoted.
const QUOTED: usize = 40;

pub fn describe(error: &Error, content: &str) -> String {
    let text = content.trim_start();
    let line = content.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let (before, after) = line.as_bytes().split_at(error.column().min(line.len()));
    let is_at_a_line_break = before.is_empty() || (after.is_empty() && !line.ends_with('}'));
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    if text.is_empty() {
        "it is empty".into()
    } else if text.starts_with('[') {
        "it holds a list, and one object was expected".into()
    } else if !text.starts_with('{') {
        let start = text.lines().next().unwrap_or_default();
        format!("it begins with '{start:.QUOTED$}', which is not JSON")
    } else if error.is_eof() {
        "it is truncated".into()
    } else if error.is_syntax() && values.next().is_some_and(|first| first.is_ok()) {
        let rest = text[values.byte_offset()..].trim_start();
        if rest.starts_with('{') {
            return "it holds more than one object".into();
        }
        let extra = rest.lines().next().unwrap_or_default();
        format!("its JSON is followed by '{extra:.QUOTED$}'")
    } else if error.is_syntax() && is_at_a_line_break {
        format!("it is broken off near line {}, as when a terminal has wrapped it", error.line())
    } else {
        // A snapshot is one long line, so a column alone would be hard to find.
        let near = String::from_utf8_lossy(&before[before.len().saturating_sub(QUOTED)..]);
        format!("{:.200}, after '{}'", error.to_string(), near.trim_start())
    }
}
