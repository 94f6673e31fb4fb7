//! Telling what a JSON file is and, in terms of what was done to it, what is wrong with it.

use std::fmt;
use std::io::{BufReader, Read};

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Error;

use crate::model::host::SCHEMA_VERSION;

/// How much of the file is quoted.
const QUOTED: usize = 40;

pub fn check_version(version: u64) -> Result<(), String> {
    if version > SCHEMA_VERSION.into() {
        return Err(format!("its version, {version}, is newer than {SCHEMA_VERSION}"));
    }
    Ok(())
}

pub fn describe(error: &Error, content: &str) -> String {
    let text = content.trim_start();
    let line = content.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let (before, after) = line.as_bytes().split_at(error.column().min(line.len()));
    let is_at_a_line_break = before.is_empty() || (after.is_empty() && !line.ends_with('}'));
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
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

/// Which of these keys the file's object has first. Parsing stops there, so that a large file costs
/// little, and one that is damaged further on is still known for what it is.
pub fn first_of_keys<'a>(file: impl Read, keys: &[&'a str]) -> Option<&'a str> {
    let mut search = KeySearch { keys, found: None };
    // The parser complains of the part that was left unread.
    let _ =
        serde_json::Deserializer::from_reader(BufReader::new(file)).deserialize_map(&mut search);
    search.found
}

struct KeySearch<'a, 'k> {
    keys: &'k [&'a str],
    found: Option<&'a str>,
}

impl<'de> Visitor<'de> for &mut KeySearch<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            self.found = self.keys.iter().copied().find(|known| *known == key);
            if self.found.is_some() {
                break;
            }
            object.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
