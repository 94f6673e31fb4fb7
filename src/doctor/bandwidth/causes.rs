//! What may explain a figure that is short. Each gives `None` if the evidence does not point to it.

use super::FULL_SHARE;
use crate::doctor::limits::LARGE_MESSAGE;
use crate::doctor::outcome::{Outcome, warning};
use crate::model::host::{CounterChange, Meaning, PcieRate};
use crate::model::traffic::{BandwidthEnd, BandwidthRun, Measurement};
use crate::model::{Mtu, text};

pub type Cause = fn(&BandwidthRun, &Measurement) -> Option<Outcome>;

/// Packet headers take a tenth to a third of a PCIe link. A figure far from that share, as behind
/// a hypervisor's invented bridges, says that the link is not what limits it.
const PCIE_SHARES: std::ops::RangeInclusive<f64> = 0.6..=1.0;

const CAUSES: &[Cause] = &[pcie, resent, pauses, congestion, numa, cpu, mtu, message_size, bond];

/// The address and the rate of each PCIe link of an end that could be what limits it to `gbps`.
pub fn limiting_links(end: &BandwidthEnd, gbps: f64) -> impl Iterator<Item = (&str, PcieRate)> {
    let links =
        end.facts.pcie.iter().filter_map(|link| Some((&*link.pci_address, link.trained()?)));
    links.filter(move |(_, rate)| PCIE_SHARES.contains(&(gbps / rate.gbps())))
}

pub fn pcie(run: &BandwidthRun, figure: &Measurement) -> Option<Outcome> {
    let line_rate = run.line_rate_gbps()?;
    let links = run.ends().flat_map(|end| {
        limiting_links(end, figure.gbps_each_way()).map(move |(address, rate)| (end, address, rate))
    });
    let narrow = links.filter(|(.., rate)| rate.gbps() * FULL_SHARE < line_rate);
    let (end, address, rate) = narrow.min_by(|a, b| a.2.gbps().total_cmp(&b.2.gbps()))?;
    Some(warning(
        format!(
            "the PCIe link of {} at {address} is {rate}, which carries {} before its own headers",
            end.name(),
            text::gbps(rate.gbps())
        ),
        "ibv doctor on that host tells whether the link trained low or the slot is too small",
    ))
}

/// The counters of a kind that rose, at each end that has any.
fn risen(run: &BandwidthRun, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
    let at_end = |end: &BandwidthEnd| {
        let wanted = end.facts.counters.iter().filter(|counter| is_wanted(&counter.name));
        let rise = |counter: &CounterChange| format!("{} +{}", counter.name, counter.change);
        let rises = text::short_list(wanted.map(rise), 4);
        (!rises.is_empty()).then(|| format!("{rises} on {}", end.name()))
    };
    let ends: Vec<_> = run.distinct_ends().filter_map(at_end).collect();
    (!ends.is_empty()).then(|| ends.join("; "))
}

pub fn resent(run: &BandwidthRun, _: &Measurement) -> Option<Outcome> {
    let is_resend = |name: &str| name == "retransmissions" || Meaning::of(name).is_retransmission();
    let counters = risen(run, is_resend)?;
    Some(warning(
        format!("of {} packets, some were lost and sent again ({counters})", run.packets()),
        "look for errors on the path's cables with ibv doctor --interval 10s on both hosts; on \
         Ethernet, see that PFC or ECN covers this traffic class (--tclass) on every hop",
    ))
}

pub fn pauses(run: &BandwidthRun, _: &Measurement) -> Option<Outcome> {
    let counters = risen(run, |name| Meaning::of(name) == Meaning::Pauses)?;
    Some(warning(
        format!("flow control held the sender back ({counters})"),
        "something further on is slower: the receiver's PCIe or memory, a slower link between \
         switches, or one that other traffic shares",
    ))
}

