use std::time::{Duration, Instant, SystemTime};

use super::options::{Choices, duration};
use super::screen::{FullScreen, Wake};
use super::{Console, Exit, Global, Outcome};
use crate::files::demo;
use crate::host::Scope;
use crate::host::load::LoadMeter;
use crate::model::host::{Host, PortLoad, PortRef, Role, Source};
use crate::model::{Failure, Result, text};
use crate::report::Tone;
use crate::report::top::{Sample, Screen};
use crate::sys::cancel::Cancel;

const MIN_INTERVAL: Duration = Duration::from_millis(10);

/// Watch each port's traffic, retransmissions, pauses and errors
///
/// On a terminal it is a live screen, which q ends. Otherwise, and with --json, it prints a line
/// for each sample. PAUSE counts pause frames or, on InfiniBand, ticks of waiting for credit; CNP
/// counts congestion notices.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv top
  ibv top -d mlx5_0,mlx5_1 --interval 200ms
  ibv top --json --count 60 > load.jsonl"))]
pub struct Args {
    #[command(flatten)]
    choice: Choices,
    /// The time between two samples
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = duration)]
    interval: Duration,
    /// End after this many samples
    #[arg(short = 'n', long, value_name = "N", value_parser = text::number::<u64>)]
    count: Option<u64>,
}

type Sampler<'a> = &'a mut dyn FnMut() -> Result<Sample>;

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        global.refuse_html("top")?;
        if self.interval < MIN_INTERVAL || self.count == Some(0) {
            let message = "--interval must be at least 10ms, and --count at least 1";
            return Err(Failure::of_arguments(message, "see ibv top --help").into());
        }
        let host = global.host(Scope::LISTING, &self.choice, console)?;
        let is_shown = |(_, port): &PortRef| !matches!(port.role, Role::Smi | Role::Representor);
        let ports: Vec<_> =
            host.ports().filter(|it| self.choice.names_a_device() || is_shown(it)).collect();
        if host.devices.is_empty() || global.source() == Source::File {
            return show_without_rates(&host, &ports, console);
        }

        let cancel = Cancel::on_signals()?;
        let mut meter = LoadMeter::new(&ports, global.sysfs_tree().filter(|_| !global.demo));
        let mut number = 0;
        let mut sample = || {
            number += 1;
            let ports = match global.demo {
                true => ports.iter().map(|&port| demo::load(port, number)).collect(),
                false => meter.read(|| cancel.is_requested())?,
            };
            let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
            Ok(Sample { time: Some(time), ports })
        };
        if console.is_json() || !FullScreen::is_possible() {
            self.print_lines(&mut sample, &cancel, console)
        } else {
            let place = host.hostname.as_deref().unwrap_or("a captured tree");
            let title = format!("ibv top on {place}{}", if global.demo { ", a demo" } else { "" });
            self.fill_screen(&title, &mut sample, &cancel, console)
        }
    }

    /// A sample that is late does not make the next one come sooner.
    fn after(&self, due: Instant) -> Instant {
        (due + self.interval).max(Instant::now() + self.interval / 2)
    }

    fn print_lines(&self, sample: Sampler, cancel: &Cancel, console: &mut Console) -> Outcome {
        let mut due = Instant::now();
        sample()?;
        for _ in 0..self.count.unwrap_or(u64::MAX) {
            due = self.after(due);
            cancel.pause(due.saturating_duration_since(Instant::now()));
            let next = sample()?;
            if cancel.is_requested() || console.is_closed() {
                break;
            }
            console.show_line(&next)?;
        }
        Ok(Exit::FINE)
    }

    fn fill_screen(
        &self,
        title: &str,
        sample: Sampler,
        cancel: &Cancel,
        console: &mut Console,
    ) -> Outcome {
        cancel.on_hangup_too()?;
        cancel.on_quit_too()?;
        let mut due = self.after(Instant::now());
        let mut view = Screen::new(sample()?);
        let mut screen = FullScreen::enter()?;
        let mut left = self.count.unwrap_or(u64::MAX);
        let draw =
            |view: &Screen, height| console.draw(|width| view.document(title, width, height));
        // A terminal that has gone away is no failure.
        while left > 0 && screen.show(&draw(&view, screen.height())).is_ok() {
            match screen.wait(due, cancel) {
                Wake::Quit => return Ok(Exit::FINE),
                Wake::Redraw => {}
                Wake::Deadline => {
                    view.add(sample()?);
                    due = self.after(due);
                    left -= 1;
                }
            }
        }
        drop(screen);
        if left == 0 {
            console.write(&draw(&view, usize::MAX))?;
        }
        Ok(Exit::FINE)
    }
}

fn show_without_rates(host: &Host, ports: &[PortRef], console: &mut Console) -> Outcome {
    let load = |&(device, port): &PortRef| PortLoad {
        state: port.state,
        line_rate_gbps: port.data_gbps(),
        ..PortLoad::unknown(&device.name, port.port)
    };
    let sample = Sample { time: host.time.clone(), ports: ports.iter().map(load).collect() };
    if host.devices.is_empty() {
        return console.show_listing(host, &sample);
    }
    console.show_line(&sample)?;
    console
        .aside(|it| it.paragraph(Tone::Warning, "A snapshot is one reading, and so has no rates."));
    Ok(Exit::FINE)
}
