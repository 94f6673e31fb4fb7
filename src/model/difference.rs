//! Where a host departs from another, or from the majority.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Difference {
    pub host: String,
    /// `host`, a device, or `DEV/PORT`.
    pub subject: String,
    pub field: String,
    pub value: String,
    pub expected: String,
}