pub fn congestion(run: &BandwidthRun, _: &Measurement) -> Option<Outcome> {
    let counters = risen(run, |name| {
        matches!(Meaning::of(name), Meaning::CongestionNotices | Meaning::EcnMarks)
    })?;
    Some(warning(
        format!("a switch marked packets as congested, and the sender slowed down ({counters})"),
        "test again when the fabric is quiet; if it is, look for a slower link between switches, \
         and at their ECN thresholds",
    ))
}

pub fn numa(run: &BandwidthRun, _: &Measurement) -> Option<Outcome> {
    let end = run.ends().find(|end| end.facts.on_adapters_node == Some(false))?;
    Some(warning(
        format!(
            "the test may use no CPU of the NUMA node of {}, so its memory is far from it",
            end.name()
        ),
        "give the job or the container a CPU of that node; ibv devices shows which it is",
    ))
}

pub fn cpu(run: &BandwidthRun, figure: &Measurement) -> Option<Outcome> {
    if run.is_software() {
        return Some(Outcome::Note("a software device does an adapter's work on the CPU".into()));
    }
    let running = figure.transfers().filter_map(|transfer| transfer.running_share).reduce(f64::min);
    if let Some(share) = running.filter(|&share| share < 0.8) {
        return Some(warning(
            format!("the test's thread had a CPU for only {:.0}% of the time", share * 100.0),
            "give it a CPU of its own: look for other load, and for a container's CPU limit",
        ));
    }
    let waited =
        figure.transfers().filter_map(|transfer| transfer.waited_share).reduce(f64::min)?;
    (waited < 0.1).then(|| {
        warning(
            "the adapter was seldom waited for, so the test's own CPU set the pace",
            "send larger messages with -s",
        )
    })
}

pub fn mtu(run: &BandwidthRun, figure: &Measurement) -> Option<Outcome> {
    let mtu = run.mtu.filter(|&mtu| Some(mtu) < Mtu::from_bytes(4096))?;
    let most = run.payload_share()?;
    // Headers explain a figure that is near what they leave, and no lower one.
    (run.share_of_line_rate(figure)? >= most * 0.95).then(|| {
        warning(
            format!("at an MTU of {mtu}, headers leave {:.0}% of the line rate", most * 100.0),
            "use an RDMA MTU of 4096; on Ethernet, both interfaces and every hop need 4200 or more",
        )
    })
}

pub fn message_size(run: &BandwidthRun, figure: &Measurement) -> Option<Outcome> {
    (figure.size < LARGE_MESSAGE && !run.is_software()).then(|| {
        let size = text::bytes(figure.size.into());
        Outcome::Note(format!(
            "messages of {size} measure the rate of messages; 64 KiB fills a link"
        ))
    })
}

pub fn bond(run: &BandwidthRun, _: &Measurement) -> Option<Outcome> {
    let end = run.ends().find(|end| end.facts.data_rate_gbps > end.port.rate_gbps)?;
    Some(Outcome::Note(format!(
        "{} is a bond, and each queue pair uses one member; more of them (-q 16) spread better",
        end.name()
    )))
}

pub fn nothing(run: &BandwidthRun, figure: &Measurement) -> Option<Outcome> {
    if CAUSES.iter().any(|cause| cause(run, figure).is_some()) {
        return None;
    }
    let share = run.share_of_line_rate(figure)?;
    let share_text = format!("{:.0}% of the line rate", share * 100.0);
    if share >= run.payload_share().unwrap_or(FULL_SHARE) * 0.97 {
        return Some(Outcome::Note(format!("{share_text} is all that the packets' headers leave")));
    }
    let hosts = if run.peer.is_some() { "either host" } else { "this host" };
    let mut fix = "test each host against a third; if both are sound, look at the links between \
                   the switches, and at other traffic on them"
        .to_owned();
    if run.ends().any(|end| end.facts.gpu.is_some()) {
        fix = format!("test without --gpu: if that is fast, choose a nearer GPU; if not, {fix}");
    }
    Some(warning(format!("it is {share_text}, and nothing on {hosts} points to a cause"), fix))
}
