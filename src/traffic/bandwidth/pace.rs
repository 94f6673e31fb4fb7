//! How many messages to keep in flight, as the warm-up finds it.
//!
//! A fast link gets the whole send queue. On a slow one that would take minutes to drain, and its
//! completions would be too rare to show that it is alive.

use std::time::Duration;

use crate::model::Result;

const MAX_BATCH_LENGTH: u32 = 128;
const SMALL_WINDOW: u32 = 8;

/// A window that takes this long to send hides any pause of the sender's.
const ENOUGH: Duration = Duration::from_millis(25);
const TOO_LONG: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    /// The most messages in flight on one queue pair.
    pub window: u32,
    /// The messages in one list, of which only the last reports its completion.
    pub batch: u32,
}

impl Pace {
    pub fn of_window(window: u32) -> Self {
        Self { window, batch: (window / 4).clamp(1, MAX_BATCH_LENGTH) }
    }

    /// For a peer that counts every message, and so allows no warm-up.
    pub fn without_warm_up(size: usize, depth: u32) -> Self {
        let most = Self::of_window(depth);
        Self { batch: most.batch.min(((256 << 10) / size).max(1) as u32), ..most }
    }

    /// Sends rounds of 1, 2, 4 and more messages, until `timed_round` shows that one is enough.
    pub fn find(most: u32, mut timed_round: impl FnMut(u32) -> Result<Duration>) -> Result<Self> {
        let mut shortest = Duration::MAX;
        let mut previous = Duration::ZERO;
        let mut window = 1;
        loop {
            let time = timed_round(window)?;
            shortest = shortest.min(time);
            // On a long path every round is slow, and after a hiccup only one is.
            let fills_path = time > shortest * 4 && previous > shortest * 2;
            let is_enough = fills_path && time > ENOUGH && previous > ENOUGH / 2;
            if window >= most || is_enough || time > TOO_LONG {
                return Ok(Self::of_window(window.max(2)));
            }
            // No rounds would choose less, and they would outlast a run that is so short.
            if most <= SMALL_WINDOW {
                return Ok(Self::of_window(most));
            }
            previous = time;
            window = (window * 2).min(most);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::Pace;

    /// The window on a path where a round takes so many microseconds.
    fn window(round_us: impl Fn(u32) -> u32) -> u32 {
        let round = |messages| Ok(Duration::from_micros(round_us(messages).into()));
        Pace::find(512, round).unwrap().window
    }

    #[test]
    fn a_fast_link_gets_the_whole_queue_even_if_it_is_long_or_hiccups() {
        assert_eq!(window(|messages| 5 + 2 * messages), 512);
        assert_eq!(window(|messages| 40_000 + 2 * messages), 512);
        assert_eq!(window(|messages| if messages == 8 { 300_000 } else { 5 + 2 * messages }), 512);
    }

    #[test]
    fn a_slow_link_gets_what_it_can_drain() {
        assert_eq!(window(|messages| 27_000 * messages), 8);
        assert_eq!(window(|messages| 3_000_000 * messages), 2);
    }
}
