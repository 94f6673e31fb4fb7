//! Reading counters twice, for the flag `--interval`.

use std::time::{Duration, Instant};

use super::{Console, Global};
use crate::model::host::{EarlierReading, Host, Source};
use crate::model::{Cause, Failure, Result, Stage, text};
use crate::report::Tone;
use crate::sys::cancel::Cancel;

/// A host and, given an interval, the same that long before.
pub type Readings = (Host, Option<EarlierReading>);

/// A signal ends the interval early.
pub fn read(
    mut read: impl FnMut(&mut Console) -> Result<Host>,
    interval: Option<Duration>,
    global: &Global,
    console: &mut Console,
) -> anyhow::Result<Readings> {
    let Some(interval) = interval else {
        return Ok((read(console)?, None));
    };
    check(interval, global)?;
    let cancel = Cancel::on_signals()?;
    let start = Instant::now();
    let first = read(console)?;
    announce(interval, console);
    cancel.pause(interval.saturating_sub(start.elapsed()));

    let elapsed = start.elapsed();
    let second = read(console).map_err(|failure| match failure.stage {
        Stage::FindDevice => removed(&first),
        _ => failure,
    })?;
    if second.devices.is_empty() && !first.devices.is_empty() {
        return Err(removed(&first).into());
    }
    Ok((second, Some(EarlierReading { host: first, elapsed, interrupted: elapsed < interval })))
}

pub fn announce(interval: Duration, console: &Console) {
    let length = humantime::format_duration(interval);
    let notice = format!("Watching the counters for {length}; Ctrl-C ends it early.");
    console.tell(Tone::Faint, notice);
}

pub fn check(interval: Duration, global: &Global) -> Result<()> {
    if global.source() == Source::File {
        let message = "--interval needs two readings, and a snapshot has one";
        let hint = "run it on the host, or give ibv diff two snapshots saved with --counters";
        Err(Failure::of_arguments(message, hint))
    } else if interval.is_zero() {
        Err(Failure::of_arguments("--interval must be longer than 0", "give one such as 5s"))
    } else {
        Ok(())
    }
}

fn removed(first: &Host) -> Failure {
    let names = text::short_list(first.devices.iter().map(|device| &device.name), 8);
    let which = if first.devices.len() == 1 { names } else { format!("at least one of {names}") };
    let message = format!("{which} was removed during the interval");
    let hint = "dmesg says whether its driver was reloaded or has failed; then run this again";
    Failure::new(Stage::FindDevice, Cause::DeviceRemoved, message, hint)
}
