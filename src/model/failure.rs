//! The one error that reaches the user.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// A stable word for the step that failed.
    pub stage: String,
    /// The operation, its object and the cause.
    pub message: String,
    /// What to do.
    pub hint: String,
}

impl Failure {
    pub fn new(stage: &str, message: impl ToString, hint: impl ToString) -> Self {
        Self { stage: stage.to_owned(), message: message.to_string(), hint: hint.to_string() }
    }
}
