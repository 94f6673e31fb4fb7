//! What is wrong with a file of NCCL's settings.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct SettingFault {
    pub file: String,
    /// Null for the file as a whole.
    pub line: Option<usize>,
    pub kind: SettingFaultKind,
    /// The variable that was meant, or why the file cannot be read.
    pub detail: String,
}

closed_set! {
    SettingFaultKind {
        Unreadable, #[serde(rename = "utf_16")] Utf16, ByteOrderMark, NotNameAndValue, Repeated,
        CarriageReturn, Quoted,
    }
}
