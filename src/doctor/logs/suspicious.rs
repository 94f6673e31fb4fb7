//! The lines that look like a failure: the first few, where it may have begun, and the last few.

use std::collections::VecDeque;

use super::Occurrence;

const KEPT_AT_EACH_END: usize = 5;

/// Each line is kept with its letters, by which the same line from another rank is known.
#[derive(Default)]
pub struct SuspiciousLines(VecDeque<(Vec<u8>, Occurrence)>);

impl SuspiciousLines {
    pub fn add(&mut self, line: &str, occurrence: impl FnOnce() -> Occurrence) {
        let letters: Vec<_> = line.bytes().filter(u8::is_ascii_alphabetic).collect();
        if self.0.iter().any(|(known, _)| *known == letters) {
            return;
        }
        if self.0.len() == 2 * KEPT_AT_EACH_END {
            self.0.remove(KEPT_AT_EACH_END);
        }
        self.0.push_back((letters, occurrence()));
    }

    pub fn lines(&self) -> impl Iterator<Item = &Occurrence> {
        self.0.iter().map(|(_, occurrence)| occurrence)
    }
}
