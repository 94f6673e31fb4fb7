//! Picks the lines that may matter out of a log of any size.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;

use memchr::{memchr_iter, memchr2, memmem, memrchr2};

use crate::wire::log::{Lexicon, SIEVES};

const CHUNK_BYTES: usize = 256 << 10;

/// Of a longer line, this much on each side of the error's words is read.
const MAX_AROUND: usize = 4 << 10;

/// What a browser or a chat puts in the place of plain characters.
const RESPELLED: &[(&str, &str)] = &[
    ("\u{a0}", " "),
    ("\u{200b}", ""),
    ("\u{2018}", "'"),
    ("\u{2019}", "'"),
    ("\u{201c}", "\""),
    ("\u{201d}", "\""),
    ("\u{feff}", ""),
];

pub trait LineReader {
    /// Whether the next line matters, even if it has no word of note.
    fn wants_next(&self) -> bool;

    fn take(&mut self, number: u64, line: &str);

    /// It is told of each stretch of the log, with the number of lines that end in it.
    fn advance(&mut self, lines: u64);
}

/// A carriage return ends a line too, since a progress bar writes no other end. What was read
/// before an error has been passed on.
pub fn search(
    lexicon: &Lexicon,
    mut log: impl Read,
    reader: &mut impl LineReader,
) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK_BYTES];
    let (mut filled, mut lines, mut ends_in_a_line) = (0, 0, false);
    loop {
        let read = match log.read(&mut buffer[filled..]) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read,
        };
        let count = *read.as_ref().unwrap_or(&0);
        filled += count;
        let unsearched = &buffer[..filled];
        let whole = match memrchr2(b'\n', b'\r', unsearched) {
            _ if count == 0 => filled,
            Some(end) if filled - end <= CHUNK_BYTES / 2 => end + 1,
            _ if filled == CHUNK_BYTES => cut_of_long_line(lexicon, unsearched),
            _ => 0,
        };
        let chunk = &unsearched[..whole];
        let line_ends = search_chunk(lexicon, &plainly_spelled(chunk), lines, reader);
        lines += line_ends;
        ends_in_a_line = chunk.last().map_or(ends_in_a_line, |&last| last != b'\n');
        reader.advance(line_ends + u64::from(count == 0 && ends_in_a_line));
        if count == 0 {
            return read.map(drop);
        }
        buffer.copy_within(whole..filled, 0);
        filled -= whole;
    }
}

fn plainly_spelled(chunk: &[u8]) -> Cow<'_, [u8]> {
    let is_there = |(odd, _): &&(&str, &str)| memmem::find(chunk, odd.as_bytes()).is_some();
    let found: Vec<_> = RESPELLED.iter().filter(|_| !chunk.is_ascii()).filter(is_there).collect();
    if found.is_empty() {
        return chunk.into();
    }
    let text = String::from_utf8_lossy(chunk).into_owned();
    found.into_iter().fold(text, |text, (odd, plain)| text.replace(odd, plain)).into_bytes().into()
}

/// A place near the end at which no error's words are cut in two.
fn cut_of_long_line(lexicon: &Lexicon, chunk: &[u8]) -> usize {
    let tail = chunk.len() - 2 * MAX_AROUND;
    let signs = (0..SIEVES).filter_map(|sieve| lexicon.find(sieve, &chunk[tail..]));
    let first = signs.map(|found| found.start).min();
    first.map_or(tail + MAX_AROUND, |start| tail + start - MAX_AROUND)
}

