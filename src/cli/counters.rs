use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::options::{Choice, duration};
use super::{Console, Exit, Global, Outcome};
use crate::files::output;
use crate::host::Scope;
use crate::model::{Cause, Counter, Failure, Host, Source, Stage};
use crate::render::prometheus;
use crate::report::counters::Counters;

/// Show port and hardware counters
///
/// The data counters are in bytes, though the kernel counts words of four.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv counters -d mlx5_0 --interval 5s
  ibv counters --prometheus -o /var/lib/prometheus/node-exporter/ibv.prom"))]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Read them twice, this far apart, and show the rates
    #[arg(long, value_name = "DURATION", value_parser = duration, conflicts_with = "prometheus")]
    interval: Option<Duration>,
    /// Also show those that are zero or cannot be read
    #[arg(short, long)]
    all: bool,
    /// Print the text format of Prometheus
    #[arg(long)]
    prometheus: bool,
    /// Replace this file with that, whole or not at all
    #[arg(short, long, value_name = "FILE", requires = "prometheus")]
    output: Option<PathBuf>,
}

type Earlier = Option<(Vec<Counter>, Duration)>;

/// The host and, given an interval, its counters that long before.
pub fn read_twice(
    scope: Scope,
    interval: Option<Duration>,
    choice: &Choice,
    global: &Global,
    console: &mut Console,
) -> Result<(Host, Earlier), Failure> {
    let Some(interval) = interval else {
        return Ok((global.host(scope, &choice.selector(), console)?, None));
    };
    if global.source() == Source::FILE || interval.is_zero() {
        return Err(Failure::of_arguments(
            "--interval needs two readings, some time apart",
            "run it on the host, with a duration such as 5s",
        ));
    }
    let mut read = || global.host(Scope { counters: true, ..scope }, &choice.selector(), console);
    let (start, first) = (Instant::now(), read()?);
    std::thread::sleep(interval.saturating_sub(start.elapsed()));
    let (elapsed, second) = (start.elapsed(), read()?);
    Ok((second, Some((first.counters().cloned().collect(), elapsed))))
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        global.require_one_format(&[("--prometheus", self.prometheus)])?;
        let (host, earlier) = read_twice(
            Scope { counters: true, ..Scope::LISTING },
            self.interval,
            &self.choice,
            global,
            console,
        )?;
        if global.source() == Source::FILE
            && host.devices.iter().any(|device| device.counters.is_none())
        {
            Err(Failure::new(
                Stage::ReadSnapshot,
                Cause::NotFound,
                "the snapshot has no counters",
                "save one with: ibv snapshot --counters",
            ))?;
        }
        match &self.output {
            Some(path) => output::save(path, &prometheus::metrics(&host))?,
            None if self.prometheus => console.write(&prometheus::metrics(&host))?,
            None => {
                let earlier =
                    earlier.as_ref().map(|(counters, interval)| (&counters[..], *interval));
                return console.show_listing(&host, &Counters::new(&host, earlier, self.all));
            }
        }
        Ok(Exit::FINE)
    }
}
