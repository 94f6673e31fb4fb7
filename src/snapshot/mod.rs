//! A host saved as a file: one line of JSON, so that many can be piped one after another.

pub mod demo;
pub mod diff;
pub mod event_log;
pub mod input;

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::Deserialize;

use crate::model::{Failure, Host, SCHEMA_VERSION, Source, text};

pub const MOST_BYTES: u64 = 256 << 20;

const TRUNCATED: &str = "it is truncated";

/// Each JSON object becomes a far larger struct. A host with 1,280 functions has 40,000.
const MOST_OBJECTS: usize = 250_000;

/// What marks a file as a snapshot, read before the rest so that a newer one is named as such.
#[derive(Deserialize)]
struct Header {
    schema_version: Option<u64>,
    source: Option<serde_json::Value>,
    kind: Option<String>,
}

/// The `kind` of a snapshot. Other commands' JSON has similar keys and fewer facts.
pub const KIND: &str = "snapshot";

pub struct Snapshot {
    pub host: Host,
    /// Whether it was taken of the demo host.
    pub is_demo: bool,
}

pub fn load(path: &Path) -> Result<Snapshot, Failure> {
    let content = input::read(path, MOST_BYTES).map_err(|error| text::cause(&error));
    content.and_then(|content| parse(&content)).map_err(|cause| refusal(path.display(), &cause))
}

pub fn refusal(name: impl std::fmt::Display, cause: &str) -> Failure {
    let hint = match cause.contains("newer") {
        true => "read it with the ibv that wrote it, or a later one",
        false => "save one with: ibv snapshot -o FILE",
    };
    Failure::new("read_snapshot", format!("cannot read the snapshot {name}: {cause}"), hint)
}

pub fn parse(content: &str) -> Result<Snapshot, String> {
    if content.trim().is_empty() {
        return Err("it is empty".into());
    }
    if content.bytes().filter(|&byte| byte == b'{').count() > MOST_OBJECTS {
        return Err(format!("it holds more than {MOST_OBJECTS} objects"));
    }
    let explain = |error: serde_json::Error| match error.classify() {
        serde_json::error::Category::Eof => TRUNCATED.to_owned(),
        serde_json::error::Category::Syntax => format!("it is not one JSON object: {error}"),
        _ => format!("{:.200}", error.to_string()),
    };
    let header: Header = serde_json::from_str(content).map_err(explain)?;
    match header.schema_version {
        Some(version) if version > SCHEMA_VERSION.into() => {
            return Err(format!("its version, {version}, is newer than {SCHEMA_VERSION}"));
        }
        Some(1..) if header.kind.as_deref() == Some(KIND) => {}
        _ => return Err("it is not the output of ibv snapshot".into()),
    }
    let mut host: Host = serde_json::from_str(content).map_err(explain)?;
    host.sort_devices();
    host.assign_roles();
    Ok(Snapshot { host, is_demo: header.source == Some(Source::DEMO.to_string().into()) })
}

/// Replaces `path` whole or not at all. A link is followed, and a device or pipe is written to.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return std::fs::write(path, content);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut draft = tempfile::Builder::new()
        .prefix(".ibv-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(&path))
        .map_err(|error| io::Error::from(error.kind()))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file_mut().write_all(content)?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|failed| failed.error)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn saved_demo() -> String {
        let mut json = serde_json::json!(demo::host());
        json["schema_version"] = 1.into();
        json["kind"] = KIND.into();
        json.to_string()
    }

    #[test]
    fn a_host_reads_back_whole() {
        assert_eq!(parse(&saved_demo()).unwrap().host, demo::host());
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn any_cut_is_refused(at: prop::sample::Index) {
            let whole = saved_demo();
            prop_assert!(parse(&whole[..at.index(whole.len())]).is_err());
        }
    }
}
