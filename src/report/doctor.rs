//! `ibv doctor`: one line for a scheduler, then the problems.

use std::collections::BTreeMap;

use serde::Serialize;

use super::devices::Devices;
use super::{Document, Report, Tone, findings};
use crate::doctor::middleware::Library;
use crate::doctor::verdict;
use crate::model::{EarlierReading, Finding, Host, Status, text};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Diagnosis<'a> {
    status: Status,
    pub summary: String,
    /// The version of each library whose choices are predicted.
    modelled: BTreeMap<&'static str, &'static str>,
    /// How long the counters were watched.
    interval_s: Option<f64>,
    /// Whether a signal cut that short.
    interrupted: bool,
    findings: &'a [Finding],
    #[serde(skip)]
    host: &'a Host,
    #[serde(skip)]
    verbose: bool,
}

impl<'a> Diagnosis<'a> {
    /// `findings` are sorted, the worst first.
    pub fn new(
        host: &'a Host,
        earlier: Option<&EarlierReading>,
        findings: &'a [Finding],
        verbose: bool,
    ) -> Self {
        let status = verdict::worst_status(findings);
        let word = status.name().unwrap_or_default();
        let summary = format!("{word}: {}", text::printable(&headline(findings)));
        let modelled = [("nccl", Library::Nccl.version()), ("ucx", Library::Ucx.version())].into();
        let interval_s = earlier.map(|earlier| earlier.elapsed.as_secs_f64());
        let interrupted = earlier.is_some_and(|earlier| earlier.interrupted);
        Self { status, summary, modelled, interval_s, interrupted, findings, host, verbose }
    }

    fn write_footer(&self, document: &mut Document, shows_every_rule: bool) {
        let passed = rules_with(self.findings, Status::OK);
        let skipped = rules_with(self.findings, Status::SKIPPED);
        let version = |(name, version): (&&str, _)| format!("{} {version}", name.to_uppercase());
        let versions = self.modelled.iter().map(version).collect::<Vec<_>>().join(" and ");
        let more = if shows_every_rule { "" } else { "; -v shows them" };
        document.gap();
        if let Some(seconds) = self.interval_s.filter(|_| self.interrupted) {
            let words = format!("Interrupted: the counters were watched for {seconds:.1} s.");
            document.paragraph(Tone::Warning, words);
        }
        document.paragraph(
            Tone::Faint,
            format!(
                "{passed} rules passed and {skipped} were skipped{more}. \
                 The libraries are taken to be {versions}."
            ),
        );
    }
}

/// The worst problem, short enough for a scheduler's drain reason.
fn headline(findings: &[Finding]) -> String {
    const LONGEST: usize = 160;
    let mut problems = findings.iter().filter(|finding| finding.is_problem());
    let Some(Finding { rule, subject, message, .. }) = problems.next() else {
        let passed = text::count(rules_with(findings, Status::OK), "check");
        return match text::short_list(findings::unchecked_rules(findings), 3) {
            unchecked if unchecked.is_empty() => format!("{passed} passed"),
            unchecked => format!("{passed} passed; not checked: {unchecked}"),
        };
    };
    let cut = if message.chars().count() > LONGEST { "..." } else { "" };
    let worst = format!("{rule} on {subject}: {message:.LONGEST$}{cut}");
    match problems.count() {
        0 => worst,
        more => format!("{worst} (+{more} more)"),
    }
}

fn rules_with(findings: &[Finding], status: Status) -> usize {
    findings
        .chunk_by(|a, b| (a.rule, a.status) == (b.rule, b.status))
        .filter(|group| group[0].status == status)
        .count()
}

impl Report for Diagnosis<'_> {
    fn write(&self, document: &mut Document) {
        document.verdict(Tone::of(self.status), &self.summary, "");
        findings::write_unchecked(document, self.findings);
        let is_shown = |finding: &&Finding| self.verbose || finding.is_problem() || finding.is_note;
        findings::write(document, self.findings.iter().filter(is_shown));
        self.write_footer(document, self.verbose);
    }

    /// Whoever reads a ticket cannot run another command, so the page has the ports and every rule.
    fn write_page(&self, document: &mut Document) {
        let (problems, others): (Vec<_>, Vec<_>) =
            self.findings.iter().partition(|finding| finding.is_problem() || finding.is_note);
        document.verdict(Tone::of(self.status), &self.summary, "");
        findings::write_unchecked(document, self.findings);
        findings::write(document, problems);
        if !self.host.devices.is_empty() {
            document.section("Ports", |section| Devices::new(self.host).write(section));
        }
        document.section("Other rules", |section| findings::write(section, others));
        self.write_footer(document, true);
    }
}

/// `ibv doctor --env`. A variable that is to be unset is null.
#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Settings {
    pub environment: BTreeMap<&'static str, Option<String>>,
    /// What the settings leave out, and why.
    pub notes: Vec<String>,
}