/// The answer is the number of lines that end in the chunk.
fn search_chunk(
    lexicon: &Lexicon,
    chunk: &[u8],
    lines_before: u64,
    reader: &mut impl LineReader,
) -> u64 {
    let find = |sieve, from: usize| {
        lexicon.find(sieve, &chunk[from..]).map(|found| from + found.start..from + found.end)
    };
    let mut signs: [_; SIEVES] = std::array::from_fn(|sieve| find(sieve, 0));
    let (mut at, mut lines) = (0, 0);
    while at < chunk.len() {
        for (sieve, sign) in signs.iter_mut().enumerate() {
            if sign.as_ref().is_some_and(|sign| sign.start < at) {
                *sign = find(sieve, at);
            }
        }
        let sign = signs.iter().flatten().min_by_key(|sign| sign.start).cloned();
        let end_of_next =
            || memchr2(b'\n', b'\r', &chunk[at..]).map_or(chunk.len(), |end| at + end);
        let (line, next) = match (sign, reader.wants_next().then(end_of_next)) {
            (sign, Some(end)) if sign.as_ref().is_none_or(|sign| sign.start > end) => {
                (at..end.min(at + MAX_AROUND), chunk.len().min(end + 1))
            }
            (Some(sign), _) => {
                let line = line_around(chunk, at, sign);
                (line.clone(), line.end)
            }
            (None, _) => break,
        };
        lines += line_ends(&chunk[at..line.start]);
        reader.take(lines_before + lines + 1, &String::from_utf8_lossy(&chunk[line.clone()]));
        lines += line_ends(&chunk[line.end..next]);
        at = next;
    }
    lines + line_ends(&chunk[at..])
}

fn line_around(chunk: &[u8], from: usize, sign: Range<usize>) -> Range<usize> {
    let earliest = sign.start.saturating_sub(MAX_AROUND).max(from);
    let latest = chunk.len().min(sign.end + MAX_AROUND);
    let start = memrchr2(b'\n', b'\r', &chunk[earliest..sign.start]).map_or(0, |at| at + 1);
    let end = memchr2(b'\n', b'\r', &chunk[sign.end..latest]).map_or(latest, |at| sign.end + at);
    earliest + start..end
}

fn line_ends(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use proptest::prelude::{prop, prop_assert_eq, proptest};

    use super::{CHUNK_BYTES, Lexicon, LineReader, MAX_AROUND, search};

    const ERROR: &str = "Got completion with error 12";

    #[derive(Default)]
    struct Errors {
        wants_all: bool,
        found: Vec<(u64, bool)>,
        lines: u64,
    }

    impl LineReader for Errors {
        fn wants_next(&self) -> bool {
            self.wants_all
        }

        fn take(&mut self, number: u64, line: &str) {
            assert!(line.len() < 2 * MAX_AROUND + 100);
            self.found.extend(line.contains("error").then(|| (number, line.contains(ERROR))));
        }

        fn advance(&mut self, lines: u64) {
            self.lines += lines;
        }
    }

    fn found(log: impl Read, wants_all: bool) -> (Vec<(u64, bool)>, u64) {
        thread_local!(static LEXICON: Lexicon = Lexicon::new().unwrap());
        let mut errors = Errors { wants_all, ..Errors::default() };
        LEXICON.with(|lexicon| search(lexicon, log, &mut errors)).unwrap();
        (errors.found, errors.lines)
    }

    #[test]
    fn an_error_in_an_endless_line_is_found_once_wherever_it_is() {
        let edges = [CHUNK_BYTES - 2 * MAX_AROUND, CHUNK_BYTES - MAX_AROUND, CHUNK_BYTES];
        for before in edges.into_iter().flat_map(|edge| (edge - 30..edge + 3).step_by(4)) {
            let log = format!("{}{ERROR}{}", "x".repeat(before), "y".repeat(CHUNK_BYTES));
            assert_eq!(found(log.as_bytes(), before % 8 < 4), (vec![(1, true)], 1), "{before}");
        }
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn lines_keep_their_numbers_however_the_log_arrives(
            lines in prop::collection::vec(prop::option::of("[a-z\r]{0,9}"), 1..20),
            cut in 0..200usize,
            wants_all: bool,
        ) {
            let texts = lines.iter().map(|it| it.as_deref().unwrap_or(ERROR));
            let log: String = texts.flat_map(|text| [text, "\n"]).collect();
            let (first, second) = log.as_bytes().split_at(cut.min(log.len()));
            let errors = (1..).zip(&lines).filter(|(_, line)| line.is_none());
            let expected = errors.map(|(number, _)| (number, true)).collect();
            prop_assert_eq!(found(first.chain(second), wants_all), (expected, lines.len() as u64));
        }
    }
}
