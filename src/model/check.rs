//! The result of one of the self-test's checks.

use schemars::JsonSchema;
use serde::Serialize;

codes! {
    Verdict(u8) { PASS = 0, FAIL = 1, UNSUPPORTED = 2 }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CheckResult {
    pub name: &'static str,
    pub status: Verdict,
    /// What was seen; for a failure, the verb and its error.
    pub detail: String,
    pub duration_ms: u64,
}
