//! Accounts for each sender's messages, in memory that does not grow with their number.

use std::collections::BTreeMap;
use std::net::IpAddr;

use crate::model::traffic::{McastResult, Reception, SenderReception};
use crate::wire::payload::{Heard, Numbered};

const MAX_SENDERS: usize = 1024;

/// How far back a duplicate can be told from a late message.
const WINDOW: u32 = 1 << 16;

/// Where the network says that a message came from.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub address: Option<IpAddr>,
    pub qpn: u32,
}

#[derive(Default)]
pub struct Ledger {
    /// Whether messages have no numbers, and are only counted by their origin.
    is_unnumbered: bool,
    unnumbered: BTreeMap<Origin, u64>,
    accounts: BTreeMap<u64, Account>,
    /// Corrupt messages that name no sender we know.
    unattributed_corrupt: u64,
    foreign: u64,
    /// How often our own receive queue has run out.
    overflows: u64,
}

#[derive(Default)]
struct Account {
    address: Option<IpAddr>,
    /// The highest and the lowest total that it announced. It lowers that when it is interrupted.
    planned: u32,
    total: u32,
    /// One past the highest number seen.
    next: u32,
    seen: Vec<bool>,
    received: u64,
    duplicate: u64,
    reordered: u64,
    corrupt: u64,
    /// The ledger's count of overflows when this sender was last heard.
    overflows_seen: u64,
    /// The messages in the gaps that came straight after an overflow.
    overflowed: u64,
}

impl Account {
    fn new(address: Option<IpAddr>) -> Self {
        Self { address, total: u32::MAX, seen: vec![false; WINDOW as usize], ..Self::default() }
    }

    fn add(&mut self, Numbered { sequence, total, .. }: Numbered, overflows: u64) {
        let slot = |sequence: u32| (sequence % WINDOW) as usize;
        self.planned = self.planned.max(total);
        self.total = self.total.min(total);
        if sequence >= self.next {
            for missed in self.next.max(sequence.saturating_sub(WINDOW))..sequence {
                self.seen[slot(missed)] = false;
            }
            if self.overflows_seen != overflows {
                self.overflows_seen = overflows;
                self.overflowed += u64::from(sequence - self.next);
            }
            self.next = sequence + 1;
        } else if self.next - sequence > WINDOW || self.seen[slot(sequence)] {
            self.duplicate += 1;
            return;
        } else {
            self.reordered += 1;
        }
        self.seen[slot(sequence)] = true;
        self.received += 1;
    }

    fn report(&self, id: u64, was_cut_short: bool, overflows: u64) -> SenderReception {
        let tail = if was_cut_short { 0 } else { u64::from(self.total.saturating_sub(self.next)) };
        let lost = (u64::from(self.next) + tail).saturating_sub(self.received + self.corrupt);
        let overflowed_tail = if self.overflows_seen == overflows { 0 } else { tail };
        let id = format!("{id:016x}");
        SenderReception {
            sender: self.address.map_or_else(|| id.clone(), |address| address.to_string()),
            id,
            sent: Some(self.total.into()),
            planned: Some(self.planned.into()),
            lost_at_end: Some(tail.min(lost)),
            reception: Reception {
                received: self.received,
                lost: Some(lost),
                overflowed: Some(lost.min(self.overflowed + overflowed_tail)),
                duplicate: Some(self.duplicate),
                reordered: Some(self.reordered),
                corrupt: Some(self.corrupt),
            },
        }
    }
}

impl Ledger {
    pub fn new(is_unnumbered: bool) -> Self {
        Self { is_unnumbered, ..Self::default() }
    }

    /// Whether the message was one of the test's.
    pub fn add(&mut self, message: &[u8], origin: Origin) -> bool {
        let has_room = self.accounts.len() + self.unnumbered.len() < MAX_SENDERS;
        if self.is_unnumbered {
            if !has_room && !self.unnumbered.contains_key(&origin) {
                return self.add_foreign();
            }
            *self.unnumbered.entry(origin).or_default() += 1;
            return true;
        }
        match Numbered::read(message) {
            Heard::Intact(numbered) if has_room || self.accounts.contains_key(&numbered.sender) => {
                let account = self.accounts.entry(numbered.sender);
                account
                    .or_insert_with(|| Account::new(origin.address))
                    .add(numbered, self.overflows);
            }
            Heard::Corrupt { sender } => match self.accounts.get_mut(&sender) {
                Some(account) => account.corrupt += 1,
                None => self.unattributed_corrupt += 1,
            },
            Heard::Intact(_) | Heard::Foreign => return self.add_foreign(),
        }
        true
    }

    fn add_foreign(&mut self) -> bool {
        self.foreign += 1;
        false
    }

    /// Our own queue has run out, so each sender's next gap is of our making.
    pub fn note_overflow(&mut self) {
        self.overflows += 1;
    }

    pub fn received(&self) -> u64 {
        let numbered = self.accounts.values().map(|account| account.received);
        numbered.chain(self.unnumbered.values().copied()).sum()
    }

