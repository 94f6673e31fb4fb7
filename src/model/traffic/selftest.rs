//! The results of the self-test's checks.

use serde::Serialize;

use crate::model::Failure;

closed_set! {
    CheckStatus { Pass, Fail, Unsupported }
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct CheckResult {
    pub name: &'static str,
    pub status: CheckStatus,
    /// What was seen; for a failure, the verb and its error.
    pub detail: String,
    pub duration_ms: u64,
}

#[derive(Clone, Debug)]
pub struct SelftestResult {
    /// Those that ran to their end.
    pub checks: Vec<CheckResult>,
    /// What kept the rest from running.
    pub error: Option<Failure>,
}
