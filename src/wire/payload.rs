//! The bytes of test messages, made so that a wrong or stale byte anywhere shows.

use zerocopy::big_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// Fills a message with its sequence number, and then with bytes that depend on it.
pub fn fill(message: &mut [u8], sequence: u64) {
    let mut word = sequence;
    for chunk in message.chunks_mut(8) {
        chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
        word = (word ^ word >> 29)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .wrapping_add(0x632b_e59b_d9b4_e019);
    }
}

/// As [`fill`], with the zero at the start of each page that a stock server's `-c` looks for.
pub fn fill_for_stock(message: &mut [u8], sequence: u64) {
    fill(message, sequence << 8);
    message.iter_mut().step_by(4096).for_each(|byte| *byte = 0);
}

/// As [`fill`], but letters that end in a NUL: `rping` sends back only that far.
pub fn fill_text(message: &mut [u8], sequence: u64) {
    fill(message, sequence);
    message.iter_mut().for_each(|byte| *byte = b'a' + *byte % 26);
    message.last_mut().into_iter().for_each(|byte| *byte = 0);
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
    pub const SMALLEST: u32 = size_of::<Header>() as u32;

    /// A message shorter than [`Self::SMALLEST`] gets no header.
    pub fn write(self, message: &mut [u8]) {
        fill(message, self.sender ^ u64::from(self.sequence));
        let (sender, sequence, total) =
            (self.sender.into(), self.sequence.into(), self.total.into());
        let header = Header { magic: MAGIC, checksum: 0.into(), sender, sequence, total };
        if header.write_to_prefix(message).is_ok() {
            let checksum = crc32fast::hash(&message[8..]);
            message[4..8].copy_from_slice(&checksum.to_be_bytes());
        }
    }

    pub fn read(message: &[u8]) -> Heard {
        let Ok((header, _)) = Header::ref_from_prefix(message) else { return Heard::Foreign };
        let (sender, sequence, total) =
            (header.sender.get(), header.sequence.get(), header.total.get());
        let summed = header.checksum == crc32fast::hash(&message[8..]);
        match (header.magic == MAGIC, summed) {
            (true, true) if sequence < total => Heard::Intact(Self { sender, sequence, total }),
            (false, false) => Heard::Foreign,
            _ => Heard::Corrupt { sender },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn any_changed_bit_is_corruption(size in 24..300usize, at: prop::sample::Index, bit in 0..8u8) {
            let (sent, mut message) = (Numbered { sender: 7, sequence: 3, total: 10 }, vec![0; size]);
            sent.write(&mut message);
            prop_assert_eq!(Numbered::read(&message), Heard::Intact(sent));
            message[at.index(size)] ^= 1 << bit;
            let heard = Numbered::read(&message);
            prop_assert!(matches!(heard, Heard::Corrupt { .. }), "{:?}", heard);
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
