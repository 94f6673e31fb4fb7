//! A connection as a bandwidth test uses it: many messages at once.

use std::time::Duration;

use super::meter::{ArrivalMeter, Meter};
use super::pace::Pace;
use crate::connect::OwnCounts;
use crate::model::{DataCheck, Failure, GpuUse};
use crate::wire::payload;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// On each queue pair.
    Count(u64),
    Duration(Duration),
}

impl Limit {
    pub fn share_done(self, meter: &Meter, qp_count: usize) -> f64 {
        let share = match self {
            Self::Count(count) => meter.messages() as f64 / (count as f64 * qp_count as f64),
            Self::Duration(duration) => meter.elapsed().div_duration_f64(duration),
        };
        share.min(1.0)
    }
}

/// One stretch of traffic.
#[derive(Clone, Copy)]
pub struct Burst {
    pub size: usize,
    pub limit: Limit,
    pub pace: Pace,
    /// Whether to wait, when the time is up, for what is in flight.
    pub drains: bool,
}

/// Called now and then with the work so far, to see to the peer and the user.
pub type Attend<'a> = &'a mut dyn FnMut(&Meter) -> Result<(), Failure>;

/// It is told how many sends have arrived.
pub type IsDone<'a> = &'a mut dyn FnMut(u64) -> Result<bool, Failure>;

/// How long a side that is busy receiving may keep its peer waiting.
pub const RECEIVING_SLICE: Duration = Duration::from_millis(20);

pub trait Stream {
    /// Writes the message of this size, and clears where messages land.
    fn prepare(&mut self, size: usize) -> Result<(), Failure>;

    /// The most messages that one queue pair can have in flight.
    fn depth(&self) -> u32;

    /// Sends a burst, and takes what the peer sends meanwhile. Its loop allocates nothing.
    fn transfer(&mut self, burst: &Burst, meter: &mut Meter, attend: Attend)
    -> Result<(), Failure>;

    /// Whether the peer's messages need this side's CPU to arrive.
    fn must_receive(&self) -> bool;

    /// Takes what the peer sends. After each `RECEIVING_SLICE` it asks whether that was all.
    fn receive_until(&mut self, is_done: IsDone) -> Result<(), Failure>;

    fn arrivals(&mut self) -> &mut ArrivalMeter;

    /// Compares what has landed since `prepare` with what was sent.
    fn check(&mut self, size: usize) -> Result<DataCheck, Failure>;

    fn gpu(&self) -> Option<GpuUse> {
        None
    }

    fn own_counts(&self) -> OwnCounts {
        OwnCounts::default()
    }
}

/// Every message of a size is this one. No byte of its start is zero, so it shows where it landed.
pub fn message(size: usize) -> Vec<u8> {
    let mut message = vec![0; size];
    payload::fill(&mut message, 0x5ac3_a596_693c_5aa5);
    message
}

/// What one queue pair's slots hold. A short run leaves some empty, but never all.
#[derive(Default)]
pub struct SlotTally(DataCheck);

impl SlotTally {
    pub fn look_at(&mut self, slot: &[u8], message: &[u8]) {
        let is_intact = slot == message;
        if is_intact || slot.iter().any(|&byte| byte != 0) {
            self.0 = self.0.plus(DataCheck { checked: 1, corrupt: u64::from(!is_intact) });
        }
    }

    pub fn finish(self) -> DataCheck {
        if self.0.checked == 0 { DataCheck { checked: 1, corrupt: 1 } } else { self.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::{SlotTally, message};
    use crate::model::DataCheck;

    fn check(slots: &[&[u8]]) -> (u64, u64) {
        let mut tally = SlotTally::default();
        for slot in slots {
            tally.look_at(slot, &message(20));
        }
        let DataCheck { checked, corrupt } = tally.finish();
        (checked, corrupt)
    }

    #[test]
    fn a_wrong_byte_a_short_message_and_none_at_all_are_corrupt() {
        let (intact, empty) = (message(20), [0; 20]);
        let mut flipped = intact.clone();
        flipped[19] ^= 1;
        let short = [&intact[..10], &empty[10..]].concat();
        assert_eq!(check(&[&intact, &empty]), (1, 0));
        assert_eq!(check(&[&intact, &flipped, &short]), (3, 2));
        assert_eq!(check(&[&empty, &empty]), (1, 1));
    }
}
