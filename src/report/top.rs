//! `ibv top`: one sample as a line, or as a screen with the samples before it.

use std::collections::VecDeque;

use serde::Serialize;

use super::{Cell, Document, Report, Table, Tone};
use crate::model::host::{PortLoad, Reachability};
use crate::model::{PortState, text};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// No screen is wide enough for more.
const MAX_KEPT: usize = 400;

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Sample {
    /// In RFC 3339.
    pub time: Option<String>,
    pub ports: Vec<PortLoad>,
}

fn name(port: &PortLoad) -> String {
    format!("{}/{}", port.device, port.port)
}

fn state(port: &PortLoad) -> (String, Tone) {
    match (port.reading, port.state) {
        (Reachability::Ok, Some(PortState::ACTIVE)) => ("active".into(), Tone::Plain),
        (Reachability::Ok, state) => (state.map_or("-".into(), |it| it.to_string()), Tone::Warning),
        (reading, _) => (reading.to_string(), Tone::Bad),
    }
}

/// In at most five columns: `0`, `0.5`, `312`, `4.1k`, `240M`.
fn events(rate: f64) -> String {
    let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (scale, unit) = units.into_iter().find(|(scale, _)| rate >= *scale).unwrap_or((1.0, ""));
    let decimals = usize::from(rate > 0.0 && rate / scale < 10.0);
    format!("{:.decimals$}{unit}", rate / scale)
}

fn gbps(rate: f64) -> String {
    let decimals = if rate < 0.0005 {
        0
    } else if rate < 1.0 {
        3
    } else {
        1
    };
    format!("{rate:.decimals$}")
}

fn troubles(port: &PortLoad) -> [(&'static str, Option<f64>); 4] {
    [
        ("resent", port.retransmissions_per_s),
        ("pauses", port.pauses_per_s),
        ("notices", port.congestion_notices_per_s),
        ("errors", port.errors_per_s),
    ]
}

impl Report for Sample {
    fn write(&self, document: &mut Document) {
        let describe = |port: &PortLoad| {
            let mut words = format!("{} {}", name(port), state(port).0);
            if let Some((rx, tx)) = port.rx_gbps.zip(port.tx_gbps) {
                words += &format!(" rx {} tx {} Gb/s", gbps(rx), gbps(tx));
            }
            for (name, rate) in troubles(port) {
                words.extend(
                    rate.filter(|&rate| rate > 0.0).map(|it| format!(" {name} {}/s", events(it))),
                );
            }
            words
        };
        let ports = text::list(self.ports.iter().map(describe));
        document.line(Tone::Plain, format!("{}  {ports}", self.time.as_deref().unwrap_or("-")));
    }
}

/// The latest sample, and each port's traffic before it.
pub struct Screen {
    latest: Sample,
    history: Vec<VecDeque<Option<f64>>>,
}

impl Screen {
    pub fn new(first: Sample) -> Self {
        Self { history: vec![VecDeque::new(); first.ports.len()], latest: first }
    }

    pub fn add(&mut self, sample: Sample) {
        for (history, port) in self.history.iter_mut().zip(&sample.ports) {
            history.push_back(port.gbps());
            history.drain(..history.len().saturating_sub(MAX_KEPT));
        }
        self.latest = sample;
    }

    /// It fits a terminal of this size, unless that is too narrow for the figures alone.
    pub fn document(&self, title: &str, width: usize, height: usize) -> Document {
        /// The columns other than the port and the sparkline, with every gap.
        const FIGURES: usize = 61;
        let ports = &self.latest.ports;
        let longest_name = ports.iter().map(|port| name(port).len()).fold(4, usize::max);
        let room = width.saturating_sub(FIGURES + longest_name).min(MAX_KEPT);
        let rows = ports.iter().zip(&self.history).map(|(port, history)| row(port, history, room));
        let shown = height.saturating_sub(3).max(1);
        let titles = [
            "PORT", "STATE ", "    RX", "    TX", " USE", "LOAD", "RESENT", "PAUSE", "  CNP",
            "ERROR",
        ];

        let mut document = Document::default();
        document.line(
            Tone::Strong,
            format!("{title}  {}", self.latest.time.as_deref().unwrap_or_default()),
        );
        document.table(Table::new(titles, rows.take(shown)).optional(&["LOAD"]));
        document.line(
            Tone::Faint,
            match ports.len().checked_sub(shown) {
                Some(more @ 1..) => format!(
                    "There is no room for {}; -d chooses. q quits.",
                    text::count(more, "port")
                ),
                _ => "RX and TX are in Gb/s; the last four columns are per second. q quits.".into(),
            },
        );
        document
    }
}

fn row(port: &PortLoad, history: &VecDeque<Option<f64>>, room: usize) -> [Cell; 10] {
    let figure = |words: Option<String>, width: usize| {
        Cell::of(format!("{:>width$}", words.as_deref().unwrap_or("-")))
    };
    let trouble = |rate: Option<f64>, width, tone| {
        figure(rate.map(events), width).toned(if rate > Some(0.0) { tone } else { Tone::Faint })
    };
    let (state, tone) = state(port);
    [
        Cell::of(name(port)),
        Cell::of(state).toned(tone),
        figure(port.rx_gbps.map(gbps), 6),
        figure(port.tx_gbps.map(gbps), 6),
        figure(port.share_of_line_rate().map(|share| format!("{:.0}%", 100.0 * share)), 4),
        Cell::maybe((room >= 4).then(|| sparkline(history, port.line_rate_gbps, room)))
            .toned(Tone::Good),
        trouble(port.retransmissions_per_s, 6, Tone::Warning),
        trouble(port.pauses_per_s, 5, Tone::Plain),
        trouble(port.congestion_notices_per_s, 5, Tone::Plain),
        trouble(port.errors_per_s, 5, Tone::Bad),
    ]
}

/// Its full height is the line rate or, on a port that has none, the most that it shows.
fn sparkline(history: &VecDeque<Option<f64>>, line_rate: Option<f64>, room: usize) -> String {
    let shown = history.iter().skip(history.len().saturating_sub(room));
    let top = line_rate.unwrap_or(shown.clone().flatten().copied().fold(0.0, f64::max));
    let bar = |gbps: &Option<f64>| {
        gbps.map_or(' ', |it| BARS[((it / top * 7.0).round() as usize).min(7)])
    };
    format!("{:>room$}", shown.map(bar).collect::<String>())
}
