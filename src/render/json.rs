//! JSON that is safe to show on a terminal, inside the keys that every object has.

use serde::Serialize;

use crate::model::host::{SCHEMA_VERSION, Source};
use crate::model::{Failure, text};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Envelope<T> {
    schema_version: u32,
    source: Source,
    #[serde(flatten)]
    body: T,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Failed<'a> {
    pub error: &'a Failure,
}

#[derive(Clone, Copy)]
pub enum Layout {
    Indented,
    OneLine,
}

pub fn object(source: Source, body: &impl Serialize, layout: Layout) -> serde_json::Result<String> {
    let envelope = Envelope { schema_version: SCHEMA_VERSION, source, body };
    let mut json = match layout {
        Layout::Indented => serde_json::to_string_pretty(&envelope)?,
        Layout::OneLine => serde_json::to_string(&envelope)?,
    };
    // JSON asks for escapes below U+0020 only. The rest can occur nowhere but inside strings.
    let left_raw = |c: char| c > '~' && text::is_unprintable(c);
    if json.bytes().any(|byte| byte > b'~') {
        let escape = |c| if left_raw(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() };
        json = json.chars().map(escape).collect();
    }
    json.push('\n');
    Ok(json)
}
