//! `ibv selftest`: a row a check.

use serde::Serialize;

use super::document::CheckRow;
use super::{Block, Document, Report, Text, Tone};
use crate::doctor::verdict;
use crate::model::Failure;
use crate::model::host::Device;
use crate::model::traffic::{CheckResult, CheckStatus, SelftestResult};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Selftest<'a> {
    ok: bool,
    device: &'a str,
    port: Option<u8>,
    checks: &'a [CheckResult],
    /// What ended the run before its last check.
    error: Option<&'a Failure>,
}

impl<'a> Selftest<'a> {
    /// `device` has the one port that was tested.
    pub fn new(device: &'a Device, result: &'a SelftestResult) -> Self {
        Self {
            ok: verdict::selftest(result).is_pass(),
            device: &device.name,
            port: device.ports.first().map(|port| port.port),
            checks: &result.checks,
            error: result.error.as_ref(),
        }
    }
}

impl Report for Selftest<'_> {
    fn write(&self, document: &mut Document) {
        document.push(Block::Checklist(self.checks.iter().map(row).collect()));
        let count = |status| self.checks.iter().filter(|check| check.status == status).count();
        let [passed, failed, unsupported] =
            [CheckStatus::Pass, CheckStatus::Fail, CheckStatus::Unsupported].map(count);
        let port = self.port.map(|port| format!("/{port}")).unwrap_or_default();
        let counts = format!("{passed} pass, {failed} fail, {unsupported} unsupported");
        let tone = match (self.ok, failed) {
            (true, _) => Tone::Good,
            (false, 0) => Tone::Warning,
            (false, _) => Tone::Bad,
        };
        document.gap();
        document.verdict(tone, format!("{}{port}", self.device), counts);
    }

    fn failure(&self) -> Option<&Failure> {
        self.error
    }
}

fn row(check: &CheckResult) -> CheckRow {
    let tone = match check.status {
        CheckStatus::Pass => Tone::Good,
        CheckStatus::Fail => Tone::Bad,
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
