//! A judgement of one thing, with its evidence and its fix.

use schemars::JsonSchema;
use serde::Serialize;

codes! {
    /// In rising order of concern.
    Status(u8) { SKIPPED = 0, OK = 1, WARNING = 2, CRITICAL = 3 }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Finding {
    /// Stable, for scripts to match or ignore.
    pub rule: &'static str,
    pub status: Status,
    pub subject: String,
    pub message: String,
    pub fix: Option<String>,
}

impl Finding {
    pub fn is_problem(&self) -> bool {
        self.status >= Status::WARNING
    }
}
