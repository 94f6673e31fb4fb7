//! `ibv selftest`: a row a check.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Page, Report, Tone};
use crate::model::{CheckResult, Verdict};

#[derive(Serialize, JsonSchema)]
pub struct Selftest {
    pub ok: bool,
    pub device: String,
    pub port: Option<u8>,
    pub checks: Vec<CheckResult>,
}

impl Report for Selftest {
    fn draw(&self, page: &mut Page) {
        let widest = self.checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
        for CheckResult { name, status, detail, .. } in &self.checks {
            let tone = match *status {
                Verdict::PASS => Tone::Good,
                Verdict::FAIL => Tone::Bad,
                _ => Tone::Faint,
            };
            page.hanging((tone, &format!("{name:widest$}  {status:11}  ")), (Tone::Plain, detail));
        }
        let count = |status| self.checks.iter().filter(|check| check.status == status).count();
        let [passed, failed, unsupported] =
            [Verdict::PASS, Verdict::FAIL, Verdict::UNSUPPORTED].map(count);
        let port = self.port.map(|port| format!("/{port}")).unwrap_or_default();
        page.gap();
        page.line(
            Tone::Heading,
            format!(
                "{}{port}: {passed} pass, {failed} fail, {unsupported} unsupported",
                self.device
            ),
        );
    }
}

/// `ibv selftest --list`.
#[derive(Serialize, JsonSchema)]
pub struct Catalogue {
    pub checks: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
pub struct Entry {
    pub name: &'static str,
    pub description: &'static str,
}

impl Report for Catalogue {
    fn draw(&self, page: &mut Page) {
        page.fields(
            0,
            &self
                .checks
                .iter()
                .map(|entry| (entry.name, entry.description.to_owned()))
                .collect::<Vec<_>>(),
        );
    }
}