    /// How many the known senders say that they send.
    pub fn announced(&self) -> u64 {
        self.accounts.values().map(|account| u64::from(account.total)).sum()
    }

    /// How many fewer that is than they set out to send.
    pub fn unsent(&self) -> u64 {
        self.accounts.values().map(|account| u64::from(account.planned - account.total)).sum()
    }

    pub fn all_finished(&self) -> bool {
        let has_finished = |account: &Account| account.next >= account.total;
        !self.accounts.is_empty() && self.accounts.values().all(has_finished)
    }

    /// A receiver that `was_cut_short`, or that has all it expected, misses nothing at the tail.
    pub fn report(&self, expected: Option<u64>, was_cut_short: bool, result: &mut McastResult) {
        result.foreign = self.foreign;
        if self.is_unnumbered {
            return self.report_unnumbered(expected, result);
        }
        let received = self.received();
        let was_cut_short = was_cut_short || expected.is_some_and(|expected| received >= expected);
        let accounts = self.accounts.iter();
        result.senders = accounts
            .map(|(&id, account)| account.report(id, was_cut_short, self.overflows))
            .collect();
        let sum = |field: fn(&Reception) -> Option<u64>| {
            result.senders.iter().filter_map(|sender| field(&sender.reception)).sum::<u64>()
        };
        let corrupt = sum(|r| r.corrupt) + self.unattributed_corrupt;
        // A message whose sender cannot be read has left a gap in that sender's numbers too.
        let gaps = sum(|r| r.lost).saturating_sub(self.unattributed_corrupt);
        let lost = gaps.max(expected.unwrap_or(0).saturating_sub(received + corrupt));
        result.reception = Some(Reception {
            received,
            lost: Some(lost),
            overflowed: Some(sum(|r| r.overflowed).min(lost)),
            duplicate: Some(sum(|r| r.duplicate)),
            reordered: Some(sum(|r| r.reordered)),
            corrupt: Some(corrupt),
        });
        result.sent = result.sent.or(Some(self.announced()).filter(|&announced| announced > 0));
    }

    fn report_unnumbered(&self, expected: Option<u64>, result: &mut McastResult) {
        for (origin, &received) in &self.unnumbered {
            let id = format!("QP {:#x}", origin.qpn);
            result.senders.push(SenderReception {
                sender: origin.address.map_or_else(|| id.clone(), |address| address.to_string()),
                id,
                reception: Reception { received, ..Reception::default() },
                ..SenderReception::default()
            });
        }
        let received = self.received();
        let lost = expected.map(|expected| expected.saturating_sub(received));
        result.reception = Some(Reception { received, lost, ..Reception::default() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn message(sender: u64, sequence: u32, total: u32) -> [u8; 40] {
        let mut message = [0; 40];
        Numbered { sender, sequence, total }.write(&mut message);
        message
    }

    fn report(ledger: &Ledger) -> McastResult {
        let mut result = McastResult::default();
        ledger.report(None, false, &mut result);
        result
    }

    #[test]
    fn each_fault_is_counted_for_its_sender() {
        let mut ledger = Ledger::new(false);
        let origin = Origin { address: "192.0.2.7".parse().ok(), qpn: 17 };
        for (sender, sequence) in [(1, 0), (1, 2), (2, 0), (1, 1), (1, 1), (2, 1), (1, 5)] {
            ledger.add(&message(sender, sequence, if sender == 1 { 10 } else { 2 }), origin);
        }
        let mut damaged = message(1, 6, 10);
        damaged[30] ^= 1;
        assert!(ledger.add(&damaged, origin) && !ledger.add(b"someone else's", origin));

        let result = report(&ledger);
        assert_eq!(
            json!(result.reception),
            json!({
                "received": 6, "lost": 5, "overflowed": 0,
                "duplicate": 1, "reordered": 1, "corrupt": 1,
            })
        );
        assert_eq!((result.sent, result.foreign), (Some(12), 1));
        assert_eq!(result.senders[1].reception.lost, Some(0));
        assert_eq!(result.senders[1].sender, "192.0.2.7");
    }

    #[test]
    fn a_number_from_a_lap_before_is_no_duplicate() {
        let mut ledger = Ledger::new(false);
        for sequence in [3, WINDOW + 4, WINDOW + 3] {
            ledger.add(&message(1, sequence, u32::MAX), Origin::default());
        }
        assert_eq!(ledger.received(), 3);
    }

    #[test]
    fn only_a_gap_that_follows_our_own_overflow_is_ours() {
        let mut ledger = Ledger::new(false);
        for (sequence, exhausts_the_queue) in [(0, false), (2, true), (10, false), (13, true)] {
            ledger.add(&message(1, sequence, 20), Origin::default());
            if exhausts_the_queue {
                ledger.note_overflow();
            }
        }
        let reception = report(&ledger).reception.unwrap();
        assert_eq!((reception.lost, reception.overflowed), (Some(16), Some(7 + 6)));
    }
}
