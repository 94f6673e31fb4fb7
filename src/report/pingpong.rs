//! `ibv pingpong`: the choices made, the counts, the times, and what went wrong.

use serde::Serialize;

use super::{Block, Cell, Document, Report, Table, Text, Tone};
use crate::doctor::verdict;
use crate::model::{
    Bucket, CounterChange, End, Failure, GidType, PingpongResult, Protocol, Role, RoundTrips,
    Tally, Transport, text,
};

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

impl<'a> Pingpong<'a> {
    pub fn new(result: &'a PingpongResult) -> Self {
        let sum =
            |count: fn(&Tally) -> u64| result.sizes.iter().map(count).fold(0, u64::saturating_add);
        Self {
            ok: verdict::pingpong(result).is_pass(),
            size: result.sizes.last().map(|tally| tally.size),
            sent: sum(|tally| tally.sent),
            received: sum(|tally| tally.received),
            lost: sum(|tally| tally.lost),
            corrupt: sum(|tally| tally.corrupt),
            rtt_us: result.sizes.last().and_then(|tally| tally.rtt_us.as_ref()),
            first_failing_size: result
                .sizes
                .iter()
                .find(|tally| !tally.is_clean())
                .map(|tally| tally.size),
            software: result.local.iter().chain(&result.peer).any(|end| end.software),
            result,
        }
    }
}

pub(super) fn describe(end: &End) -> String {
    let version = match end.gid_type {
        Some(GidType::ROCE_V1) => " v1",
        Some(GidType::ROCE_V2) => " v2",
        _ => "",
    };
    let mut parts = vec![end.port_name(), format!("{}{version}", end.protocol.label())];
    parts.extend(end.has_lid().then(|| format!("LID {}", end.lid)));
    match end.protocol {
        Protocol::IWARP => parts.extend(end.ip.map(|ip| ip.to_string())),
        _ => parts.push(format!("GID {} ({})", end.gid_index, end.gid.ip())),
    }
    parts.extend(end.pkeys.first().map(|key| format!("P_Key {}", key.pkey)));
    parts.extend((end.role() != Role::RAIL).then(|| format!("not a rail ({})", end.role())));
    text::list(parts)
}

pub(super) fn write_counters(document: &mut Document, label: &str, counters: &[CounterChange]) {
    let moved = counters.iter().map(|counter| format!("{}+{}", counter.name, counter.change));
    if !counters.is_empty() {
        document.labelled(Text::new(Tone::Faint, label), Text::plain(text::short_list(moved, 24)));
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
        let test = result.transport.zip(result.op).zip(result.mtu).map(|((transport, op), mtu)| {
            let through = if result.cm { ", through the connection manager" } else { "" };
            // iWARP leaves the size of packets to TCP.
            let is_iwarp = result.local.as_ref().is_some_and(|end| end.protocol == Protocol::IWARP);
            let mtu = if is_iwarp { String::new() } else { format!(", MTU {mtu}") };
            format!("{} {op}{mtu}{through}", transport.label())
        });
        document.known_fields([
            ("local", result.local.as_ref().map(describe)),
            ("peer", result.peer.as_ref().map(describe)),
            ("test", test),
        ]);
        if !result.sizes.is_empty() && !result.is_unsupported() {
            document.gap();
            self.write_times(document);
            document.gap();
            self.write_counts(document);
            self.write_retransmissions(document);
        }
        for note in &result.notes {
            document.paragraph(Tone::Faint, note);
        }
        write_counters(
            document,
            "moved here:  ",
            &[&result.counters[..], &result.soft_counters].concat(),
        );
        write_counters(document, "moved there: ", &result.peer_counters);
        if let Some(failure) = &result.peer_error {
            document.labelled(Text::new(Tone::Bad, "the peer: "), Text::plain(&failure.message));
        }
    }

    fn failure(&self) -> Option<&Failure> {
        self.result.error.as_ref()
    }
}

impl Pingpong<'_> {
    fn write_times(&self, document: &mut Document) {
        let row = |tally: &Tally| {
            let time = |pick: fn(&RoundTrips) -> f64| {
                Cell::maybe(tally.rtt_us.as_ref().map(pick).map(rounded))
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
                time(|t| t.p99),
                time(|t| t.p999),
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
        if let [Tally { histogram, .. }] = &self.result.sizes[..] {
            let bar =
                |bucket: &Bucket| (format!("<= {:>7} us", rounded(bucket.up_to_us)), bucket.count);
            document.gap();
            document.push(Block::Histogram(histogram.iter().map(bar).collect()));
        }
    }

    /// A reliable transport hides a loss, and these are its only trace.
    fn write_retransmissions(&self, document: &mut Document) {
        let result = self.result;
        let ends = [(result.retransmissions, "here"), (result.peer_retransmissions, "there")];
        let counts: Vec<_> = (ends.into_iter())
            .filter_map(|(count, place)| Some(format!("{} {place}", count.filter(|&n| n > 0)?)))
            .collect();
        if !counts.is_empty() && result.transport.is_some_and(Transport::is_reliable) {
            let counts = format!("{}, in all of the port's traffic", text::list(counts));
            document.labelled(Text::new(Tone::Faint, "retransmissions: "), Text::plain(counts));
        }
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
        if result.interrupted {
            verdict += " (interrupted)";
        }
        write_verdict(document, self.ok, verdict);
    }
}
