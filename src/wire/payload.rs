//! The bytes of test messages, made so that a wrong or stale byte anywhere shows.

use std::ops::Range;

use zerocopy::big_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
/// Its product with `MULTIPLIER` wraps to 1.
const INVERSE_MULTIPLIER: u64 = 0xf1de_83e1_9937_733d;
const INCREMENT: u64 = 0x632b_e59b_d9b4_e019;

fn next_word(word: u64) -> u64 {
    (word ^ word >> 29).wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT)
}

fn previous_word(word: u64) -> u64 {
    let mixed = word.wrapping_sub(INCREMENT).wrapping_mul(INVERSE_MULTIPLIER);
    mixed ^ mixed >> 29 ^ mixed >> 58
}

/// Fills a message with its sequence number, and then with words that depend on it.
pub fn fill(message: &mut [u8], sequence: u64) {
    let mut word = sequence;
    for chunk in message.chunks_mut(Pattern::WORD) {
        chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
        word = next_word(word);
    }
}

/// The form of a pingpong message, which depends on who sends it back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    Native,
    /// With the zero at the start of each page that a stock server's `-c` looks for.
    Stock,
    /// Letters that end in a NUL: `rping` sends back only that far.
    Text,
}

impl Pattern {
    pub const WORD: usize = 8;

    /// The most messages that one buffer is taken to hold parts of.
    const MAX_PARTS: usize = 8;

    pub fn fill(self, message: &mut [u8], sequence: u64) {
        match self {
            Self::Native => fill(message, sequence),
            Self::Stock => {
                fill(message, sequence << 8);
                for page in message.chunks_mut(4096) {
                    page[0] = 0;
                }
            }
            Self::Text => {
                fill(message, sequence);
                for byte in message.iter_mut() {
                    *byte = b'a' + *byte % 26;
                }
                if let Some(last) = message.last_mut() {
                    *last = 0;
                }
            }
        }
    }

    /// The sequence number that the word at `index` was made from. Only the first may be short.
    pub fn sequence_in(self, message: &[u8], index: usize) -> Option<u64> {
        let chunk = message.chunks(Self::WORD).nth(index)?;
        if index > 0 && chunk.len() < Self::WORD {
            return None;
        }
        let mut bytes = [0; Self::WORD];
        bytes[..chunk.len()].copy_from_slice(chunk);
        let first_word = (0..index).fold(u64::from_le_bytes(bytes), |word, _| previous_word(word));
        match self {
            Self::Native => Some(first_word),
            Self::Stock => (first_word & 0xff == 0).then_some(first_word >> 8),
            Self::Text => None,
        }
    }

    /// Whether each byte is that of one of the messages `sent`, as when one overwrites another.
    pub fn is_blend(self, message: &[u8], sent: &Range<u64>) -> bool {
        let mut is_explained = vec![false; message.len()];
        let mut part = vec![0; message.len()];
        for _ in 0..Self::MAX_PARTS {
            let Some(offset) = is_explained.iter().position(|is| !is) else { return true };
            // The first word is a bare number, which damage can turn into another message's.
            let word = (offset / Self::WORD).max(1);
            let mut found = [word, word + 1].into_iter().flat_map(|i| self.sequence_in(message, i));
            let Some(sequence) = found.find(|sequence| sent.contains(sequence)) else { break };
            self.fill(&mut part, sequence);
            for (index, is_explained) in is_explained.iter_mut().enumerate() {
                *is_explained |= message[index] == part[index];
            }
        }
        false
    }
}

/// The start of a multicast message. The total lets a receiver see a loss at the tail.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Header {
    magic: [u8; 4],
    /// CRC-32 of all that follows it.
    checksum: U32,
    sender: U64,
    sequence: U32,
    total: U32,
}

const MAGIC: [u8; 4] = *b"ibv1";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Numbered {
    pub sender: u64,
    pub sequence: u32,
    pub total: u32,
}

#[derive(Debug, PartialEq)]
pub enum Heard {
    Intact(Numbered),
    /// The sender is as the damaged message has it.
    Corrupt {
        sender: u64,
    },
    Foreign,
}

impl Numbered {
    pub const MIN_SIZE: u32 = size_of::<Header>() as u32;

    /// A message shorter than [`Self::MIN_SIZE`] gets no header.
    pub fn write(self, message: &mut [u8]) {
        fill(message, self.sender ^ u64::from(self.sequence));
        let header = Header {
            magic: MAGIC,
            checksum: 0.into(),
            sender: self.sender.into(),
            sequence: self.sequence.into(),
            total: self.total.into(),
        };
        if header.write_to_prefix(message).is_ok() {
            let checksum = crc32fast::hash(&message[8..]);
            message[4..8].copy_from_slice(&checksum.to_be_bytes());
        }
    }

    pub fn read(message: &[u8]) -> Heard {
        let Ok((header, _)) = Header::ref_from_prefix(message) else { return Heard::Foreign };
        let numbered = Self {
            sender: header.sender.get(),
            sequence: header.sequence.get(),
            total: header.total.get(),
        };
        let has_magic = header.magic == MAGIC;
        let has_checksum = header.checksum == crc32fast::hash(&message[8..]);
        if has_magic && has_checksum && numbered.sequence < numbered.total {
            Heard::Intact(numbered)
        } else if has_magic || has_checksum {
            Heard::Corrupt { sender: numbered.sender }
        } else {
            Heard::Foreign
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn the_bytes_are_those_of_the_first_release() {
        let released = include_bytes!("../../tests/samples/release-1/mcast-payload.bin");
        let numbered = Numbered { sender: 0x81e3_8aa3_c30f_8f4c, sequence: 1, total: 3 };
        assert_eq!(Numbered::read(released), Heard::Intact(numbered));
        let mut ours = [0; 100];
        numbered.write(&mut ours);
        assert_eq!(&ours, released);
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn any_changed_bit_is_corruption(
            size in 24..300usize,
            at: prop::sample::Index,
            bit in 0..8u8,
        ) {
            let sent = Numbered { sender: 7, sequence: 3, total: 10 };
            let mut message = vec![0; size];
            sent.write(&mut message);
            prop_assert_eq!(Numbered::read(&message), Heard::Intact(sent));
            message[at.index(size)] ^= 1 << bit;
            let heard = Numbered::read(&message);
            prop_assert!(matches!(heard, Heard::Corrupt { .. }), "{:?}", heard);
        }

        #[test]
        fn every_word_tells_its_message(sequence: u32, index in 0..32usize) {
            let mut message = [0; 256];
            for pattern in [Pattern::Native, Pattern::Stock] {
                pattern.fill(&mut message, sequence.into());
                prop_assert_eq!(pattern.sequence_in(&message, index), Some(sequence.into()));
            }
        }

        #[test]
        fn no_word_repeats_in_the_next_message(sequence in 0..1_000_000u64) {
            let (mut one, mut next) = ([0; 256], [0; 256]);
            fill(&mut one, sequence);
            fill(&mut next, sequence + 1);
            prop_assert!(one.chunks(8).zip(next.chunks(8)).all(|(a, b)| a != b));
        }
    }
}
