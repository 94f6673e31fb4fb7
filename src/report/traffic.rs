//! What the reports of the traffic tests share.

use super::document::Bar;
use super::{Block, Document, Text, Tone};
use crate::model::host::{CounterChange, Role};
use crate::model::traffic::{Flow, PortAddress};
use crate::model::{Failure, GidType, Mtu, Protocol, text};

pub fn describe(port: &PortAddress) -> String {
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
pub fn write_counters(document: &mut Document, place: &str, counters: &[CounterChange]) {
    if counters.is_empty() {
        return;
    }
    let rises = counters.iter().map(|counter| format!("{}+{}", counter.name, counter.change));
    let label = Text::new(Tone::Faint, format!("Counters that rose at {place}: "));
    document.labelled(label, Text::plain(text::short_list(rises, 24)));
}

/// A bar for each flow, where there are several. `figure` gives its length and its words.
pub fn write_flows(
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

pub fn write_verdict(document: &mut Document, is_pass: bool, counts: String) {
    let (tone, word) = if is_pass { (Tone::Good, "ok") } else { (Tone::Bad, "failed") };
    document.verdict(tone, word, counts);
}

/// The end of the line that describes a test. `None` if the run ended before it had an MTU.
pub fn describe_connection(local: &PortAddress, mtu: Option<Mtu>, cm: bool) -> Option<String> {
    // iWARP leaves the size of packets to TCP.
    let mtu =
        if local.protocol == Protocol::Iwarp { String::new() } else { format!(", MTU {}", mtu?) };
    Some(mtu + if cm { ", through the connection manager" } else { "" })
}

pub fn write_peer_failure(document: &mut Document, failure: Option<&Failure>) {
    if let Some(failure) = failure {
        let label = Text::new(Tone::Bad, "The peer failed too: ");
        document.labelled(label, Text::plain(&failure.message));
    }
}
