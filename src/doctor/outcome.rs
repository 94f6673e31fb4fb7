//! What a rule concludes about one subject.

use crate::model::{Status, Subject};

pub enum Outcome {
    /// With a remark, if there is more to say than the rule's own words.
    Passed(Option<String>),
    /// With the reason that it could not be judged.
    Skipped(String),
    /// No problem, and still worth a look.
    Note(String),
    Problem {
        status: Status,
        evidence: String,
        fix: String,
    },
}

/// Each subject that a rule looked at, with its outcome. A rule that does not apply has none.
pub type Outcomes = Vec<(Subject, Outcome)>;

pub const PASSED: Outcome = Outcome::Passed(None);

impl Outcome {
    pub fn is_problem(&self) -> bool {
        matches!(self, Self::Problem { .. })
    }
}

pub fn remark(remark: impl ToString) -> Outcome {
    Outcome::Passed(Some(remark.to_string()))
}

pub fn skipped(reason: impl ToString) -> Outcome {
    Outcome::Skipped(reason.to_string())
}

pub fn unknown(what: &str) -> Outcome {
    skipped(format!("not checked: could not learn {what}"))
}

pub fn problem(status: Status, evidence: impl ToString, fix: impl ToString) -> Outcome {
    Outcome::Problem { status, evidence: evidence.to_string(), fix: fix.to_string() }
}

pub fn warning(evidence: impl ToString, fix: impl ToString) -> Outcome {
    problem(Status::WARNING, evidence, fix)
}

pub fn critical(evidence: impl ToString, fix: impl ToString) -> Outcome {
    problem(Status::CRITICAL, evidence, fix)
}

/// For a rule about the whole host.
pub fn of_host(outcome: Outcome) -> Outcomes {
    vec![(Subject::Host, outcome)]
}
