use std::time::{Duration, Instant};

use super::options::duration;
use super::{Console, Exit, Global, Outcome};
use crate::advice::stack::{no_device, require_usable};
use crate::files::{demo, event_log};
use crate::host::watch::{self, Wanted, Watcher};
use crate::host::{self, Machine, Scope};
use crate::model::{Event, Failure, FlapTally, Selector, Source, text};
use crate::report::Tone;
use crate::report::events::Summary;
use crate::subnet::events::Subscription;
use crate::subnet::{self, Need};
use crate::sys::wait;

/// Report port and device events as they happen
///
/// Watches every device, also those that appear later, and says what each event changed. It ends
/// with a summary of the flaps. With --from it replays a log that --json wrote.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv asyncwatch
  ibv asyncwatch -d mlx5_0 -d mlx5_1 --duration 12h --json > night.jsonl
  ibv asyncwatch --from night.jsonl"))]
pub struct Args {
    /// Watch only this device or port; may be repeated
    #[arg(short, long, alias = "ib-dev", value_name = "DEVICE")]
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

type Events<'a> = Box<dyn Iterator<Item = Result<Event, Failure>> + 'a>;

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        global.refuse_html("asyncwatch")?;
        let events: Events = if global.demo {
            console.announce_demo();
            Box::new(self.named(demo::events().into_iter().map(Ok)))
        } else if let Some(path) = &global.from {
            Box::new(self.named(event_log::read(path)))
        } else {
            global.require_live("asyncwatch")?;
            self.live(console)?
        };
        let (mut tally, mut last_time) = (FlapTally::default(), None);
        for event in events.take(self.count.unwrap_or(usize::MAX)) {
            let event = event?;
            console.show_line(&event)?;
            tally.add(&event);
            last_time = Some(event.time).filter(|_| global.source() != Source::LIVE);
            if console.is_closed() {
                break;
            }
        }
        console.show_line(&Summary::new(last_time.unwrap_or_else(watch::now), &tally))?;
        Ok(Exit::FINE)
    }

    /// A log knows devices by name only.
    fn named<'a>(
        &'a self,
        events: impl Iterator<Item = Result<Event, Failure>> + 'a,
    ) -> impl Iterator<Item = Result<Event, Failure>> {
        let is_named = |event: &Event, wanted: &String| {
            let (name, port) = wanted
                .split_once(['/', ':'])
                .map_or((&**wanted, None), |(n, p)| (n, p.parse().ok()));
            event.device.as_deref() == Some(name)
                && port.zip(event.port).is_none_or(|(a, b): (u8, u8)| a == b)
        };
        events.filter(move |event| {
            self.device.is_empty()
                || event
                    .as_ref()
                    .map_or(true, |event| self.device.iter().any(|d| is_named(event, d)))
        })
    }

    fn live(&self, console: &Console) -> anyhow::Result<Events<'_>> {
        let selector = Selector { device: self.device.first().cloned(), port: None };
        let client =
            self.subnet.then(|| subnet::open(&selector, None, Need::Subnet)).transpose()?;
        let machine = Machine::live()?;
        let mut host = machine.read(Scope { verbs: true, ..Scope::LISTING }, None)?;
        let mut wanted: Vec<Wanted> = Vec::new();
        // Under a simulator, libibumad has a port that sysfs has not.
        let only_subnet = self.subnet && host.devices.is_empty();
        for name in self.device.iter().filter(|_| !only_subnet) {
            let mut chosen = host.clone();
            host::narrow(&mut chosen, &Selector { device: Some(name.clone()), port: None })?;
            wanted.extend(
                chosen.ports().map(|(device, port)| (device.name.clone(), Some(port.port))),
            );
        }
        host.devices.retain(|device| {
            wanted.is_empty() || wanted.iter().any(|(name, _)| *name == device.name)
        });
        let faults: Vec<_> =
            host.devices.iter().filter_map(|device| require_usable(device).err()).collect();
        if let Some(first) =
            faults.first().filter(|_| faults.len() == host.devices.len() && !self.subnet)
        {
            return Err(first.clone().into());
        }

        let mut watcher = Watcher::new(machine, wanted);
        wait::catch_stop_signals()?;
        if self.subnet {
            wait::stop_on_hangup_too()?;
        }
        let mut subscription = client.map(Subscription::new).transpose()?;
        let mut names: Vec<_> = watcher.watching().into_iter().map(str::to_owned).collect();
        names.extend(
            subscription
                .iter()
                .map(|subscription| format!("the subnet of {}", subscription.port_name())),
        );
        console.aside(|document| {
            faults.iter().for_each(|failure| document.paragraph(Tone::Warning, &failure.message));
            match &names[..] {
                [] => document.paragraph(
                    Tone::Warning,
                    format!("Watching for a device to appear; {}.", no_device(&host)),
                ),
                names => document
                    .paragraph(Tone::Faint, format!("Watching {}.", text::short_list(names, 16))),
            }
        });
        let deadline = self.duration.map(|duration| Instant::now() + duration);
        Ok(Box::new(std::iter::from_fn(move || {
            let Some(subscription) = &mut subscription else {
                return watcher.next(deadline).map(Ok);
            };
            // libibumad's descriptor cannot always be polled with others, so the two take turns.
            while !wait::stop_requested()
                && deadline.is_none_or(|deadline| Instant::now() < deadline)
            {
                let own = watcher.next(Some(Instant::now() + Duration::from_millis(1))).map(Ok);
                if let Some(event) =
                    own.or_else(|| subscription.next(Duration::from_millis(200)).transpose())
                {
                    return Some(event);
                }
            }
            None
        })))
    }
}
