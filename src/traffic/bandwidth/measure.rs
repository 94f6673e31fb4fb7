//! The warm-up and the timed transfer, with either kind of peer.

use std::time::Instant;

use super::meter::Meter;
use super::pace::Pace;
use super::stream::{Burst, Limit, OnProgress, Stream};
use crate::model::Result;
use crate::model::traffic::Transfer;

/// Finds the pace that the link can keep, and gives the burst to time.
pub fn warm_up(
    stream: &mut dyn Stream,
    size: usize,
    limit: Limit,
    attend: OnProgress,
) -> Result<Burst> {
    let most = match limit {
        Limit::Count(count) => count.min(stream.depth().into()) as u32,
        Limit::Duration(_) => stream.depth(),
    };
    let pace = Pace::find(most, |window| {
        let burst = Burst::new(size, Limit::Count(window.into()), Pace::of_window(window));
        let mut meter = Meter::starting_at(Instant::now());
        stream.transfer(&burst, &mut meter, attend)?;
        attend(&meter).map(|()| meter.elapsed())
    })?;
    Ok(Burst::new(size, limit, pace))
}

/// A transfer that fails still has a `figure`, of what had completed.
pub fn timed_transfer(
    stream: &mut dyn Stream,
    burst: &Burst,
    figure: &mut Option<Transfer>,
    attend: OnProgress,
) -> Result<()> {
    let mut meter = Meter::starting_at(Instant::now());
    let outcome = stream.transfer(burst, &mut meter, attend);
    *figure = Some(meter.finish());
    outcome
}
