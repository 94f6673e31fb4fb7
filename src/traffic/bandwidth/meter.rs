//! Counting completed messages against a monotonic clock, in constant memory.

use std::time::{Duration, Instant};

use crate::model::traffic::{Milestone, Transfer};

/// When the timeline is this long, every other milestone goes.
const MAX_MILESTONES: usize = 16;
const FIRST_INTERVAL: Duration = Duration::from_millis(25);

pub struct Meter {
    start: Instant,
    last: Instant,
    interval: Duration,
    next_milestone: Instant,
    /// Its time is known only at the end.
    pub transfer: Transfer,
}

impl Meter {
    pub fn starting_at(start: Instant) -> Self {
        let timeline = Vec::with_capacity(MAX_MILESTONES);
        let transfer = Transfer { timeline, ..Transfer::default() };
        let next_milestone = start + FIRST_INTERVAL;
        Self { start, last: start, interval: FIRST_INTERVAL, next_milestone, transfer }
    }

    /// Leaves out the time that the preparations have taken.
    pub fn restart(&mut self, flows: usize) -> Instant {
        self.transfer.flows = vec![Milestone::default(); flows];
        let now = Instant::now();
        self.start = now;
        self.last = now;
        self.next_milestone = now + self.interval;
        now
    }

    pub fn messages(&self) -> u64 {
        self.transfer.messages
    }

    pub fn elapsed(&self) -> Duration {
        self.last - self.start
    }

    #[inline]
    pub fn count(&mut self, completed: u64, now: Instant) {
        self.transfer.messages += completed;
        self.last = now;
        if now >= self.next_milestone {
            self.add_milestone();
        }
    }

    /// `totals` are each flow's messages at the last count. A flow's time ends with its last one.
    #[inline]
    pub fn count_flows(&mut self, totals: impl Iterator<Item = u64>) {
        let seconds = self.elapsed().as_secs_f64();
        for (flow, messages) in self.transfer.flows.iter_mut().zip(totals) {
            if messages > flow.messages {
                *flow = Milestone { seconds, messages };
            }
        }
    }

    fn so_far(&self) -> Milestone {
        Milestone { seconds: self.elapsed().as_secs_f64(), messages: self.transfer.messages }
    }

    #[cold]
    fn add_milestone(&mut self) {
        self.transfer.timeline.push(self.so_far());
        if self.transfer.timeline.len() == MAX_MILESTONES {
            let mut is_kept = true;
            self.transfer.timeline.retain(|_| {
                is_kept = !is_kept;
                is_kept
            });
            self.interval *= 2;
        }
        self.next_milestone = self.last + self.interval;
    }

    pub fn finish(mut self) -> Transfer {
        let end = self.so_far();
        // A sliver of time at the end would show a rate that means nothing.
        self.transfer
            .timeline
            .pop_if(|last| end.seconds - last.seconds < self.interval.as_secs_f64() / 2.0);
        self.transfer.timeline.push(end);
        Transfer { seconds: end.seconds, ..self.transfer }
    }
}

/// A receiver's own figure, for a sender that tells none. It does not know when the first
/// messages were posted, so the rate is that of the messages after them.
#[derive(Default)]
pub struct ArrivalMeter {
    /// Of the first messages.
    pub size: usize,
    first_messages: u64,
    later: Option<Meter>,
}

impl ArrivalMeter {
    #[inline]
    pub fn count(&mut self, arrived: u64, size: usize, now: Instant) {
        match &mut self.later {
            Some(meter) => meter.count(arrived, now),
            None => {
                *self = Self { size, first_messages: arrived, later: Some(Meter::starting_at(now)) }
            }
        }
    }

    pub fn messages(&self) -> u64 {
        self.first_messages + self.later.as_ref().map_or(0, Meter::messages)
    }

    /// `None` if nothing came. If all came at once, their time is `otherwise`.
    pub fn finish(self, otherwise: Duration) -> Option<Transfer> {
        let later = self.later?.finish();
        let messages = self.first_messages + later.messages;
        let seconds = match later.messages {
            0 => otherwise.as_secs_f64(),
            timed => later.seconds * messages as f64 / timed as f64,
        };
        Some(Transfer { messages, seconds, ..later })
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::{ArrivalMeter, MAX_MILESTONES, Meter};

    #[test]
    fn an_hour_takes_no_more_memory_than_a_second_and_keeps_its_shape() {
        let start = Instant::now();
        let mut meter = Meter::starting_at(start);
        for tick in 1..=360_000 {
            meter.count(
                if tick <= 180_000 { 10 } else { 5 },
                start + Duration::from_millis(tick * 10),
            );
        }
        let transfer = meter.finish();
        assert_eq!((transfer.messages, transfer.seconds), (2_700_000, 3600.0));
        assert_eq!(transfer.timeline.capacity(), MAX_MILESTONES);
        let rates: Vec<_> = transfer.stretches().map(|(_, rate)| rate.round()).collect();
        assert!(rates.len() >= 8);
        assert_eq!((rates[0], rates[rates.len() - 1]), (1000.0, 500.0));
    }

    #[test]
    fn a_receiver_does_not_take_the_first_arrivals_for_instant() {
        let start = Instant::now();
        let mut meter = ArrivalMeter::default();
        for second in 1..=4 {
            meter.count(10, 64, start + Duration::from_secs(second));
        }
        let transfer = meter.finish(Duration::ZERO).unwrap();
        assert_eq!((transfer.messages, transfer.seconds), (40, 4.0));
        assert_eq!(ArrivalMeter::default().finish(Duration::ZERO), None);
    }
}
