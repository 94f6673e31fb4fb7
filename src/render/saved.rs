//! The reports of the commands that write files.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Page, Report, Tone};
use crate::model::{Host, text};

#[derive(Serialize, JsonSchema)]
pub struct SnapshotFile<'a> {
    pub kind: &'static str,
    #[serde(flatten)]
    pub host: &'a Host,
}

#[derive(Serialize, JsonSchema)]
pub struct Saved {
    pub file: String,
    pub device_count: usize,
}

impl Report for Saved {
    fn draw(&self, page: &mut Page) {
        let devices = text::count(self.device_count, "device");
        page.line(Tone::Plain, format!("Saved {devices} to {}", self.file));
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Links {
    pub links: Vec<Link>,
}

#[derive(Serialize, JsonSchema)]
pub struct Link {
    pub path: String,
    pub installed: bool,
    pub detail: String,
}

impl Report for Links {
    fn draw(&self, page: &mut Page) {
        for link in &self.links {
            let tone = if link.installed { Tone::Plain } else { Tone::Bad };
            page.line(tone, format!("{}: {}", link.path, link.detail));
        }
    }
}
