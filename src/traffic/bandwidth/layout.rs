//! Where messages leave from and where they land. Both sides work this out alike.
//!
//! The buffer is a row of equal areas, each divided into slots. Messages leave from the first area.
//! A receiver has another for each queue pair, whose slots messages fill in turn: an adapter is
//! slow to write one cache line again and again.

use super::Plan;
use crate::model::Operation;

const CACHE_LINE: usize = 64;
const PAGE: usize = 4096;
const MOST_SLOTS: usize = 64;

/// More than this would crowd the cache that the adapter writes into.
const ROOM_FOR_SLOTS: usize = 256 << 10;

/// perftest moves small messages around within a page, and a page may be this large.
const PERFTEST_MOST_CYCLE: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    area: usize,
    landing_areas: usize,
    /// Receives are posted before a sweep's size is known, so each is of the largest.
    least_stride: usize,
    /// How much of an area messages smaller than this may spread over.
    spread: usize,
}

impl Layout {
    pub fn native(plan: &Plan, is_receiver: bool) -> Self {
        let largest = (plan.largest_size() as usize).next_multiple_of(CACHE_LINE);
        let spread = (largest * MOST_SLOTS).min(ROOM_FOR_SLOTS);
        Self {
            area: largest.max(spread).next_multiple_of(PAGE),
            landing_areas: if is_receiver { plan.qp_count() } else { 0 },
            least_stride: if plan.op() == Operation::SEND { largest } else { CACHE_LINE },
            spread,
        }
    }

    pub fn with_perftest(plan: &Plan) -> Self {
        let native = Self::native(plan, true);
        Self { area: native.area.max(PERFTEST_MOST_CYCLE), spread: PAGE, ..native }
    }

    pub fn bytes(self) -> usize {
        self.area * (1 + self.landing_areas)
    }

    pub fn has_landing_areas(self) -> bool {
        self.landing_areas > 0
    }

    pub fn landing_area(self, qp_index: usize) -> usize {
        self.area * (1 + qp_index)
    }

    /// Where each slot starts within an area. There is at least one.
    pub fn slots(self, size: usize) -> impl Iterator<Item = usize> + Clone {
        let stride = size.next_multiple_of(CACHE_LINE).max(self.least_stride);
        (0..(self.spread / stride).clamp(1, MOST_SLOTS)).map(move |slot| slot * stride)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Layout, Plan};
    use crate::model::Operation;

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn slots_are_apart_and_inside_their_area(
            (largest, op, qps) in (1..1u32 << 20, 0..3u8, 1..9u32),
        ) {
            let (size, qp_count) = (Some(largest), Some(qps));
            let mut plan = Plan { size, sweep: true, qp_count, ..Plan::default() };
            plan.connection.op = Some(Operation(op));
            let (native, stock) = (Layout::native(&plan, true), Layout::with_perftest(&plan));
            prop_assert_eq!(native.landing_area(qps as usize), native.bytes());
            for size in plan.sizes().into_iter().map(|size| size as usize) {
                let slots: Vec<_> = native.slots(size).collect();
                prop_assert!(slots.windows(2).all(|pair| pair[0] + size <= pair[1]));
                prop_assert!(slots[slots.len() - 1] + size <= native.landing_area(0));
                prop_assert!(stock.slots(size).all(|slot| slot + size <= size.max(4096)));
            }
        }
    }
}
