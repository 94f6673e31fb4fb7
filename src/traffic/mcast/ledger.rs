//! Accounts for each sender's messages, in memory that does not grow with their number.

use std::collections::BTreeMap;

use crate::model::{McastResult, Reception, SenderReception};
use crate::wire::payload::{Heard, Numbered};

const MOST_SENDERS: usize = 1024;

/// How far back a duplicate can be told from a late message.
const WINDOW: u32 = 1 << 16;

#[derive(Default)]
pub struct Ledger {
    unnumbered: bool,
    accounts: BTreeMap<u64, Account>,
    /// Corrupt messages that name no sender we know.
    corrupt: u64,
    foreign: u64,
}

#[derive(Default)]
struct Account {
    total: u32,
    /// One past the highest number seen.
    next: u32,
    seen: Vec<bool>,
    received: u64,
    duplicate: u64,
    reordered: u64,
    corrupt: u64,
}

impl Account {
    fn add(&mut self, Numbered { sequence, total, .. }: Numbered) {
        let slot = |sequence: u32| (sequence % WINDOW) as usize;
        self.seen.resize(WINDOW as usize, false);
        self.total = self.total.max(total);
        if sequence >= self.next {
            (self.next.max(sequence.saturating_sub(WINDOW))..sequence)
                .for_each(|gap| self.seen[slot(gap)] = false);
            self.next = sequence + 1;
        } else if self.next - sequence > WINDOW || self.seen[slot(sequence)] {
            return self.duplicate += 1;
        } else {
            self.reordered += 1;
        }
        self.seen[slot(sequence)] = true;
        self.received += 1;
    }

    fn reception(&self, cut_short: bool) -> Reception {
        let due = u64::from(if cut_short { self.next } else { self.total });
        Reception {
            received: self.received,
            lost: Some(due.saturating_sub(self.received + self.corrupt)),
            duplicate: Some(self.duplicate),
            reordered: Some(self.reordered),
            corrupt: Some(self.corrupt),
        }
    }
}

impl Ledger {
    /// `unnumbered` messages are only counted, by the queue pair that sent them.
    pub fn new(unnumbered: bool) -> Self {
        Self { unnumbered, ..Self::default() }
    }

    fn account(&mut self, sender: u64) -> Option<&mut Account> {
        let has_room = self.accounts.len() < MOST_SENDERS || self.accounts.contains_key(&sender);
        has_room.then(|| self.accounts.entry(sender).or_default())
    }

    /// Whether the message was one of the test's.
    pub fn add(&mut self, message: &[u8], source_qpn: u32) -> bool {
        let counted = match Numbered::read(message) {
            _ if self.unnumbered => {
                self.account(source_qpn.into()).map(|account| account.received += 1)
            }
            Heard::Intact(numbered) => {
                self.account(numbered.sender).map(|account| account.add(numbered))
            }
            Heard::Corrupt { sender } => {
                *self
                    .accounts
                    .get_mut(&sender)
                    .map_or(&mut self.corrupt, |account| &mut account.corrupt) += 1;
                Some(())
            }
            Heard::Foreign => None,
        };
        self.foreign += u64::from(counted.is_none());
        counted.is_some()
    }

    pub fn received(&self) -> u64 {
        self.accounts.values().map(|account| account.received).sum()
    }

    /// How many the known senders set out to send.
    pub fn announced(&self) -> u64 {
        self.accounts.values().map(|account| u64::from(account.total)).sum()
    }

    pub fn all_finished(&self) -> bool {
        !self.unnumbered
            && !self.accounts.is_empty()
            && self.accounts.values().all(|a| a.next == a.total)
    }

    /// A receiver that was `cut_short`, or that has all it expected, misses nothing at the tail.
    pub fn report(&self, expected: Option<u64>, cut_short: bool, result: &mut McastResult) {
        let received = self.received();
        let cut_short = cut_short || expected.is_some_and(|expected| received >= expected);
        let sender = |(sender, account): (&u64, &Account)| match self.unnumbered {
            true => SenderReception {
                sender: format!("QP {sender:#x}"),
                sent: None,
                reception: Reception { received: account.received, ..Reception::default() },
            },
            false => SenderReception {
                sender: format!("{sender:016x}"),
                sent: Some(account.total.into()),
                reception: account.reception(cut_short),
            },
        };
        result.senders = self.accounts.iter().map(sender).collect();
        let sum = |field: fn(&Reception) -> Option<u64>| {
            (!self.unnumbered).then(|| {
                result.senders.iter().filter_map(|sender| field(&sender.reception)).sum::<u64>()
            })
        };
        let corrupt = sum(|r| r.corrupt).map(|known| known + self.corrupt);
        let short =
            expected.map(|expected| expected.saturating_sub(received + corrupt.unwrap_or(0)));
        let lost = sum(|r| r.lost).max(short);
        result.reception = Some(Reception {
            received,
            lost,
            duplicate: sum(|r| r.duplicate),
            reordered: sum(|r| r.reordered),
            corrupt,
        });
        result.sent = result.sent.or(Some(self.announced()).filter(|&announced| announced > 0));
        result.foreign = self.foreign;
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

    #[test]
    fn each_fault_is_counted_for_its_sender() {
        let mut ledger = Ledger::new(false);
        for (sender, sequence) in [(1, 0), (1, 2), (2, 0), (1, 1), (1, 1), (2, 1), (1, 5)] {
            ledger.add(&message(sender, sequence, if sender == 1 { 10 } else { 2 }), 0);
        }
        let mut damaged = message(1, 6, 10);
        damaged[30] ^= 1;
        assert!(ledger.add(&damaged, 0) && !ledger.add(b"someone else's", 0));

        let mut result = McastResult::default();
        ledger.report(None, false, &mut result);
        assert_eq!(
            json!(result.reception),
            json!({"received": 6, "lost": 5, "duplicate": 1, "reordered": 1, "corrupt": 1})
        );
        assert_eq!(
            (result.sent, result.foreign, result.senders[1].reception.lost),
            (Some(12), 1, Some(0))
        );
    }

    #[test]
    fn a_number_from_a_lap_before_is_no_duplicate() {
        let mut ledger = Ledger::new(false);
        for sequence in [3, WINDOW + 4, WINDOW + 3] {
            ledger.add(&message(1, sequence, u32::MAX), 0);
        }
        assert_eq!(ledger.received(), 3);
    }
}
