//! `ibv trace`: a row for each cable of a path.

use serde::Serialize;

use super::errors_cell;
use super::rows::{EndRow, FindingRow};
use crate::model::fabric::{Link, Trace, TraceEnd};
use crate::model::{Finding, Lid, Speed, Width, text};
use crate::report::{Cell, Document, Report, Table, Tone, findings};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Traced<'a> {
    /// Whether the path arrives.
    complete: bool,
    to_lid: Lid,
    /// The rate of the slowest hop.
    rate_gbps: Option<f64>,
    hops: Vec<Hop<'a>>,
    findings: Vec<FindingRow<'a>>,
    #[serde(skip)]
    trace: &'a Trace,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct Hop<'a> {
    from: EndRow<'a>,
    to: EndRow<'a>,
    width: Width,
    speed: Speed,
    rate_gbps: Option<f64>,
    /// Whether it is the slowest, and another is faster.
    bottleneck: bool,
}

impl<'a> Traced<'a> {
    pub fn new(trace: &'a Trace, findings: &'a [Finding]) -> Self {
        let links = &trace.path.links;
        let rates = || links.iter().filter_map(Link::data_gbps);
        let least = rates().reduce(f64::min);
        let is_uneven = least != rates().reduce(f64::max);
        let hop = |link: &'a Link| Hop {
            from: EndRow::new(&trace.path, &link.ends[0]),
            to: EndRow::new(&trace.path, &link.ends[1]),
            width: link.width,
            speed: link.speed,
            rate_gbps: link.rate_gbps(),
            bottleneck: is_uneven && link.data_gbps() == least,
        };
        Self {
            complete: trace.end == TraceEnd::Arrived,
            to_lid: trace.destination,
            rate_gbps: links.iter().filter_map(Link::rate_gbps).reduce(f64::min),
            hops: links.iter().map(hop).collect(),
            findings: FindingRow::all(findings),
            trace,
        }
    }

    fn summary(&self) -> String {
        let path = &self.trace.path;
        let from = path.nodes[0].name();
        let last = path.nodes[self.trace.last_node()].name();
        let cables = text::count(self.hops.len(), "cable");
        if !self.complete {
            return format!(
                "the path from {from} to LID {} ends at {last}, after {cables}",
                self.to_lid
            );
        }
        let mut words = format!("from {from} to {last} (LID {}) over {cables}", self.to_lid);
        if let Some(gbps) = self.rate_gbps {
            words += &format!(", at {gbps} Gb/s");
        }
        let slowest = self.hops.iter().zip(&path.links).filter(|(hop, _)| hop.bottleneck);
        let slowest = text::list(slowest.map(|(_, link)| path.cable(link)));
        if slowest.is_empty() { words } else { format!("{words}; the bottleneck is {slowest}") }
    }
}

impl Report for Traced<'_> {
    fn write(&self, document: &mut Document) {
        match self.complete {
            true => document.verdict(Tone::Good, "arrives", self.summary()),
            false => document.verdict(Tone::Bad, "does not arrive", self.summary()),
        }
        let path = &self.trace.path;
        let row = |(hop, link): (&Hop, &Link)| {
            let [from, to] = path.ports_of(link).map(Cell::of);
            let tone = if hop.bottleneck { Tone::Warning } else { Tone::Plain };
            let rate = Cell::maybe(hop.rate_gbps).toned(tone);
            let lid = Cell::maybe(path.lid_of(&link.ends[1]));
            [from, to, lid, Cell::of(link.label()).toned(tone), rate, errors_cell(link)]
        };
        if !self.hops.is_empty() {
            document.gap();
            let titles = ["FROM", "TO", "LID", "LINK", "Gb/s", "ERRORS"];
            let rows = self.hops.iter().zip(&path.links).map(row);
            document.table(Table::new(titles, rows).optional(&["LID"]));
        }
        findings::write(document, self.findings.iter().map(|row| row.finding));
    }
}
