//! The count of a send queue's places. Only some sends report their completion, and each of those
//! frees the places of the unsignalled ones before it too.

pub const SEND_DEPTH: u32 = 64;

/// With selective signalling, one send in this many reports its completion.
const SIGNAL_EVERY: u32 = SEND_DEPTH / 2;

#[derive(Clone, Copy, Default)]
pub struct SendQueueCount {
    /// Sends that still hold a place.
    queued: u32,
    /// Those of them that came after the last signalled one.
    unsignalled: u32,
}

impl SendQueueCount {
    pub fn is_full(&self) -> bool {
        self.queued >= SEND_DEPTH
    }

    pub fn awaits_completion(&self) -> bool {
        self.queued > self.unsignalled
    }

    /// Counts one more send. If it is to be signalled, gives the places that its completion frees.
    pub fn add(&mut self, must_signal: bool) -> Option<u32> {
        self.queued += 1;
        self.unsignalled += 1;
        let is_signalled = must_signal || self.unsignalled >= SIGNAL_EVERY;
        is_signalled.then(|| std::mem::take(&mut self.unsignalled))
    }

    pub fn free(&mut self, places: u32) {
        self.queued = self.queued.saturating_sub(places);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::prelude::*;

    use super::{SEND_DEPTH, SendQueueCount};

    #[test]
    fn one_send_in_32_is_signalled() {
        let mut count = SendQueueCount::default();
        let signalled: Vec<_> = (1..=64).filter_map(|n| Some((n, count.add(false)?))).collect();
        assert_eq!(signalled, [(32, 32), (64, 32)]);
        assert!(count.is_full());
        count.free(32);
        assert!(!count.is_full() && count.awaits_completion());
        count.free(32);
        assert!(!count.awaits_completion());
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        /// The device's queue holds what each send's completion frees, or `None` if it has none.
        #[test]
        fn the_queue_never_overflows_and_never_waits_in_vain(
            sends in prop::collection::vec(prop::bool::weighted(0.03), 0..400),
        ) {
            let mut count = SendQueueCount::default();
            let mut device = VecDeque::new();
            for must_signal in sends {
                if count.is_full() {
                    let signalled = device.iter().position(Option::is_some);
                    prop_assert!(signalled.is_some(), "the queue is full of unsignalled sends");
                    let places = device.drain(..=signalled.unwrap()).flatten().sum();
                    count.free(places);
                }
                device.push_back(count.add(must_signal));
                prop_assert!(device.len() <= SEND_DEPTH as usize);
                prop_assert_eq!(count.queued as usize, device.len());
                prop_assert_eq!(count.awaits_completion(), device.iter().any(Option::is_some));
            }
        }
    }
}
