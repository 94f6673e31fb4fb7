//! The TOML files that people write. Every refusal names its line.

use std::ops::Range;

use serde::de::DeserializeOwned;

use super::input::FileKind;
use crate::model::Stage;

pub const MAX_BYTES: u64 = 1 << 20;

/// What is wrong, and which bytes of the file are to blame.
pub type Mistake = (Range<usize>, String);

pub fn parse<F: DeserializeOwned, T>(
    content: &str,
    check: impl FnOnce(F) -> Result<T, Mistake>,
) -> Result<T, String> {
    let file = toml::from_str(content).map_err(|error| describe(&error, content))?;
    check(file).map_err(|(bytes, problem)| {
        format!("line {}: {problem:.300}", line_at(content, bytes.start))
    })
}

/// A curly quote or a no-break space from a web page looks right, so it is named.
fn describe(error: &toml::de::Error, content: &str) -> String {
    let bytes = error.span().unwrap_or(0..0);
    let number = line_at(content, bytes.start);
    let line = content.lines().nth(number - 1).unwrap_or_default().trim();
    let blamed = content.get(bytes.start..bytes.end.max(bytes.start + 1));
    let blamed = blamed.or(content.get(bytes.start..)).unwrap_or_default();
    let odd = blamed.chars().take(80).find(|character| !character.is_ascii());
    let odd = odd.map(|odd| format!(", which has the character U+{:04X}", u32::from(odd)));
    format!("line {number}: {:.300}, in '{line:.80}'{}", error.message(), odd.unwrap_or_default())
}

pub fn line_at(content: &str, offset: usize) -> usize {
    content.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

pub fn kind(hint: &str) -> FileKind<'_> {
    FileKind { stage: Stage::ReadConfig, action: "use", hint }
}
