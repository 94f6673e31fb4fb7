//! A log of any size, searched for the lines that may tell of an RDMA error or of any failure.

use std::io::{self, Read};
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::{memchr_iter, memchr2, memrchr2};

use super::input::invalid;
use crate::wire::log::{SIGNS, alarms};

const CHUNK_BYTES: usize = 256 << 10;

/// Of a longer line, this much on each side of the error's words is read.
pub const MAX_AROUND: usize = 4 << 10;

/// The starts of gzip, zstd, xz, bzip2, lz4 and zip.
const COMPRESSED: &[&[u8]] = &[
    b"\x1f\x8b",
    b"\x28\xb5\x2f\xfd",
    b"\xfd7zXZ",
    b"BZh91AY",
    b"\x04\x22\x4d\x18",
    b"PK\x03\x04",
];

/// Why a line was picked out. One line may come twice, once for each reason.
#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    OfRdma,
    OfAnyFailure,
}

pub struct Searcher {
    of_rdma: AhoCorasick,
    of_any_failure: AhoCorasick,
}

impl Searcher {
    pub fn new() -> io::Result<Self> {
        let build = |words| {
            let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words);
            built.map_err(|error| invalid(error.to_string()))
        };
        Ok(Self { of_rdma: build(SIGNS)?, of_any_failure: build(alarms::ALARMING_WORDS)? })
    }

    /// Gives `take` each such line with its number, and returns the number of lines. A carriage
    /// return ends a line too, since a progress bar writes no other end.
    pub fn search(
        &self,
        mut log: impl Read,
        mut take: impl FnMut(Sign, u64, &str),
    ) -> io::Result<u64> {
        let mut buffer = vec![0; CHUNK_BYTES];
        let (mut filled, mut lines, mut is_new) = (0, 0, true);
        let mut ends_in_a_line = false;
        loop {
            let count = match log.read(&mut buffer[filled..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read?,
            };
            filled += count;
            if is_new && (filled >= 8 || count == 0) {
                check_start(&buffer[..filled])?;
                is_new = false;
            }
            let unsearched = &buffer[..filled];
            let whole = match memrchr2(b'\n', b'\r', unsearched) {
                _ if count == 0 => filled,
                _ if is_new => 0,
                Some(end) if filled - end <= CHUNK_BYTES / 2 => end + 1,
                _ if filled == CHUNK_BYTES => self.cut_of_long_line(unsearched),
                _ => 0,
            };
            for sign in [Sign::OfRdma, Sign::OfAnyFailure] {
                self.search_chunk(sign, &unsearched[..whole], lines, &mut take);
            }
            lines += line_ends(&unsearched[..whole]);
            ends_in_a_line =
                unsearched[..whole].last().map_or(ends_in_a_line, |&last| last != b'\n');
            if count == 0 {
                return Ok(lines + u64::from(ends_in_a_line));
            }
            buffer.copy_within(whole..filled, 0);
            filled -= whole;
        }
    }

    /// A place near the end at which no error's words are cut in two.
    fn cut_of_long_line(&self, chunk: &[u8]) -> usize {
        let tail = chunk.len() - 2 * MAX_AROUND;
        let signs = [Sign::OfRdma, Sign::OfAnyFailure].map(|sign| self.find(sign, &chunk[tail..]));
        let first = signs.into_iter().flatten().map(|found| found.start).min();
        first.map_or(tail + MAX_AROUND, |start| tail + start - MAX_AROUND)
    }

    fn find(&self, sign: Sign, text: &[u8]) -> Option<Range<usize>> {
        match sign {
            Sign::OfRdma => self.of_rdma.find(text).map(|found| found.range()),
            Sign::OfAnyFailure => {
                let mut words = self.of_any_failure.find_iter(text).map(|found| found.range());
                words.find(|word| !alarms::is_harmless(text, word.clone()))
            }
        }
    }

    fn search_chunk(
        &self,
        sign: Sign,
        chunk: &[u8],
        mut lines_before: u64,
        take: &mut impl FnMut(Sign, u64, &str),
    ) {
        let mut rest = chunk;
        while let Some(found) = self.find(sign, rest) {
            let earliest = found.start.saturating_sub(MAX_AROUND);
            let start = memrchr2(b'\n', b'\r', &rest[earliest..found.start]).map_or(0, |at| at + 1)
                + earliest;
            let latest = rest.len().min(found.end + MAX_AROUND);
            let end =
                memchr2(b'\n', b'\r', &rest[found.end..latest]).map_or(latest, |at| found.end + at);
            lines_before += line_ends(&rest[..start]);
            take(sign, lines_before + 1, &String::from_utf8_lossy(&rest[start..end]));
            rest = &rest[end..];
        }
    }
}

fn line_ends(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}

fn check_start(start: &[u8]) -> io::Result<()> {
    if COMPRESSED.iter().any(|magic| start.starts_with(magic)) {
        Err(invalid("it is compressed; unpack it into a pipe, as in zcat FILE | ibv explain -"))
    } else if matches!(start, [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..]) {
        Err(invalid("it is UTF-16 without a byte order mark"))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use proptest::prelude::{prop, prop_assert_eq, proptest};

    use super::{CHUNK_BYTES, MAX_AROUND, Searcher, Sign};

    const ERROR: &str = "Got completion with error 12";

    fn found(log: impl Read) -> (Vec<(u64, bool)>, u64) {
        let mut lines = Vec::new();
        let take = |sign, number, line: &str| {
            assert!(line.len() < 2 * MAX_AROUND + 100);
            lines.extend((sign == Sign::OfRdma).then(|| (number, line.contains(ERROR))));
        };
        let count = Searcher::new().unwrap().search(log, take).unwrap();
        (lines, count)
    }

    #[test]
    fn an_error_in_an_endless_line_is_found_once_wherever_it_is() {
        let edges = [CHUNK_BYTES - 2 * MAX_AROUND, CHUNK_BYTES - MAX_AROUND, CHUNK_BYTES];
        for before in edges.into_iter().flat_map(|edge| (edge - 30..edge + 3).step_by(4)) {
            let log = format!("{}{ERROR}{}", "x".repeat(before), "y".repeat(CHUNK_BYTES));
            assert_eq!(found(log.as_bytes()), (vec![(1, true)], 1), "{before}");
        }
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn lines_keep_their_numbers_however_the_log_arrives(
            lines in prop::collection::vec(prop::option::of("[a-z\r]{0,9}"), 1..20),
            cut in 0..200usize,
        ) {
            let texts = lines.iter().map(|it| it.as_deref().unwrap_or(ERROR));
            let log: String = texts.flat_map(|text| [text, "\n"]).collect();
            let (first, second) = log.as_bytes().split_at(cut.min(log.len()));
            let errors = (1..).zip(&lines).filter(|(_, line)| line.is_none());
            let expected = errors.map(|(number, _)| (number, true)).collect();
            prop_assert_eq!(found(first.chain(second)), (expected, lines.len() as u64));
        }
    }
}
