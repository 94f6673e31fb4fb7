//! How a piece of a report stands out.

use crate::model::Status;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Bad,
    Strong,
    Faint,
}

impl Tone {
    pub fn of(status: Status) -> Self {
        match status {
            Status::Critical => Self::Bad,
            Status::Warning => Self::Warning,
            Status::Ok => Self::Good,
            _ => Self::Faint,
        }
    }
}
