//! The subnet managers.

use serde::{Deserialize, Serialize};

use crate::model::{Guid, Lid};

/// What is known of the master subnet manager.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Manager {
    Answers(Lid),
    /// This port says that it has one, and answers for itself; the manager does not.
    Silent(Lid),
    /// Every port was asked, and none has a master.
    Absent,
    #[default]
    Unknown,
}

closed_set! {
    /// The same without the LID, as JSON has it.
    ManagerState { Answers, Silent, Absent, Unknown }
}

impl Manager {
    pub fn state(self) -> ManagerState {
        match self {
            Self::Answers(_) => ManagerState::Answers,
            Self::Silent(_) => ManagerState::Silent,
            Self::Absent => ManagerState::Absent,
            Self::Unknown => ManagerState::Unknown,
        }
    }

    pub fn lid(self) -> Option<Lid> {
        match self {
            Self::Answers(lid) | Self::Silent(lid) => Some(lid),
            Self::Absent | Self::Unknown => None,
        }
    }
}

codes! {
    /// A manager's own state, as SMInfo has it.
    SmState(u8) { NOT_ACTIVE = 0, DISCOVERING = 1, STANDBY = 2, MASTER = 3 }
}

/// A port which says that it has a subnet manager. All but its LID is null unless that answers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct ManagerPort {
    pub lid: Lid,
    /// The port's.
    pub guid: Option<Guid>,
    pub state: Option<SmState>,
    pub priority: Option<u8>,
    #[serde(skip)]
    pub route: Vec<u8>,
}
