//! What a rule concludes about one subject.

use crate::model::{Status, Subject};

pub enum Outcome {
    /// With a remark, if there is more to say than the rule's own words.
    Passed(Option<String>),
    /// With the reason that the rule does not apply, or was not asked for.
    Skipped(String),
    /// The rule applies, and its facts could not be had. This has the reason.
    Unchecked(String),
    /// No problem, and still worth a look.
    Note(String),
    Problem {
        status: Status,
        evidence: String,
        fix: String,
        is_suspicion: bool,
    },
}

/// Each subject that a rule looked at, with its outcome. A rule that does not apply has none.
pub type Outcomes = Vec<(Subject, Outcome)>;

pub const PASSED: Outcome = Outcome::Passed(None);

impl Outcome {
    pub fn is_problem(&self) -> bool {
        matches!(self, Self::Problem { .. })
    }

    /// For a problem that has turned out to cost little.
    pub fn into_note(self) -> Self {
        if let Self::Problem { evidence, .. } = self { Self::Note(evidence) } else { self }
    }
}

pub fn remark(remark: impl ToString) -> Outcome {
    Outcome::Passed(Some(remark.to_string()))
}

pub fn skipped(reason: impl ToString) -> Outcome {
    Outcome::Skipped(reason.to_string())
}

pub fn unchecked(reason: impl ToString) -> Outcome {
    Outcome::Unchecked(reason.to_string())
}

pub fn unknown(what: &str) -> Outcome {
    unchecked(format!("could not learn {what}"))
}

pub fn problem(status: Status, evidence: impl ToString, fix: impl ToString) -> Outcome {
    Outcome::Problem {
        status,
        evidence: evidence.to_string(),
        fix: fix.to_string(),
        is_suspicion: false,
    }
}

pub fn warning(evidence: impl ToString, fix: impl ToString) -> Outcome {
    problem(Status::Warning, evidence, fix)
}

/// A warning that rests only on what may be by design, or long past.
pub fn suspicion(evidence: impl ToString, fix: impl ToString) -> Outcome {
    let (evidence, fix) = (evidence.to_string(), fix.to_string());
    Outcome::Problem { status: Status::Warning, evidence, fix, is_suspicion: true }
}

pub fn critical(evidence: impl ToString, fix: impl ToString) -> Outcome {
    problem(Status::Critical, evidence, fix)
}

/// For a rule about the whole host.
pub fn of_host(outcome: Outcome) -> Outcomes {
    vec![(Subject::Host, outcome)]
}
