//! Listens to a group until its senders have finished, or have gone silent.

use std::time::{Duration, Instant};

use super::Settings;
use super::ledger::{Ledger, Origin};
use crate::connect::Endpoint;
use crate::model::Result;
use crate::model::traffic::McastResult;
use crate::sys::cancel::Cancel;
use crate::traffic::{CHECK_INTERVAL, Observer, Progress};

/// How long a receiver that has seen each sender's last message waits for reordered ones.
const WAIT_FOR_REORDERED: Duration = Duration::from_secs(1);

/// The first wait is for a person to start the sender.
const WAIT_FOR_FIRST: Duration = Duration::from_secs(60);
const WAIT_FOR_NEXT: Duration = Duration::from_secs(10);

const MAX_DATAGRAM_BYTES: usize = 4096;

pub struct Receiver<'a> {
    settings: &'a Settings,
    cancel: &'a Cancel,
    ledger: Ledger,
    buffer: Vec<u8>,
    last_heard: Instant,
    /// What a sender in this process has sent, once it has finished.
    own_sender_total: Option<u64>,
}

impl<'a> Receiver<'a> {
    pub fn new(settings: &'a Settings, cancel: &'a Cancel) -> Self {
        Self {
            settings,
            cancel,
            ledger: Ledger::new(settings.stock),
            buffer: vec![0; MAX_DATAGRAM_BYTES],
            last_heard: Instant::now(),
            own_sender_total: None,
        }
    }

    pub fn listen_until(&mut self, endpoint: &mut dyn Endpoint, deadline: Instant) -> Result<()> {
        while let Some(arrival) = endpoint.receive(deadline)? {
            let message = &mut self.buffer[..arrival.length.min(MAX_DATAGRAM_BYTES)];
            endpoint.read(arrival, message);
            let origin = Origin { address: endpoint.source(arrival), qpn: arrival.source_qpn };
            let now = endpoint.now();
            if self.ledger.add(message, origin) {
                self.last_heard = now;
            }
            if arrival.exhausted_receives {
                self.ledger.note_overflow();
            }
            // A busy group never lets `receive` reach its deadline.
            if now >= deadline + CHECK_INTERVAL {
                break;
            }
        }
        Ok(())
    }

    pub fn listen_to_the_end(
        &mut self,
        endpoint: &mut dyn Endpoint,
        own_sender_total: Option<u64>,
        observer: Observer,
    ) -> Result<()> {
        self.own_sender_total = own_sender_total;
        self.last_heard = endpoint.now();
        while !self.cancel.is_requested() {
            let next_check = endpoint.now() + CHECK_INTERVAL;
            self.listen_until(endpoint, next_check)?;
            let done = self.ledger.received();
            let expected = self.expected();
            observer(Progress::Advanced {
                done,
                total: expected.unwrap_or(self.ledger.announced()),
            });
            let has_all = expected.is_some_and(|expected| done >= expected);
            if has_all || endpoint.now() - self.last_heard >= self.longest_silence() {
                break;
            }
        }
        Ok(())
    }

    /// The count that the user gave, less what senders that stopped early never sent.
    fn expected(&self) -> Option<u64> {
        let given = self.settings.count.map(u64::from);
        self.own_sender_total.or(given.map(|count| count.saturating_sub(self.ledger.unsent())))
    }

    fn longest_silence(&self) -> Duration {
        let awaits_no_other_sender = self.expected().is_none_or(|n| n <= self.ledger.announced());
        if self.own_sender_total.is_some() || (awaits_no_other_sender && self.ledger.all_finished())
        {
            return WAIT_FOR_REORDERED;
        }
        let usual = if self.ledger.received() == 0 { WAIT_FOR_FIRST } else { WAIT_FOR_NEXT };
        self.settings.timeout.unwrap_or(usual)
    }

    pub fn report(&self, endpoint: &dyn Endpoint, result: &mut McastResult) {
        let was_cut_short = self.cancel.is_requested();
        let expected = self.expected().filter(|_| !was_cut_short);
        self.ledger.report(expected, was_cut_short, result);
        let own = endpoint.own_counts();
        result.soft_counters = own.counters;
        // A socket counts its drops, where a queue pair's can only be inferred.
        if let Some((reception, dropped)) = result.reception.as_mut().zip(own.overflowed) {
            reception.overflowed = reception.lost.map(|lost| lost.min(dropped));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::Receiver;
    use crate::model::traffic::McastResult;
    use crate::sys::cancel::Cancel;
    use crate::traffic::Progress;
    use crate::traffic::mcast::Settings;
    use crate::traffic::mcast::sender::Sender;
    use crate::traffic::simulated::{self, Fate, Network};

    /// A sender and a receiver that know nothing of each other.
    fn run(network: &mut Network, count: usize, interrupt_after: Option<u64>) -> McastResult {
        let sending = Settings { count: Some(count as u32), ..Settings::default() };
        let receiving = Settings::default();
        let (stop_sender, stop_receiver) = (Cancel::default(), Cancel::default());
        let mut receiver = Receiver::new(&receiving, &stop_receiver);
        let mut observer = |progress: Progress| {
            if matches!(progress, Progress::Advanced { done, .. } if Some(done) == interrupt_after)
            {
                stop_sender.request();
            }
        };
        Sender::new(&sending, &stop_sender)
            .run(network, |network, due| receiver.listen_until(network, due), &mut observer)
            .unwrap();
        receiver.listen_to_the_end(network, None, &mut |_| ()).unwrap();
        let mut result = McastResult::default();
        receiver.report(network, &mut result);
        result
    }

    /// The intact messages that first came after one with a higher number.
    fn overtaken(network: &Network, fates: &[Fate]) -> u64 {
        let numbers = network.delivered.iter().map(|packet| packet.number);
        let mut seen = BTreeSet::new();
        let is_overtaken = |number: &usize| seen.insert(*number) && seen.last() > Some(number);
        numbers.filter(|&number| !fates[number].is_damaged()).filter(is_overtaken).count() as u64
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn the_counts_are_those_that_were_injected(
            fates in prop::collection::vec(simulated::any_fate(900), 1..80),
        ) {
            // A receiver that hears nothing cannot know how many were sent.
            prop_assume!(fates.iter().any(|fate| !fate.is_lost() && !fate.is_damaged()));
            let mut network = Network::new(&fates);
            let result = run(&mut network, fates.len(), None);

            let injected = |is: fn(&Fate) -> bool| fates.iter().filter(|f| is(f)).count() as u64;
            let (lost, damaged) = (injected(Fate::is_lost), injected(Fate::is_damaged));
            let reception = result.reception.unwrap();
            prop_assert_eq!(result.sent, Some(fates.len() as u64));
            prop_assert_eq!(reception.received, fates.len() as u64 - lost - damaged);
            prop_assert_eq!(reception.lost, Some(lost));
            prop_assert_eq!(reception.corrupt, Some(damaged));
            prop_assert_eq!(reception.duplicate, Some(injected(Fate::is_repeated)));
            prop_assert_eq!(reception.reordered, Some(overtaken(&network, &fates)));
        }
    }

    #[test]
    fn an_interrupted_sender_says_where_it_stopped_even_if_its_last_message_is_lost() {
        let mut fates = [Fate::PROMPT; 1000];
        fates[113] = Fate::Lost;
        let result = run(&mut Network::new(&fates), 1000, Some(111));
        let sender = &result.senders[0];
        assert_eq!((result.sent, sender.planned), (Some(114), Some(1000)));
        assert_eq!((sender.reception.received, sender.reception.lost), (113, Some(1)));
    }
}
