//! Where messages leave from and where they land. Both sides work this out alike.
//!
//! The buffer is a row of equal areas, each divided into slots. Messages leave from the first area.
//! A receiver has another for each queue pair, whose slots messages fill in turn: an adapter is
//! slow to write one cache line again and again.

use crate::model::traffic::Operation;

const CACHE_LINE: usize = 64;
const PAGE: usize = 4096;
const MAX_SLOTS: usize = 64;

/// More than this would crowd the cache that the adapter writes into.
const ROOM_FOR_SLOTS: usize = 256 << 10;

/// perftest moves small messages around within a page, and a page may be this large.
const PERFTEST_MAX_CYCLE: usize = 64 << 10;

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
    pub fn new(largest_size: u32, op: Operation, landing_areas: usize) -> Self {
        let largest = (largest_size as usize).next_multiple_of(CACHE_LINE);
        let spread = (largest * MAX_SLOTS).min(ROOM_FOR_SLOTS);
        Self {
            area: largest.max(spread).next_multiple_of(PAGE),
            landing_areas,
            least_stride: if op == Operation::Send { largest } else { CACHE_LINE },
            spread,
        }
    }

    pub fn with_perftest(self) -> Self {
        Self { area: self.area.max(PERFTEST_MAX_CYCLE), spread: PAGE, ..self }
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
        (0..(self.spread / stride).clamp(1, MAX_SLOTS)).map(move |slot| slot * stride)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::model::traffic::Operation;
    use crate::traffic::bandwidth::Plan;

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn slots_are_apart_and_inside_their_area(
            (largest, op, qps) in (1..1u32 << 20, 0..3usize, 1..9u32),
        ) {
            let mut plan = Plan { size: Some(largest), sweep: true, ..Plan::default() };
            plan.connection.qp_count = Some(qps);
            plan.connection.op = Some([Operation::Send, Operation::Write, Operation::Read][op]);
            let (native, stock) = (plan.layout(true), plan.layout(true).with_perftest());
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
