//! The one rule engine: it runs a table of rules, and turns their outcomes into findings.

use super::outcome::{Outcome, Outcomes, skipped};
use crate::model::{Finding, Status, Subject};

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
    /// The command that shows every rule.
    pub listed_by: &'static str,
}

impl<Check> Rules<Check> {
    /// Each rule's findings, in the order of the table. A rule always has at least one.
    pub fn run(&self, ignored: &[String], check: impl Fn(&Check) -> Outcomes) -> Vec<Finding> {
        let mut findings = Vec::new();
        for rule in self.table {
            let is_ignored = ignored.iter().any(|pattern| covers(pattern, rule.name));
            let mut outcomes = if is_ignored { Vec::new() } else { check(&rule.check) };
            if outcomes.is_empty() {
                let reason = if is_ignored {
                    "it is ignored, as asked"
                } else {
                    "there is nothing here that it applies to"
                };
                outcomes.push((self.whole.clone(), skipped(reason)));
            }
            findings.extend(rule.findings(outcomes));
        }
        findings
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<Check> {
        self.table.iter().map(|rule| rule.name)
    }

    /// Refuses a name to ignore that is no rule's, since the rule that was meant would still fire.
    pub fn check_name(&self, pattern: &str) -> Result<String, String> {
        if self.names().any(|rule| covers(pattern.trim(), rule)) {
            Ok(pattern.trim().to_owned())
        } else {
            Err(format!("no rule is called '{pattern}'; {} lists them", self.listed_by))
        }
    }
}

/// A pattern is a rule's name, or the part before its dot.
fn covers(pattern: &str, rule: &str) -> bool {
    pattern.eq_ignore_ascii_case(rule)
        || rule.split('.').next().is_some_and(|group| pattern.eq_ignore_ascii_case(group))
}

impl<Check> Rule<Check> {
    fn findings(&self, outcomes: Outcomes) -> Vec<Finding> {
        let has_problem = outcomes.iter().any(|(_, outcome)| outcome.is_problem());
        let finding = |status, subject, message| Finding {
            rule: self.name,
            status,
            subject,
            message,
            fix: None,
            is_note: false,
            is_unchecked: false,
            is_suspicion: false,
        };
        let mut findings = Vec::new();
        // Subjects that passed or were skipped for one reason share a finding.
        let mut shared: Vec<((Status, bool, String), Vec<Subject>)> = Vec::new();
        for (subject, outcome) in outcomes {
            let key = match outcome {
                Outcome::Problem { status, evidence, fix, is_suspicion } => {
                    findings.push(Finding {
                        fix: Some(fix),
                        is_suspicion,
                        ..finding(status, subject, evidence)
                    });
                    continue;
                }
                Outcome::Note(note) => {
                    findings.push(Finding { is_note: true, ..finding(Status::OK, subject, note) });
                    continue;
                }
                Outcome::Passed(_) if has_problem => continue,
                Outcome::Passed(remark) => {
                    (Status::OK, false, remark.unwrap_or(self.when_passed.into()))
                }
                Outcome::Skipped(reason) => (Status::SKIPPED, false, reason),
                Outcome::Unchecked(reason) => (Status::SKIPPED, true, reason),
            };
            match shared.iter_mut().find(|(known, _)| *known == key) {
                Some((_, subjects)) if subjects.last() == Some(&subject) => {}
                Some((_, subjects)) => subjects.push(subject),
                None => shared.push((key, vec![subject])),
            }
        }
        for ((status, is_unchecked, message), subjects) in shared {
            let subject = Subject::Several(subjects);
            findings.push(Finding { is_unchecked, ..finding(status, subject, message) });
        }
        findings
    }
}
