//! `ibv selftest`: a row a check.

use serde::Serialize;

use super::document::CheckRow;
use super::{Block, Document, Report, Text, Tone};
use crate::doctor::verdict;
use crate::model::{CheckResult, CheckStatus, Device};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Selftest<'a> {
    ok: bool,
    device: &'a str,
    port: Option<u8>,
    checks: &'a [CheckResult],
}

impl<'a> Selftest<'a> {
    /// `device` has the one port that was tested.
    pub fn new(device: &'a Device, checks: &'a [CheckResult]) -> Self {
        let port = device.ports.first().map(|port| port.port);
        Self { ok: verdict::selftest(checks).is_pass(), device: &device.name, port, checks }
    }
}

impl Report for Selftest<'_> {
    fn write(&self, document: &mut Document) {
        document.push(Block::Checklist(self.checks.iter().map(row).collect()));
        let count = |status| self.checks.iter().filter(|check| check.status == status).count();
        let [passed, failed, unsupported] =
            [CheckStatus::PASS, CheckStatus::FAIL, CheckStatus::UNSUPPORTED].map(count);
        let port = self.port.map(|port| format!("/{port}")).unwrap_or_default();
        let counts = format!("{passed} pass, {failed} fail, {unsupported} unsupported");
        let tone = if self.ok { Tone::Good } else { Tone::Bad };
        document.gap();
        document.verdict(tone, format!("{}{port}", self.device), counts);
    }
}

fn row(check: &CheckResult) -> CheckRow {
    let tone = match check.status {
        CheckStatus::PASS => Tone::Good,
        CheckStatus::FAIL => Tone::Bad,
        _ => Tone::Faint,
    };
    let status = Text::new(tone, check.status);
    CheckRow { name: check.name.to_owned(), status, detail: check.detail.clone() }
}

/// `ibv selftest --list`.
#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Catalogue {
    pub checks: Vec<Entry>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Entry {
    pub name: &'static str,
    pub description: &'static str,
}

impl Report for Catalogue {
    fn write(&self, document: &mut Document) {
        document.fields(self.checks.iter().map(|entry| (entry.name, entry.description.to_owned())));
    }
}
