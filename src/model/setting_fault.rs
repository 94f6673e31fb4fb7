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

codes! {
    SettingFaultKind(u8) {
        UNREADABLE = 0, UTF_16 = 1, BYTE_ORDER_MARK = 2, NOT_NAME_AND_VALUE = 3, REPEATED = 4,
        CARRIAGE_RETURN = 5, QUOTED = 6,
    }
}
