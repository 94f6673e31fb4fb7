//! Round-trip times in a fixed amount of memory, to a thousandth of their value.
//!
//! This is the scheme of HdrHistogram. That crate needs libm, and loading libm would add a tenth
//! to the cost of every listing.

use std::time::Duration;

use crate::model::{Bucket, RoundTrips};

/// The leading bits of a time that are kept.
const PRECISION: u32 = 10;

/// In nanoseconds: over an hour.
const LONGEST: u64 = (1 << 42) - 1;

const BUCKETS: u32 = 8;

pub struct Statistics {
    counts: Vec<u64>,
    count: u64,
    total: u128,
    min: u64,
    max: u64,
}

fn bin(nanoseconds: u64) -> usize {
    let dropped = (nanoseconds | 1).ilog2().saturating_sub(PRECISION);
    ((u64::from(dropped) << PRECISION) + (nanoseconds >> dropped)) as usize
}

/// The longest time that falls in a bin.
fn top_of(bin: usize) -> u64 {
    let dropped = (bin >> PRECISION).saturating_sub(1);
    (((bin - (dropped << PRECISION) + 1) as u64) << dropped) - 1
}

impl Statistics {
    pub fn new() -> Self {
        Self { counts: vec![0; bin(LONGEST) + 1], count: 0, total: 0, min: u64::MAX, max: 0 }
    }

    pub fn clear(&mut self) {
        self.counts.fill(0);
        (self.count, self.total, self.min, self.max) = (0, 0, u64::MAX, 0);
    }

    pub fn add(&mut self, time: Duration) {
        let time = time.as_nanos().min(LONGEST.into()) as u64;
        self.counts[bin(time)] += 1;
        self.count += 1;
        self.total += u128::from(time);
        (self.min, self.max) = (self.min.min(time), self.max.max(time));
    }

    fn microseconds(&self, nanoseconds: u64) -> f64 {
        nanoseconds.clamp(self.min, self.max) as f64 / 1000.0
    }

    fn per_mille(&self, share: u128) -> f64 {
        let mut left = (u128::from(self.count) * share).div_ceil(1000) as u64;
        let reached = self.counts.iter().position(|&count| {
            left = left.saturating_sub(count);
            left == 0
        });
        self.microseconds(reached.map_or(self.max, top_of))
    }

    pub fn summary(&self) -> Option<RoundTrips> {
        let mean = self.total.checked_div(self.count.into())?;
        Some(RoundTrips {
            min: self.microseconds(self.min),
            p50: self.per_mille(500),
            p99: self.per_mille(990),
            p999: self.per_mille(999),
            max: self.microseconds(self.max),
            mean: self.microseconds(mean as u64),
        })
    }

    /// Buckets of one ratio from the fastest time to the slowest.
    pub fn histogram(&self) -> Vec<Bucket> {
        if self.count < 2 {
            return Vec::new();
        }
        let mut bound = self.min.max(1) as f64;
        let ratio = (0..BUCKETS.ilog2()).fold(self.max as f64 / bound, |ratio, _| ratio.sqrt());
        let mut below = 0;
        let bucket = |number| {
            bound *= ratio;
            let top = if number == BUCKETS { self.max } else { (bound as u64).min(self.max) };
            let up_to: u64 = self.counts[..=bin(top)].iter().sum();
            Bucket {
                up_to_us: self.microseconds(top),
                count: up_to - std::mem::replace(&mut below, up_to),
            }
        };
        (1..=BUCKETS).map(bucket).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_of_one_to_a_thousand() {
        let mut statistics = Statistics::new();
        (1..=1000).for_each(|us| statistics.add(Duration::from_micros(us)));
        let times = statistics.summary().unwrap();
        assert_eq!((times.min, times.max, times.mean), (1.0, 1000.0, 500.5));
        assert_eq!([times.p50, times.p99, times.p999].map(f64::floor), [500.0, 990.0, 999.0]);
        assert_eq!(statistics.histogram().iter().map(|bucket| bucket.count).sum::<u64>(), 1000);
    }
}
