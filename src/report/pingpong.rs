//! `ibv pingpong`: the choices made, the counts, the times, and what went wrong.

use serde::Serialize;

use super::document::Bar;
use super::{Block, Cell, Document, Report, Table, Text, Tone};
use crate::doctor::verdict;
use crate::model::host::{CounterChange, Role};
use crate::model::traffic::{
    Bucket, Flow, PingpongResult, PortAddress, RoundTrips, Tally, Transport,
};
use crate::model::{Failure, GidType, Protocol, text};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Pingpong<'a> {
    ok: bool,
    /// The size and the times are of the last size tried; the counts are of all.
    size: Option<u32>,
    sent: u64,
    received: u64,
    lost: u64,
    corrupt: u64,
    rtt_us: Option<&'a RoundTrips>,
    first_failing_size: Option<u32>,
    /// Whether a CPU stood in for an adapter at either end.
    software: bool,
    #[serde(flatten)]
    result: &'a PingpongResult,
}

fn total(result: &PingpongResult, count: fn(&Tally) -> u64) -> u64 {
    result.sizes.iter().map(count).fold(0, u64::saturating_add)
}

impl<'a> Pingpong<'a> {
    pub fn new(result: &'a PingpongResult) -> Self {
        Self {
            ok: verdict::pingpong(result).is_pass(),
            size: result.sizes.last().map(|tally| tally.size),
            sent: total(result, |tally| tally.sent),
            received: total(result, |tally| tally.received),
            lost: total(result, |tally| tally.lost),
            corrupt: total(result, |tally| tally.corrupt),
            rtt_us: result.sizes.last().and_then(|tally| tally.rtt_us.as_ref()),
            first_failing_size: result
                .sizes
                .iter()
                .find(|tally| !tally.is_clean())
                .map(|tally| tally.size),
            software: result.local.iter().chain(&result.peer).any(|port| port.software),
            result,
        }
    }
}

pub(super) fn describe(port: &PortAddress) -> String {
    let version = match port.gid_type {
        Some(GidType::ROCE_V1) => " v1",
        Some(GidType::ROCE_V2) => " v2",
        _ => "",
    };
    let mut parts = vec![port.port_name(), format!("{}{version}", port.protocol.label())];
    parts.extend(port.has_lid().then(|| format!("LID {}", port.lid)));
    match port.protocol {
        Protocol::Iwarp => parts.extend(port.ip.map(|ip| ip.to_string())),
        _ => parts.push(format!("GID {} ({})", port.gid_index, port.gid.ip())),
    }
    parts.extend(port.pkeys.first().map(|key| format!("P_Key {}", key.pkey)));
    parts.extend((port.role() != Role::Rail).then(|| format!("not a rail ({})", port.role())));
    text::list(parts)
}

/// `place` is "this end" or "the peer".
pub(super) fn write_counters(document: &mut Document, place: &str, counters: &[CounterChange]) {
    if counters.is_empty() {
        return;
    }
    let rises = counters.iter().map(|counter| format!("{}+{}", counter.name, counter.change));
    let label = Text::new(Tone::Faint, format!("Counters that rose at {place}: "));
    document.labelled(label, Text::plain(text::short_list(rises, 24)));
}

/// A bar for each flow, where there are several. `figure` gives its length and its words.
pub(super) fn write_flows(
    document: &mut Document,
    flows: &[Flow],
    figure: impl Fn(usize) -> Option<(f64, String)>,
) {
    let bar = |(position, flow): (usize, &Flow)| {
        let (value, figure) = figure(position)?;
        let label = flow.flow_label.map(|label| format!(", label {:>5}", label.0));
        let label = format!("flow {}{}", position + 1, label.unwrap_or_default());
        Some(Bar { label, value, figure })
    };
    let bars: Vec<_> = flows.iter().enumerate().filter_map(bar).collect();
    if bars.len() > 1 {
        document.gap();
        document.push(Block::Bars(bars));
    }
}

pub(super) fn write_verdict(document: &mut Document, is_pass: bool, counts: String) {
    let (tone, word) = if is_pass { (Tone::Good, "ok") } else { (Tone::Bad, "failed") };
    document.verdict(tone, word, counts);
}

/// Three or four digits are all that a measurement has.
fn rounded(microseconds: f64) -> String {
    let decimals = [10.0, 1000.0].iter().filter(|&&bound| microseconds < bound).count();
    format!("{microseconds:.decimals$}")
}

impl Report for Pingpong<'_> {
    fn write(&self, document: &mut Document) {
        let result = self.result;
        document.known_fields([
            ("local", result.local.as_ref().map(describe)),
            ("peer", result.peer.as_ref().map(describe)),
            ("test", self.describe_test()),
        ]);
        if !result.sizes.is_empty() && !result.is_unsupported() {
            document.gap();
            self.write_times(document);
            document.gap();
            self.write_counts(document);
            self.write_late_and_repeated(document);
            self.write_retransmissions(document);
        }
        for note in &result.notes {
            document.paragraph(Tone::Faint, note);
        }
        let own_counters = [&result.counters[..], &result.soft_counters].concat();
        write_counters(document, "this end", &own_counters);
        write_counters(document, "the peer", &result.peer_counters);
        if let Some(failure) = &result.peer_error {
            document.labelled(
                Text::new(Tone::Bad, "The peer failed too: "),
                Text::plain(&failure.message),
            );
        }
    }

    fn failure(&self) -> Option<&Failure> {
        self.result.error.as_ref()
    }
}

