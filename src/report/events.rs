//! `ibv asyncwatch`: a line an event, and a summary at the end.

use std::time::SystemTime;

use serde::Serialize;

use super::{Cell, Document, Report, Table, Text, Tone};
use crate::model::host::{Change, Event, EventKind, FlapTally, Flaps};
use crate::model::text;

impl Report for Event {
    fn write(&self, document: &mut Document) {
        let port = self.port.map(|port| format!("/{port}")).unwrap_or_default();
        let place = format!("{}{port}", self.device.as_deref().unwrap_or("-"));
        let tone = match self.event {
            EventKind::PORT_ERR | EventKind::DEVICE_FATAL | EventKind::DEVICE_REMOVED => Tone::Bad,
            EventKind::PORT_ACTIVE | EventKind::DEVICE_ADDED => Tone::Good,
            // A subnet manager sends these whenever it takes over.
            EventKind::CLIENT_REREGISTER | EventKind::SM_CHANGE => Tone::Faint,
            _ => Tone::Warning,
        };
        let down =
            self.down_s.map(|seconds| format!(" after {seconds:.1} s down")).unwrap_or_default();
        let gid = self.gid.map(|gid| format!(" {gid}")).unwrap_or_default();
        document.line(tone, format!("{}  {place}  {}{gid}{down}", self.time, self.event));
        for Change { field, index, old, new } in &self.changes {
            let index = index.map(|index| format!(" {index}")).unwrap_or_default();
            let [old, new] = [old, new].map(|value| value.as_deref().unwrap_or("empty"));
            document.line(Tone::Plain, format!("    {field}{index}: {old} -> {new}"));
        }
        if let Some(note) = &self.note {
            document.labelled(Text::plain("    "), Text::new(Tone::Warning, note));
        }
    }
}

/// The last line of a stream. It has an event's keys, so that one filter can read every line.
#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Summary {
    time: String,
    hostname: Option<String>,
    device: (),
    port: (),
    event: EventKind,
    events: u64,
    flaps: Vec<Flaps>,
    /// Whether a replayed log stops in the middle of a line.
    pub cut_short: bool,
}

impl Summary {
    pub fn new(time: String, hostname: Option<String>, tally: &FlapTally) -> Self {
        Self {
            time,
            hostname,
            device: (),
            port: (),
            event: EventKind::SUMMARY,
            events: tally.events,
            flaps: tally.flaps(),
            cut_short: false,
        }
    }

    /// It has the time and the host of the last event.
    pub fn of_log(tally: &FlapTally) -> Self {
        match &tally.last {
            Some(last) => Self::new(last.time.clone(), last.hostname.clone(), tally),
            None => Self::new(
                humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
                None,
                tally,
            ),
        }
    }
}

impl Report for Summary {
    fn write(&self, document: &mut Document) {
        let flapped = if self.flaps.is_empty() {
            "no port".into()
        } else {
            text::count(self.flaps.len(), "port")
        };
        document.line(
            Tone::Strong,
            format!("{}; {flapped} went down.", text::count(self.events as usize, "event")),
        );
        let is_of_one_host = self.flaps.iter().all(|flaps| flaps.hostname == self.hostname);
        let row = |flaps: &Flaps| {
            let host = flaps.hostname.as_ref().filter(|_| !is_of_one_host);
            let host = host.map(|name| format!("{name} ")).unwrap_or_default();
            [
                Cell::of(format!("{host}{}/{}", flaps.device, flaps.port)),
                Cell::of(flaps.times_down),
                Cell::of(format!("{:.1} s", flaps.down_s)),
                Cell::of(format!("{:.1} s", flaps.longest_down_s)),
                if flaps.still_down { Cell::of("down").toned(Tone::Bad) } else { Cell::of("up") },
            ]
        };
        if !self.flaps.is_empty() {
            document.table(Table::new(
                ["PORT", "FLAPS", "DOWN FOR", "LONGEST", "NOW"],
                self.flaps.iter().map(row),
            ));
        }
    }
}
