//! A list of findings, as `doctor` and `fabric` show it.

use super::document::{Advice, FindingGroup};
use super::{Block, Document};
use crate::model::{Finding, text};

pub fn unchecked_rules(findings: &[Finding]) -> Vec<&str> {
    let mut rules: Vec<_> =
        findings.iter().filter(|it| it.is_unchecked).map(|it| it.rule).collect();
    rules.dedup();
    rules
}

/// The rules that could not look, by their reason. They belong right below the verdict.
pub fn write_unchecked(document: &mut Document, findings: &[Finding]) {
    let mut by_reason: Vec<(&str, Vec<&str>)> = Vec::new();
    for Finding { rule, message, .. } in findings.iter().filter(|finding| finding.is_unchecked) {
        match by_reason.iter_mut().find(|(reason, _)| reason == message) {
            Some((_, rules)) => rules.push(rule),
            None => by_reason.push((message, vec![rule])),
        }
    }
    for (reason, rules) in by_reason {
        document.unchecked(format!("{}: {reason}", text::list(rules)));
    }
}

/// Neighbours of one rule that have one fix stand together, above that fix.
pub fn write<'a>(document: &mut Document, findings: impl IntoIterator<Item = &'a Finding>) {
    let findings: Vec<_> = findings.into_iter().collect();
    let same_group =
        |a: &&Finding, b: &&Finding| a.rule == b.rule && a.status == b.status && a.fix == b.fix;
    // A cable has a row of its own.
    let same_entry =
        |a: &&Finding, b: &&Finding| a.message == b.message && a.subject.fabric_ports().is_empty();
    for group in findings.chunk_by(same_group) {
        let entry = |alike: &[&Finding]| {
            let subjects = alike.iter().map(|finding| finding.subject.to_string());
            (subjects.collect(), alike[0].message.clone())
        };
        document.push(Block::Findings(FindingGroup {
            status: group[0].status,
            rule: group[0].rule,
            entries: group.chunk_by(same_entry).map(entry).collect(),
            fix: group[0].fix.clone().map(|text| Advice { label: "fix", text }),
        }));
    }
}
