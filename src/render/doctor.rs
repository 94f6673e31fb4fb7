//! `ibv doctor`: one line for a scheduler, then the problems.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Page, Report, Tone, findings};
use crate::model::*;

#[derive(Serialize, JsonSchema)]
pub struct Diagnosis<'a> {
    pub status: Status,
    pub summary: String,
    /// The version of each library whose choices are predicted.
    modelled: BTreeMap<&'static str, &'static str>,
    findings: &'a [Finding],
    #[serde(skip)]
    verbose: bool,
}

impl<'a> Diagnosis<'a> {
    /// `findings` are sorted, the worst first.
    pub fn new(
        findings: &'a [Finding],
        modelled: BTreeMap<&'static str, &'static str>,
        verbose: bool,
    ) -> Self {
        let problems: Vec<_> = findings.iter().filter(|finding| finding.is_problem()).collect();
        let status = problems.first().map_or(Status::OK, |worst| worst.status);
        let detail = match &problems[..] {
            [] => format!("{} passed", text::count(rules_with(findings, Status::OK), "check")),
            [worst, rest @ ..] => {
                let more = if rest.is_empty() {
                    String::new()
                } else {
                    format!(" (+{} more)", rest.len())
                };
                format!("{} on {}{more}", worst.rule, worst.subject)
            }
        };
        let summary =
            format!("{}: {}", status.name().unwrap_or_default(), text::printable(&detail));
        Self { status, summary, modelled, findings, verbose }
    }
}

fn rules_with(findings: &[Finding], status: Status) -> usize {
    findings
        .chunk_by(|a, b| (a.rule, a.status) == (b.rule, b.status))
        .filter(|group| group[0].status == status)
        .count()
}

impl Report for Diagnosis<'_> {
    fn draw(&self, page: &mut Page) {
        page.line(findings::tone(self.status), &self.summary);
        let shown =
            self.findings.iter().take_while(|finding| self.verbose || finding.is_problem()).count();
        findings::draw(page, &self.findings[..shown]);
        page.gap();
        let (passed, skipped) =
            (rules_with(self.findings, Status::OK), rules_with(self.findings, Status::SKIPPED));
        let versions = text::list(
            self.modelled
                .iter()
                .map(|(name, version)| format!("{} {version}", name.to_uppercase())),
        );
        let more = if self.verbose { "" } else { "; -v shows them" };
        page.paragraph(
            Tone::Faint,
            format!("Rules: {passed} passed, {skipped} skipped{more}. Models: {versions}."),
        );
    }
}

/// `ibv doctor --env`. A variable that is to be unset is null.
#[derive(Serialize, JsonSchema)]
pub struct Settings {
    pub environment: BTreeMap<&'static str, Option<String>>,
    /// What the settings leave out, and why.
    pub notes: Vec<String>,
}
