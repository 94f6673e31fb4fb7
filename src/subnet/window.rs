//! How many subnet management packets may be in flight.
//!
//! They travel on VL15, which has no flow control: a port drops what its buffer cannot take, and
//! that may be the subnet manager's own packet.

/// This is ibdiagnet's default. OpenSM's is 4, and ibnetdiscover's 2.
const DEFAULT_LIMIT: usize = 8;

/// With one alone, a silent node would hold up the whole sweep.
const MIN_SIZE: usize = 2;

const ANSWERS_TO_GROW: usize = 16;

pub struct SmpWindow {
    limit: usize,
    size: usize,
    answers: usize,
}

impl Default for SmpWindow {
    fn default() -> Self {
        Self::of(DEFAULT_LIMIT)
    }
}

impl SmpWindow {
    pub fn of(limit: usize) -> Self {
        Self { limit, size: limit, answers: 0 }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn note_loss(&mut self) {
        self.size = (self.size / 2).max(MIN_SIZE).min(self.limit);
        self.answers = 0;
    }

    pub fn note_answer(&mut self) {
        self.answers += 1;
        if self.answers.is_multiple_of(ANSWERS_TO_GROW) {
            self.size = (self.size + 1).min(self.limit);
        }
    }
}
