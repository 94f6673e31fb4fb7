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
            Status::CRITICAL => Self::Bad,
            Status::WARNING => Self::Warning,
            Status::OK => Self::Good,
            _ => Self::Faint,
        }
    }
}
