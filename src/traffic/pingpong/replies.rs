//! The client's account of its messages. On UC and UD a reply may be late, repeated or out of
//! order, so each is known by the number that it carries.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::model::traffic::Tally;
use crate::wire::payload::Pattern;

/// A message shorter than a word has only the low bits of its number, so this many of the latest
/// are tried in turn.
const SHORT_MESSAGE_HISTORY: u64 = 256;

/// For this many messages after a delay, several may be under way at once.
const CROWDED_FOR: u64 = 64;

/// The messages of one size.
struct Round {
    first_sequence: u64,
    tally: Tally,
}

impl Round {
    fn sequences(&self) -> Range<u64> {
        self.first_sequence..self.first_sequence + self.tally.sent
    }
}

pub struct Replies {
    pattern: Pattern,
    is_reliable: bool,
    rounds: Vec<Round>,
    /// The number of the latest message. The first is 1.
    sequence: u64,
    message: Vec<u8>,
    is_awaited: bool,
    /// Those that we stopped waiting for. Each cost a timeout, so they cannot grow fast.
    overdue: BTreeSet<u64>,
    crowded_until: u64,
    scratch: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub enum Reply {
    /// To the message that is awaited.
    Awaited,
    Late,
    Duplicate,
}

impl Replies {
    pub fn new(pattern: Pattern, is_reliable: bool) -> Self {
        Self {
            pattern,
            is_reliable,
            rounds: Vec::new(),
            sequence: 0,
            message: Vec::new(),
            is_awaited: false,
            overdue: BTreeSet::new(),
            crowded_until: 0,
            scratch: Vec::new(),
        }
    }

    /// No two rounds have one size.
    pub fn start_round(&mut self, size: usize) {
        let tally = Tally { size: size as u32, ..Tally::default() };
        self.rounds.push(Round { first_sequence: self.sequence + 1, tally });
        self.message.resize(size, 0);
    }

    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    pub fn next_message(&mut self) -> &[u8] {
        self.sequence += 1;
        self.pattern.fill(&mut self.message, self.sequence);
        &self.message
    }

    pub fn count_sent(&mut self) {
        self.is_awaited = true;
        if let Some(round) = self.rounds.last_mut() {
            round.tally.sent += 1;
        }
    }

    /// A message whose wait was interrupted is neither sent nor lost.
    pub fn withdraw(&mut self) {
        self.is_awaited = false;
        if let Some(round) = self.rounds.last_mut() {
            round.tally.sent -= 1;
        }
    }

    pub fn stop_waiting(&mut self) {
        self.is_awaited = false;
        self.overdue.insert(self.sequence);
        self.crowded_until = self.sequence + CROWDED_FOR;
    }

    pub fn has_overdue(&self) -> bool {
        !self.overdue.is_empty()
    }

    pub fn round_has_reply(&self) -> bool {
        self.rounds.last().is_some_and(|round| round.tally.received > 0)
    }

    pub fn add(&mut self, reply: &[u8]) -> Reply {
        let latest = self.rounds.len() - 1;
        let mut round = latest;
        let mut sequence = self.sequence;
        let mut is_intact = reply == self.message;
        let is_expected = is_intact && self.is_awaited;
        if !is_expected && !self.is_reliable {
            let of_its_size = |round: &Round| round.tally.size as usize == reply.len();
            if let Some(index) = self.rounds.iter().position(of_its_size) {
                round = index;
                (sequence, is_intact) = self.identify(reply, self.rounds[index].sequences());
            }
        }

        let tally = &mut self.rounds[round].tally;
        tally.corrupt += u64::from(!is_intact);
        if sequence == self.sequence && std::mem::take(&mut self.is_awaited) {
            tally.received += 1;
            return Reply::Awaited;
        }
        self.crowded_until = self.sequence + CROWDED_FOR;
        if self.overdue.remove(&sequence) {
            tally.received += 1;
            tally.late += 1;
            Reply::Late
        } else {
            tally.duplicate += 1;
            Reply::Duplicate
        }
    }

    /// The message among `sent` that a reply is most like, and whether it is undamaged.
    fn identify(&mut self, reply: &[u8], sent: Range<u64>) -> (u64, bool) {
        let pattern = self.pattern;
        let latest = sent.end.saturating_sub(1);
        // Damage to one word leaves the number in the other.
        let mut candidates: Vec<_> =
            [0, 1].into_iter().filter_map(|word| pattern.sequence_in(reply, word)).collect();
        if reply.len() < Pattern::WORD {
            candidates.splice(..0, self.overdue.range(sent.clone()).rev().copied());
            candidates.extend((latest.saturating_sub(SHORT_MESSAGE_HISTORY)..=latest).rev());
        }
        if self.is_awaited {
            candidates.insert(0, self.sequence);
        }
        candidates.retain(|sequence| sent.contains(sequence));

        self.scratch.resize(reply.len(), 0);
        let mut wrong_bytes = |sequence| {
            pattern.fill(&mut self.scratch, sequence);
            reply.iter().zip(&self.scratch).filter(|(got, sent)| got != sent).count()
        };
        let nearest = candidates.into_iter().min_by_key(|&sequence| wrong_bytes(sequence));
        let nearest = nearest.unwrap_or(latest);
        // A message may land in a buffer from which an earlier one is still being read.
        let may_be_overwritten = self.sequence <= self.crowded_until;
        let is_intact =
            wrong_bytes(nearest) == 0 || (may_be_overwritten && pattern.is_blend(reply, &sent));
        (nearest, is_intact)
    }

    pub fn into_tallies(self) -> impl Iterator<Item = Tally> {
        self.rounds.into_iter().map(|Round { tally, .. }| Tally {
            lost: tally.sent.saturating_sub(tally.received),
            ..tally
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Replies, Reply};
    use crate::wire::payload::Pattern;

    fn send(replies: &mut Replies) -> Vec<u8> {
        let message = replies.next_message().to_vec();
        replies.count_sent();
        message
    }

    #[test]
    fn a_reply_is_known_after_any_number_of_losses_and_in_a_later_round() {
        for (pattern, size) in [(Pattern::Native, 2), (Pattern::Native, 99), (Pattern::Stock, 99)] {
            let mut replies = Replies::new(pattern, false);
            replies.start_round(size);
            let mut held = Vec::new();
            for _ in 0..1000 {
                held.push(send(&mut replies));
                replies.stop_waiting();
            }
            replies.start_round(200);
            let awaited = send(&mut replies);
            assert!(held.iter().all(|reply| replies.add(reply) == Reply::Late));
            assert_eq!(replies.add(&held[0]), Reply::Duplicate);
            assert_eq!(replies.add(&awaited), Reply::Awaited);
            assert!(replies.into_tallies().all(|tally| tally.is_clean()));
        }
    }

    #[test]
    fn part_of_an_earlier_message_is_corruption_unless_messages_piled_up() {
        for (piled_up, corrupt) in [(false, 1), (true, 0)] {
            let mut replies = Replies::new(Pattern::Native, false);
            replies.start_round(256);
            let first = send(&mut replies);
            if piled_up {
                replies.stop_waiting();
            }
            replies.add(&first);
            let mut second = send(&mut replies);
            second[190..].copy_from_slice(&first[190..]);
            assert_eq!(replies.add(&second), Reply::Awaited);
            assert_eq!(replies.into_tallies().next().unwrap().corrupt, corrupt);
        }
    }
}
