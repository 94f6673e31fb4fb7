//! A judgement of one thing, with its evidence and its fix.

use serde::Serialize;

use super::Subject;

closed_set! {
    /// In rising order of concern.
    Status { Skipped, Ok, Warning, Critical }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Finding {
    /// Stable, for scripts to match or ignore.
    pub rule: &'static str,
    pub status: Status,
    pub subject: Subject,
    pub message: String,
    pub fix: Option<String>,
    /// Whether it is no problem, and still worth showing beside the problems.
    #[serde(skip)]
    pub is_note: bool,
    /// Whether it was skipped though it applies, because its facts could not be had.
    #[serde(rename = "unchecked")]
    pub is_unchecked: bool,
    /// Whether it was skipped because the user asked for that.
    #[serde(rename = "ignored")]
    pub is_ignored: bool,
    /// Whether it is a warning that rests only on what may be by design, or long past.
    #[serde(skip)]
    pub is_suspicion: bool,
}

impl Finding {
    pub fn new(rule: &'static str, status: Status, subject: Subject, message: String) -> Self {
        Self {
            rule,
            status,
            subject,
            message,
            fix: None,
            is_note: false,
            is_unchecked: false,
            is_ignored: false,
            is_suspicion: false,
        }
    }

    /// Whether a report shows it without being asked for every rule.
    pub fn is_notable(&self) -> bool {
        self.is_problem() || self.is_note
    }

    pub fn is_problem(&self) -> bool {
        self.status >= Status::Warning
    }
}
