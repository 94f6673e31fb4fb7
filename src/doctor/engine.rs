//! The one rule engine: it runs a table of rules, and turns their outcomes into findings.

use super::outcome::{Outcome, Outcomes};
use crate::model::{Finding, Status, Subject, grouped};

/// `Check` is a function of whatever facts the table's rules share.
pub struct Rule<Check> {
    /// Stable: scripts match and ignore it.
    pub name: &'static str,
    pub check: Check,
    /// What is true of a subject that passes.
    pub when_passed: &'static str,
}

pub const fn rule<Check>(
    name: &'static str,
    check: Check,
    when_passed: &'static str,
) -> Rule<Check> {
    Rule { name, check, when_passed }
}

pub struct Rules<Check: 'static> {
    pub table: &'static [Rule<Check>],
    /// What a rule is about when it has no subject of its own.
    pub whole: Subject,
}

impl<Check> Rules<Check> {
    /// The problems, then the notes, then the rest; each in the order of the table. A rule always
    /// has at least one finding.
    pub fn run(
        &self,
        ignored: &[String],
        check: impl Fn(&Rule<Check>) -> Outcomes,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for rule in self.table {
            let skip = |reason: &str| {
                Finding::new(rule.name, Status::Skipped, self.whole.clone(), reason.into())
            };
            if is_ignored(rule.name, ignored) {
                findings.push(Finding { is_ignored: true, ..skip("it is ignored, as asked") });
                continue;
            }
            let outcomes = check(rule);
            if outcomes.is_empty() {
                findings.push(skip("there is nothing here that it applies to"));
            }
            findings.extend(rule.findings(outcomes));
        }
        findings.sort_by_key(|finding| (!finding.is_problem(), !finding.is_note));
        findings
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.table.iter().map(|rule| rule.name).collect()
    }
}

/// A pattern is a rule's name, or the part before its dot.
pub fn covers(pattern: &str, rule: &str) -> bool {
    pattern.eq_ignore_ascii_case(rule)
        || rule.split('.').next().is_some_and(|group| pattern.eq_ignore_ascii_case(group))
}

pub fn is_ignored(rule: &str, patterns: &[String]) -> bool {
    patterns.iter().any(|pattern| covers(pattern, rule))
}

impl<Check> Rule<Check> {
    fn findings(&self, outcomes: Outcomes) -> Vec<Finding> {
        let has_problem = outcomes.iter().any(|(_, outcome)| outcome.is_problem());
        let finding = |status, subject, message| Finding::new(self.name, status, subject, message);
        let mut findings = Vec::new();
        let mut others = Vec::new();
        for (subject, outcome) in outcomes {
            match outcome {
                Outcome::Problem { status, evidence, fix, is_suspicion } => {
                    let problem = finding(status, subject, evidence);
                    findings.push(Finding { fix: Some(fix), is_suspicion, ..problem });
                }
                Outcome::Note(note) => {
                    findings.push(Finding { is_note: true, ..finding(Status::Ok, subject, note) });
                }
                Outcome::Passed(_) if has_problem => {}
                Outcome::Passed(remark) => {
                    let words = remark.unwrap_or(self.when_passed.into());
                    others.push(((Status::Ok, false, words), subject));
                }
                Outcome::Skipped(why) => others.push(((Status::Skipped, false, why), subject)),
                Outcome::Unchecked(why) => others.push(((Status::Skipped, true, why), subject)),
            }
        }
        // Subjects that passed or were skipped for one reason share a finding.
        for ((status, is_unchecked, message), mut subjects) in grouped(others) {
            subjects.dedup();
            let subject = Subject::Several(subjects);
            findings.push(Finding { is_unchecked, ..finding(status, subject, message) });
        }
        findings
    }
}
