//! `ibv counters`.

use std::time::Duration;

use serde::Serialize;

use super::{Cell, Document, Report, Table, Tone};
use crate::model::{Counter, Host};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Counters<'a> {
    interval_s: Option<f64>,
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
    pub fn new(host: &'a Host, earlier: Option<(&[Counter], Duration)>, all: bool) -> Self {
        let rate = |counter: &Counter| {
            earlier.and_then(|(before, interval)| {
                Some(counter.since(before)? as f64 / interval.as_secs_f64())
            })
        };
        let counters =
            host.counters().map(|counter| Row { counter, rate_per_s: rate(counter) }).collect();
        Self { interval_s: earlier.map(|(_, interval)| interval.as_secs_f64()), counters, all }
    }
}

impl Report for Counters<'_> {
    fn write(&self, document: &mut Document) {
        let row = |&Row { counter, rate_per_s }: &Row| {
            let unit = if counter.counts_bytes() { " B" } else { "" };
            [
                Cell::of(format!("{}/{}", counter.device, counter.port)),
                Cell::of(&counter.name),
                Cell::maybe(counter.value.map(|value| format!("{value}{unit}"))),
                Cell::maybe(rate_per_s.map(|rate| format!("{rate:.1}"))),
                Cell::maybe(counter.saturated.then_some("saturated")).toned(Tone::Warning),
            ]
        };
        let shown: Vec<_> = self
            .counters
            .iter()
            .filter(|row| self.all || row.counter.value.unwrap_or(0) != 0)
            .map(row)
            .collect();
        let unreadable = self.counters.iter().filter(|row| row.counter.value.is_none()).count();
        let zero = self.counters.len().saturating_sub(shown.len() + unreadable);
        document.table(
            Table::new(["PORT", "COUNTER", "VALUE", "PER SECOND", "NOTE"], shown)
                .optional(&["NOTE", "PER SECOND"]),
        );
        if !self.all {
            document.paragraph(
                Tone::Faint,
                format!(
                    "--all also shows {zero} that are zero and {unreadable} that cannot be read."
                ),
            );
        }
    }
}
