use std::path::Path;
use std::time::Duration;

use super::options::duration;
use super::{Console, Exit, Global, Outcome};
use crate::files::demo;
use crate::files::event_log::EventLog;
use crate::host::{self, watch};
use crate::model::host::{Event, FlapTally};
use crate::model::{Result, text};
use crate::report::Tone;
use crate::report::events::Summary;
use crate::subnet::watch::LiveEvents;
use crate::sys::cancel::Cancel;

/// Report port and device events as they happen
///
/// Watches every device, also those that appear later, and says what each event changed. It ends
/// with a summary of the flaps. With --from it replays a log that --json wrote.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv asyncwatch
  ibv asyncwatch -d mlx5_0,mlx5_1 --duration 12h --json > night.jsonl
  ibv asyncwatch --from night.jsonl"))]
pub struct Args {
    /// Watch only these devices or ports; separate them by commas, or repeat the option
    #[arg(short, long, value_name = "DEVICE", value_delimiter = ',')]
    device: Vec<String>,
    /// Stop after this many events
    #[arg(short = 'n', long, value_name = "N", value_parser = text::number::<usize>)]
    count: Option<usize>,
    /// Stop after this long
    #[arg(long, value_parser = duration)]
    duration: Option<Duration>,
    /// Also report the InfiniBand subnet's ports and groups as they come and go
    #[arg(long)]
    subnet: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        global.refuse_html("asyncwatch")?;
        let summary = if global.demo {
            console.announce_demo();
            Summary::of_log(&self.replay(demo::events().into_iter().map(Ok), console)?)
        } else if let Some(path) = &global.from {
            self.replay_file(path, console)?
        } else {
            global.require_live("asyncwatch")?;
            self.watch(console)?
        };
        console.show_line(&summary)?;
        Ok(Exit::FINE)
    }

    fn watch(&self, console: &mut Console) -> anyhow::Result<Summary> {
        let cancel = Cancel::on_signals()?;
        if self.subnet {
            cancel.on_hangup_too()?;
        }
        let events = LiveEvents::start(&self.device, self.subnet, self.duration, &cancel)?;
        for failure in &events.not_watched {
            console.tell(Tone::Warning, &failure.message);
        }
        let sources = events.sources();
        match &events.no_device {
            Some(reason) if sources.is_empty() => {
                console.tell(Tone::Warning, format!("Watching for a device to appear; {reason}."));
            }
            _ => console.tell(Tone::Faint, format!("Watching {}.", text::short_list(&sources, 32))),
        }
        let tally = self.show_each(events, console)?;
        Ok(Summary::new(watch::now(), Some(host::hostname()), &tally))
    }

    fn replay_file(&self, path: &Path, console: &mut Console) -> Result<Summary> {
        let mut log = EventLog::open(path)?;
        let mut summary = Summary::of_log(&self.replay(&mut log, console)?);
        if let Some(line) = log.cut_at {
            let text =
                format!("The log stops in the middle of line {line}; later events are lost.");
            console.tell(Tone::Warning, text);
            summary.cut_short = true;
        }
        Ok(summary)
    }

    /// A log knows devices by name only.
    fn replay(
        &self,
        events: impl Iterator<Item = Result<Event>>,
        console: &mut Console,
    ) -> Result<FlapTally> {
        if self.duration.is_some() || self.subnet {
            console.tell(Tone::Warning, "--duration and --subnet have no effect on a replay.");
        }
        let mut unseen = self.device.clone();
        let is_wanted = |event: &Result<Event>| {
            let Ok(event) = event else { return true };
            unseen.retain(|name| !event.is_of(name));
            self.device.is_empty() || self.device.iter().any(|name| event.is_of(name))
        };
        let tally = self.show_each(events.filter(is_wanted), console)?;
        let is_whole = self.count.is_none_or(|count| tally.events < count as u64);
        if is_whole && !unseen.is_empty() {
            console
                .tell(Tone::Warning, format!("The log has no event of {}.", text::list(&unseen)));
        }
        Ok(tally)
    }

    fn show_each(
        &self,
        events: impl Iterator<Item = Result<Event>>,
        console: &mut Console,
    ) -> Result<FlapTally> {
        let mut tally = FlapTally::default();
        for event in events.take(self.count.unwrap_or(usize::MAX)) {
            let event = event?;
            console.show_line(&event)?;
            tally.add(event);
            if console.is_closed() {
                break;
            }
        }
        Ok(tally)
    }
}
