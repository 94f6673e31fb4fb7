//! From the lines of one file to the messages that the analysis takes.

use std::io::{self, Read};

use super::LogAnalysis;
use crate::files::job_log::{LineReader, search};
use crate::model::log::Symptom;
use crate::wire::log::envelope::Line;
use crate::wire::log::join::{Joiner, Message};
use crate::wire::log::{Lexicon, Reading};

/// A job's first lines tell its hosts. This much of all files together is read line by line, and
/// after that this many lines of each.
const BYTES_READ_WHOLE: usize = 256 << 10;
const LINES_READ_WHOLE: u64 = 4;

pub struct FileReader<'a> {
    analysis: &'a mut LogAnalysis,
    lexicon: &'a Lexicon,
    file: Option<&'a str>,
    joiner: Joiner,
    taken: u64,
}

impl<'a> FileReader<'a> {
    pub fn read(
        analysis: &'a mut LogAnalysis,
        lexicon: &'a Lexicon,
        file: Option<&'a str>,
        log: impl Read,
    ) -> io::Result<()> {
        let mut reader = Self { analysis, lexicon, file, joiner: Joiner::default(), taken: 0 };
        let outcome = search(lexicon, log, &mut reader);
        reader.joiner.close_before(u64::MAX).into_iter().for_each(|message| reader.add(&message));
        outcome
    }

    fn add(&mut self, Message { line, is_within_help }: &Message) {
        let reading = match self.lexicon.read(line) {
            Reading::Suspicious if *is_within_help => Reading::Nothing,
            Reading::Error(error) if *is_within_help && error.symptom == Symptom::Vague => {
                Reading::Nothing
            }
            reading => reading,
        };
        self.analysis.add(self.file, line, reading);
    }
}

impl LineReader for FileReader<'_> {
    fn wants_next(&self) -> bool {
        self.analysis.bytes_read_whole < BYTES_READ_WHOLE
            || self.taken < LINES_READ_WHOLE
            || self.joiner.is_open()
    }

    fn take(&mut self, number: u64, raw: &str) {
        self.taken += 1;
        self.analysis.bytes_read_whole =
            self.analysis.bytes_read_whole.saturating_add(raw.len() + 1);
        self.joiner.close_before(number).into_iter().for_each(|message| self.add(&message));
        for line in Line::unwrap(number, raw) {
            let begins_help = self.lexicon.begins_help(&line);
            self.joiner.add(line, begins_help).into_iter().for_each(|message| self.add(&message));
        }
    }

    fn advance(&mut self, lines: u64) {
        self.analysis.lines += lines;
    }
}
