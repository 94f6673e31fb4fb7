use std::path::PathBuf;
use std::time::Duration;

use super::options::{Choices, duration};
use super::{Console, Exit, Global, Outcome, interval};
use crate::files::output;
use crate::host::Scope;
use crate::model::{Cause, Failure, Source, Stage};
use crate::render::prometheus;
use crate::report::counters::Counters;

/// Show port and hardware counters
///
/// The data counters are in bytes, though the kernel counts words of four. The table rounds them;
/// --json has them exactly.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv counters -d mlx5_0 --interval 5s
  ibv counters --prometheus -o /var/lib/prometheus/node-exporter/ibv.prom"))]
pub struct Args {
    #[command(flatten)]
    choice: Choices,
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

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        global.require_one_format(&[("--prometheus", self.prometheus)])?;
        let (host, earlier) = interval::read(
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
                let report = Counters::new(&host, earlier.as_ref(), self.all);
                return console.show_listing(&host, &report);
            }
        }
        Ok(Exit::FINE)
    }
}
