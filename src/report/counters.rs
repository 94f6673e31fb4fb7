//! `ibv counters`: each port's counters and, over an interval, their rates.

use serde::Serialize;

use super::{Cell, Document, Report, Table, Tone};
use crate::model::host::{Counter, EarlierReading, Host};
use crate::model::text;

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Counters<'a> {
    interval_s: Option<f64>,
    /// Whether a signal cut the interval short.
    interrupted: bool,
    /// The devices that went away during the interval.
    removed: Vec<&'a str>,
    counters: Vec<Row<'a>>,
    #[serde(skip)]
    all: bool,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct Row<'a> {
    #[serde(flatten)]
    counter: &'a Counter,
    /// With `--interval`.
    rate_per_s: Option<f64>,
}

impl<'a> Counters<'a> {
    pub fn new(host: &'a Host, earlier: Option<&'a EarlierReading>, all: bool) -> Self {
        let interval_s = earlier.map(|earlier| earlier.elapsed.as_secs_f64());
        let mut counters = Vec::new();
        for device in &host.devices {
            let before = earlier.map(|earlier| earlier.counters_of(device)).unwrap_or_default();
            for counter in device.counters.iter().flatten() {
                let rise = counter.since(before).zip(interval_s);
                let rate_per_s = rise.map(|(rise, seconds)| rise as f64 / seconds);
                counters.push(Row { counter, rate_per_s });
            }
        }
        let removed = earlier.into_iter().flat_map(|earlier| earlier.removed_by(host));
        Self {
            interval_s,
            interrupted: earlier.is_some_and(|earlier| earlier.interrupted),
            removed: removed.map(|device| device.name.as_str()).collect(),
            counters,
            all,
        }
    }

    /// `None` if the table has every counter.
    fn what_is_hidden(&self) -> Option<String> {
        let count = |value| self.counters.iter().filter(|row| row.counter.value == value).count();
        let at_zero = |zero| format!("{} at zero", text::count(zero, "counter"));
        let hidden = match (count(Some(0)), count(None)) {
            _ if self.all => return None,
            (0, 0) => return None,
            (zero, 0) => at_zero(zero),
            (0, unread) => format!("{} that cannot be read", text::count(unread, "counter")),
            (zero, unread) => format!("{}, and {unread} that cannot be read", at_zero(zero)),
        };
        Some(format!("The table leaves out {hidden}; --all shows every one."))
    }
}

impl Report for Counters<'_> {
    fn write(&self, document: &mut Document) {
        let is_shown = |row: &&Row| self.all || row.counter.value.is_some_and(|value| value != 0);
        let rows: Vec<_> = self.counters.iter().filter(is_shown).map(cells).collect();
        if !rows.is_empty() {
            document
                .table(Table::new(["PORT", "COUNTER", "VALUE", "RATE"], rows).optional(&["RATE"]));
        } else if self.counters.is_empty() && self.removed.is_empty() {
            document.paragraph(Tone::Plain, "These ports have no counters in sysfs.");
        }
        document.paragraphs(Tone::Faint, self.what_is_hidden());
        if let Some(seconds) = self.interval_s.filter(|_| self.interrupted) {
            let words = format!("Interrupted: the rates are of the first {seconds:.1} s.");
            document.paragraph(Tone::Warning, words);
        }
        for device in &self.removed {
            document.paragraph(Tone::Warning, format!("{device} was removed during the interval."));
        }
    }
}

fn cells(&Row { counter, rate_per_s }: &Row) -> [Cell; 4] {
    let is_data = counter.meaning().is_bytes();
    let amount = |value| if is_data { text::rough_bytes(value) } else { value.to_string() };
    let rate = |rate| if is_data { text::bit_rate(rate) } else { format!("{rate:.1}/s") };
    let value = match counter.value.map(amount) {
        Some(amount) if counter.saturated => {
            Cell::of(format!("{amount} (saturated)")).toned(Tone::Warning)
        }
        amount => Cell::maybe(amount),
    };
    [
        Cell::of(format!("{}/{}", counter.device, counter.port)),
        Cell::of(&counter.name),
        value,
        Cell::maybe(rate_per_s.map(rate)),
    ]
}
