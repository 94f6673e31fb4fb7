//! A host saved as a file: one line of JSON, so that many can be piped one after another.

use std::io;
use std::path::Path;

use serde::Deserialize;

use super::input::{self, FileKind};
use super::json_file;
use crate::model::host::{Host, ReadFault, SCHEMA_VERSION, Source};
use crate::model::{Cause, Result, Stage, text};

pub const MAX_BYTES: u64 = 256 << 20;

/// Each JSON object becomes a far larger struct. A host with 1,280 functions has 40,000.
const MAX_OBJECTS: usize = 250_000;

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

/// Why some text is no snapshot.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{}", text::cause(.0))]
    Unreadable(#[from] io::Error),
    #[error("it holds more than {MAX_OBJECTS} objects")]
    TooManyObjects,
    #[error("{0}")]
    Malformed(String),
    #[error("its version, {0}, is newer than {SCHEMA_VERSION}")]
    Newer(u64),
    #[error("it is not the output of ibv snapshot")]
    OtherJson,
}

pub fn load(path: &Path) -> Result<Snapshot> {
    const SAVE_ONE: &str = "save one with: ibv snapshot -o FILE";
    let content = input::read(path, MAX_BYTES).map_err(Refusal::from);
    content.and_then(|content| parse(&content)).map_err(|refusal| {
        let (cause, hint) = match &refusal {
            Refusal::Newer(_) => {
                (Cause::TooNew, "read it with the ibv that wrote it, or a later one")
            }
            Refusal::Unreadable(error) => (Cause::of_io(error), SAVE_ONE),
            _ => (Cause::BadInput, SAVE_ONE),
        };
        let kind = FileKind { stage: Stage::ReadSnapshot, action: "read the snapshot", hint };
        kind.refusal(path, cause, &refusal.to_string())
    })
}

pub fn parse(content: &str) -> Result<Snapshot, Refusal> {
    if content.bytes().filter(|&byte| byte == b'{').count() > MAX_OBJECTS {
        return Err(Refusal::TooManyObjects);
    }
    let malformed = |error| Refusal::Malformed(json_file::describe(&error, content));
    let header: Header = serde_json::from_str(content).map_err(malformed)?;
    match header.schema_version {
        Some(version) if version > SCHEMA_VERSION.into() => return Err(Refusal::Newer(version)),
        Some(1..) if header.kind.as_deref() == Some(KIND) => {}
        _ => return Err(Refusal::OtherJson),
    }
    let mut host: Host = serde_json::from_str(content).map_err(malformed)?;
    migrate_read_faults(&mut host);
    host.sort_devices();
    host.assign_roles();
    Ok(Snapshot { host, is_demo: header.source == Some(Source::Demo.to_string().into()) })
}

/// The first release had no `read_fault`, and saved a hang or a crash in these words.
fn migrate_read_faults(host: &mut Host) {
    let saved_forms = [("no answer within", ReadFault::Hung), ("crashed (", ReadFault::Crashed)];
    for device in host.devices.iter_mut().filter(|device| device.read_fault.is_none()) {
        let Some(saved) = device.unreadable.get("sysfs") else { continue };
        let form = saved_forms.iter().find(|(start, _)| saved.starts_with(start));
        device.read_fault = form.map(|(_, fault)| *fault);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::demo;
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