impl Pingpong<'_> {
    fn describe_test(&self) -> Option<String> {
        let result = self.result;
        let mut test = format!("{} {}", result.transport?.label(), result.op?);
        // iWARP leaves the size of packets to TCP.
        if result.local.as_ref().is_none_or(|local| local.protocol != Protocol::Iwarp) {
            test += &format!(", MTU {}", result.mtu?);
        }
        if result.cm {
            test += ", through the connection manager";
        }
        Some(test)
    }

    fn write_times(&self, document: &mut Document) {
        let row = |tally: &Tally| {
            let time = |pick: fn(&RoundTrips) -> f64| {
                Cell::maybe(tally.rtt_us.as_ref().map(pick).map(rounded))
            };
            // With fewer samples than this, a percentile would be the maximum by another name.
            let percentile = |samples_needed, pick| {
                if tally.timed() >= samples_needed { time(pick) } else { Cell::maybe(None::<u64>) }
            };
            let fault =
                |count| Cell::of(count).toned(if count == 0 { Tone::Plain } else { Tone::Bad });
            [
                Cell::of(text::bytes(tally.size.into())),
                Cell::of(tally.sent),
                fault(tally.lost),
                fault(tally.corrupt),
                time(|t| t.min),
                time(|t| t.p50),
                percentile(100, |t| t.p99),
                percentile(1000, |t| t.p999),
                time(|t| t.max),
                time(|t| t.mean),
            ]
        };
        let titles =
            ["SIZE", "SENT", "LOST", "CORRUPT", "MIN", "P50", "P99", "P99.9", "MAX", "MEAN"];
        let optional = &["P99.9", "MEAN", "MIN", "P99", "MAX", "P50"];
        document.table(Table::new(titles, self.result.sizes.iter().map(row)).optional(optional));
        if self.result.sizes.iter().any(|tally| tally.rtt_us.is_some()) {
            let whose =
                if self.software { " of a software endpoint, not of an adapter" } else { "" };
            document
                .paragraph(Tone::Faint, format!("Times are round trips in microseconds{whose}."));
        }
        write_flows(document, &self.result.flows, |flow| {
            let times = self.result.sizes.last()?.rtt_us_by_flow.get(flow)?.as_ref()?;
            Some((times.p50, format!("p50 {} us, max {}", rounded(times.p50), rounded(times.max))))
        });
        if let [Tally { histogram, .. }] = &self.result.sizes[..] {
            let bar = |bucket: &Bucket| Bar {
                label: format!("<= {:>7} us", rounded(bucket.up_to_us)),
                value: bucket.count as f64,
                figure: bucket.count.to_string(),
            };
            document.gap();
            document.push(Block::Bars(histogram.iter().map(bar).collect()));
        }
    }

    fn write_late_and_repeated(&self, document: &mut Document) {
        let late = total(self.result, |tally| tally.late);
        if late > 0 {
            let note = format!("Of the replies, {late} came late: counted, but not timed.");
            document.paragraph(Tone::Warning, note);
        }
        let duplicate = total(self.result, |tally| tally.duplicate);
        if duplicate > 0 {
            let copies = text::count(duplicate as usize, "duplicate");
            document.paragraph(Tone::Warning, format!("Besides the replies, {copies} came."));
        }
        let all_reached_server = self.result.server_received >= Some(self.sent);
        if self.lost > 0 && duplicate >= self.lost && all_reached_server {
            let note = "Every message reached the server, and as many came back. So the lost ones \
                        were probably overwritten while one end was held up, and not dropped by \
                        the network.";
            document.paragraph(Tone::Warning, note);
        }
    }

    /// A reliable transport hides a loss, and these are its only trace.
    fn write_retransmissions(&self, document: &mut Document) {
        let result = self.result;
        let sides =
            [(result.retransmissions, "this end"), (result.peer_retransmissions, "the peer")];
        let counts: Vec<_> = sides
            .into_iter()
            .filter_map(|(count, side)| Some(format!("{} at {side}", count.filter(|&n| n > 0)?)))
            .collect();
        if counts.is_empty() || !result.transport.is_some_and(Transport::is_reliable) {
            return;
        }
        let mut note =
            format!("Packets were sent again (retransmissions: {}).", text::list(counts));
        if result.local.iter().chain(&result.peer).any(|port| !port.is_soft()) {
            note += " A port counts those of other programs too.";
        }
        let is_material = verdict::has_lossy_path(result);
        document.paragraph(if is_material { Tone::Warning } else { Tone::Faint }, note);
    }

    fn write_counts(&self, document: &mut Document) {
        let Self { sent, received, lost, corrupt, result, .. } = self;
        let mut verdict =
            format!("{sent} sent, {received} received, {lost} lost, {corrupt} corrupt");
        if let Some(reached) = result.server_received.filter(|_| *lost > 0) {
            verdict += &format!("; {reached} reached the server");
        }
        if let Some(size) = self.first_failing_size.filter(|_| result.sizes.len() > 1) {
            verdict += &format!("; it starts to fail at {}", text::bytes(size.into()));
        }
        if verdict::has_lossy_path(result) {
            verdict += "; the path loses packets";
        }
        if result.interrupted {
            verdict += " (interrupted)";
        }
        write_verdict(document, self.ok, verdict);
    }
}
