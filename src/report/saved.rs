//! The reports of the commands that write files.

use serde::Serialize;

use super::{Document, Report, Tone};
use crate::model::host::Host;
use crate::model::text;

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct SnapshotFile<'a> {
    pub kind: &'static str,
    #[serde(flatten)]
    pub host: &'a Host,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Saved {
    pub file: String,
    pub device_count: usize,
}

impl Report for Saved {
    fn write(&self, document: &mut Document) {
        let devices = text::count(self.device_count, "device");
        document.line(Tone::Plain, format!("Saved {devices} to {}", self.file));
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Links {
    pub links: Vec<Link>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Link {
    pub path: String,
    pub installed: bool,
    pub detail: String,
}

impl Report for Links {
    fn write(&self, document: &mut Document) {
        for link in &self.links {
            let tone = if link.installed { Tone::Plain } else { Tone::Bad };
            document.line(tone, format!("{}: {}", link.path, link.detail));
        }
    }
}
