//! Round-trip times in a bounded amount of memory, to a thousandth of their value.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::model::traffic::{Bucket, RoundTrips};

/// Over an hour, which is the longest timeout.
const MAX_NANOSECONDS: u64 = 1 << 42;
const SIGNIFICANT_DIGITS: u8 = 3;
const SHOWN_BUCKETS: u32 = 8;

/// In nanoseconds. The histogram rounds, so the extremes and the sum are kept beside it.
pub struct Statistics {
    histogram: Histogram<u64>,
    sum: u128,
    min: u64,
    max: u64,
}

impl Statistics {
    pub fn new() -> Self {
        #[expect(clippy::expect_used, reason = "it depends on a constant alone")]
        let histogram = Histogram::new(SIGNIFICANT_DIGITS).expect("the digits are valid");
        Self { histogram, sum: 0, min: u64::MAX, max: 0 }
    }

    pub fn clear(&mut self) {
        *self = Self::new();
    }

    pub fn add(&mut self, time: Duration) {
        let time = time.as_nanos().min(MAX_NANOSECONDS.into()) as u64;
        // It grows to hold any time up to the longest.
        _ = self.histogram.record(time);
        self.sum += u128::from(time);
        self.min = self.min.min(time);
        self.max = self.max.max(time);
    }

    fn microseconds(&self, nanoseconds: u64) -> f64 {
        nanoseconds.clamp(self.min, self.max) as f64 / 1000.0
    }

    pub fn summary(&self) -> Option<RoundTrips> {
        let mean = self.sum.checked_div(self.histogram.len().into())?;
        let quantile = |share| self.microseconds(self.histogram.value_at_quantile(share));
        Some(RoundTrips {
            min: self.microseconds(self.min),
            p50: quantile(0.5),
            p99: quantile(0.99),
            p999: quantile(0.999),
            max: self.microseconds(self.max),
            mean: self.microseconds(mean as u64),
        })
    }

    /// Buckets of one ratio from the fastest time to the slowest.
    pub fn histogram(&self) -> Vec<Bucket> {
        if self.histogram.len() < 2 {
            return Vec::new();
        }
        let mut bound = self.min.max(1) as f64;
        // The eighth root.
        let ratio = (self.max as f64 / bound).sqrt().sqrt().sqrt();
        let mut counted = 0;
        let mut buckets = Vec::new();
        for number in 1..=SHOWN_BUCKETS {
            bound *= ratio;
            let top = if number == SHOWN_BUCKETS { self.max } else { self.max.min(bound as u64) };
            let up_to_top = self.histogram.count_between(0, top);
            buckets.push(Bucket { up_to_us: self.microseconds(top), count: up_to_top - counted });
            counted = up_to_top;
        }
        buckets
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_of_one_to_a_thousand() {
        let mut statistics = Statistics::new();
        for microseconds in 1..=1000 {
            statistics.add(Duration::from_micros(microseconds));
        }
        let times = statistics.summary().unwrap();
        assert_eq!((times.min, times.max, times.mean), (1.0, 1000.0, 500.5));
        assert_eq!([times.p50, times.p99, times.p999].map(f64::floor), [500.0, 990.0, 999.0]);
        assert_eq!(statistics.histogram().iter().map(|bucket| bucket.count).sum::<u64>(), 1000);
    }
}
