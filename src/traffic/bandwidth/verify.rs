//! The short pass after a timed run, which sends distinct messages and compares every byte.
//!
//! The timed run repeats one message into a few slots, where each overwrites any damage to the one
//! before. Here the two ends take turns instead, so that nothing lands until the last round has
//! been compared.

use std::time::{Duration, Instant};

use super::Plan;
use super::layout::Layout;
use super::meter::Meter;
use super::pace::Pace;
use super::peer::{Peer, Step};
use super::stream::{self, Burst, Limit, Stream};
use crate::connect::Side;
use crate::model::Result;
use crate::model::traffic::{DataCheck, Measurement, Operation};

const MAX_BYTES: u64 = 64 << 20;
const SHARE_OF_THE_TIMED_RUN: f64 = 0.25;
const MIN_TIME: Duration = Duration::from_millis(50);

/// A round is short, so its receiver must soon hear that it is over.
const RECEIVING_SLICE: Duration = Duration::from_micros(200);

/// An adapter may acknowledge a write before its bytes have reached the memory.
const TIME_TO_LAND: Duration = Duration::from_millis(10);

/// The messages that each queue pair carries in one round.
struct Round {
    number: u64,
    size: usize,
    messages: usize,
}

impl Round {
    /// No two messages of a run have one seed, so a stale one never passes for the one awaited.
    fn message(&self, source: Side, position: usize) -> Vec<u8> {
        const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
        let serial = (self.size as u64) << 36 | self.number << 8 | (position as u64) << 1;
        let seed = (serial | u64::from(source == Side::Client)).wrapping_mul(SCATTER);
        stream::message(self.size, seed.swap_bytes())
    }
}

pub struct Pass<'a, 'b> {
    pub plan: &'a Plan,
    pub side: Side,
    pub layout: Layout,
    pub peer: &'a mut Peer<'b>,
    pub stream: &'a mut dyn Stream,
}

impl Pass<'_, '_> {
    /// What this side compared. It sends no more messages than the timed run did.
    pub fn run(mut self, timed: &Measurement) -> Result<DataCheck> {
        let size = timed.size as usize;
        let share = Duration::try_from_secs_f64(timed.seconds() * SHARE_OF_THE_TIMED_RUN);
        let time = share.unwrap_or_default().max(MIN_TIME);
        let most_messages = timed.messages().min(MAX_BYTES / size as u64);
        // A send lands in whichever receive is next, so several could share a slot.
        let is_send = self.plan.op() == Operation::Send;
        let longest_round = if is_send { 1 } else { self.layout.slots(size).count() };

        let start = Instant::now();
        let mut check = DataCheck::default();
        let mut sent = 0;
        let mut round = Round { number: 0, size, messages: 1 };
        loop {
            self.load(&round)?;
            let wants_more = round.number == 0 || (sent < most_messages && start.elapsed() < time);
            let theirs = self.peer.trade(&Step::Loaded { wants_more }, None)?;
            if !wants_more || !matches!(theirs, Step::Loaded { wants_more: true }) {
                return Ok(check);
            }
            self.deliver(&round)?;
            if self.plan.is_receiver(self.side) {
                check = check.plus(self.compare(&round)?);
            }
            sent += (round.messages * self.plan.qp_count()) as u64;
            round.number += 1;
            // Rounds start small, so that a slow link is not held for long.
            round.messages = (round.messages * 2).min(longest_round);
        }
    }

    fn load(&mut self, round: &Round) -> Result<()> {
        if self.plan.is_receiver(self.side.other()) {
            for (position, slot) in self.layout.slots(round.size).take(round.messages).enumerate() {
                self.stream.load(slot, &round.message(self.side, position))?;
            }
        }
        Ok(())
    }

    fn deliver(&mut self, round: &Round) -> Result<()> {
        let Self { plan, side, peer, stream, .. } = self;
        if plan.is_active(*side) {
            let messages = round.messages as u32;
            let pace = Pace { window: messages, batch: messages };
            let burst = Burst::new(round.size, Limit::Count(messages.into()), pace);
            let burst = Burst { is_distinct: true, ..burst };
            let mut meter = Meter::starting_at(Instant::now());
            stream.transfer(&burst, &mut meter, &mut |_| peer.attend())?;
        }
        let receiver = plan.is_receiver(*side).then_some((&mut **stream, RECEIVING_SLICE));
        peer.trade(&Step::Delivered, receiver).map(drop)
    }

    fn compare(&mut self, round: &Round) -> Result<DataCheck> {
        let sent = |position| round.message(self.side.other(), position);
        let sent: Vec<_> = (0..round.messages).map(sent).collect();
        let mut corrupt = self.count_wrong(&sent, round.size)?;
        if corrupt > 0 {
            std::thread::sleep(TIME_TO_LAND);
            corrupt = self.count_wrong(&sent, round.size)?;
        }
        Ok(DataCheck { checked: (round.messages * self.plan.qp_count()) as u64, corrupt })
    }

    fn count_wrong(&mut self, sent: &[Vec<u8>], size: usize) -> Result<u64> {
        let slots: Vec<_> = self.layout.slots(size).collect();
        let mut area = vec![0; slots.last().map_or(0, |last| last + size)];
        let mut wrong = 0;
        for qp_index in 0..self.plan.qp_count() {
            self.stream.read_landed(qp_index, &mut area)?;
            let holds = |slot: usize, message: &[u8]| area[slot..][..size] == *message;
            let has_landed = |&(message, &own_slot): &(&Vec<u8>, &usize)| match self.plan.op() {
                Operation::Send => slots.iter().any(|&slot| holds(slot, message)),
                _ => holds(own_slot, message),
            };
            wrong += sent.iter().zip(&slots).filter(|it| !has_landed(it)).count() as u64;
        }
        Ok(wrong)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::{Round, Side};

    #[test]
    fn no_word_of_a_message_is_that_of_another_round_slot_size_or_side() {
        let mut words = HashSet::new();
        for (number, size) in (0..50).flat_map(|number| [(number, 16), (number, 32)]) {
            let round = Round { number, size, messages: 64 };
            for (side, position) in (0..64).flat_map(|n| [(Side::Client, n), (Side::Server, n)]) {
                let message = round.message(side, position);
                assert!(message.chunks(8).all(|word| words.insert(word.to_vec())));
            }
        }
    }
}
