//! `ibv counters`, as a table or for Prometheus.

use std::fmt::Write;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Cell, Page, Report, Table, Tone};
use crate::model::*;

#[derive(Serialize, JsonSchema)]
pub struct Counters<'a> {
    interval_s: Option<f64>,
    counters: Vec<Row<'a>>,
    #[serde(skip)]
    all: bool,
}

#[derive(Serialize, JsonSchema)]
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
    fn draw(&self, page: &mut Page) {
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
        page.table(
            &Table::new(["PORT", "COUNTER", "VALUE", "PER SECOND", "NOTE"], shown)
                .optional(&["NOTE", "PER SECOND"]),
        );
        if !self.all {
            page.paragraph(
                Tone::Faint,
                format!(
                    "--all also shows {zero} that are zero and {unreadable} that cannot be read."
                ),
            );
        }
    }
}

/// The text format. A counter's own name is a label, since a driver may call it anything.
pub fn prometheus(host: &Host) -> String {
    let label = |value: &str| {
        let lines: Vec<_> = value
            .split('\n')
            .map(|line| text::printable(line).replace('\\', "\\\\").replace('"', "\\\""))
            .collect();
        lines.join("\\n")
    };
    let sample = |counter: &Counter, value: Option<u64>| {
        Some(format!(
            "{{device=\"{}\",port=\"{}\",counter=\"{}\"}} {}",
            label(&counter.device),
            counter.port,
            label(&counter.name),
            value?
        ))
    };
    let values = |bytes| {
        host.counters()
            .filter(|c| c.counts_bytes() == bytes)
            .filter_map(|c| sample(c, c.value))
            .collect::<Vec<_>>()
    };
    let saturated =
        host.counters().filter_map(|counter| sample(counter, counter.saturated.then_some(1)));
    let active = host.ports().filter(|(_, port)| port.state.is_some()).map(|(device, port)| {
        let description = label(device.node_desc.as_deref().unwrap_or_default());
        format!(
            "{{device=\"{}\",port=\"{}\",node_desc=\"{description}\"}} {}",
            label(&device.name),
            port.port,
            u8::from(port.is_active())
        )
    });
    let mut out = String::new();
    for (name, kind, help, samples) in [
        ("ibv_port_active", "gauge", "Whether the port is active.", active.collect()),
        ("ibv_port_data_bytes_total", "counter", "Data sent or received.", values(true)),
        ("ibv_port_events_total", "counter", "Packets, errors and other events.", values(false)),
        (
            "ibv_port_saturated",
            "gauge",
            "The count has stopped at its largest value.",
            saturated.collect(),
        ),
    ] {
        let _ = writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}");
        samples.iter().for_each(|sample| _ = writeln!(out, "{name}{sample}"));
    }
    out
}
