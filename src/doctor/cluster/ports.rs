//! Ports that are bad with everyone, and faults that cannot be put down to one port.

use std::collections::{BTreeMap, BTreeSet};

use super::hosts::{findings_about, is_telling};
use super::words::{self, Symptom, folded, on_rail};
use super::{Evidence, Grade, Judgement};
use crate::model::{Culprit, Pair, PairStatus, Phase, PortId, text};

enum Standing<'a> {
    /// With the pairs that show it.
    Guilty(Vec<(&'a Pair, Grade)>),
    /// Every pair of it was bad, and too few were with a sound partner.
    Undecided,
    Innocent,
}

fn standing<'a>(evidence: &Evidence<'a>, port: PortId) -> Standing<'a> {
    let pairs = evidence.pairs_of(port);
    if evidence.is_sound(port) || pairs.clone().next().is_none() {
        return Standing::Innocent;
    }
    let with_sound: Vec<_> =
        pairs.clone().filter(|(pair, _)| evidence.is_sound(pair.partner_of(port))).collect();
    let retests: Vec<_> =
        with_sound.iter().filter(|(pair, _)| pair.phase != Phase::SURVEY).collect();
    let is_always_bad = pairs.clone().all(|(_, grade)| grade.is_bad());
    let is_guilty = match retests.len() {
        0 => with_sound.len() >= 2 && is_always_bad,
        _ => retests.iter().all(|(_, grade)| grade.is_bad()),
    };
    if is_guilty {
        Standing::Guilty(with_sound)
    } else if is_always_bad {
        Standing::Undecided
    } else {
        Standing::Innocent
    }
}

pub fn is_guilty(evidence: &Evidence, port: PortId) -> bool {
    matches!(standing(evidence, port), Standing::Guilty(_))
}

pub fn judge(evidence: &Evidence, judgement: &mut Judgement) {
    let run = evidence.run;
    let mut guilty = Vec::new();
    let mut undecided = BTreeMap::<usize, Vec<PortId>>::new();
    for (id, port) in run.ports() {
        match standing(evidence, id) {
            Standing::Guilty(pairs) => guilty.push((id, pairs)),
            Standing::Undecided => undecided.entry(port.rail).or_default().push(id),
            Standing::Innocent => {}
        }
    }

    let kind_of = |pairs: &[(&Pair, Grade)]| Symptom::of(pairs.iter().copied()).kind();
    judgement.blamed_ports.extend(guilty.iter().map(|(id, pairs)| (*id, kind_of(pairs))));
    for of_host in guilty.chunk_by(|a, b| a.0.host == b.0.host) {
        let usable = run.hosts[of_host[0].0.host].ports.iter().filter(|port| port.error.is_none());
        let is_whole_host = of_host.len() == usable.count()
            && of_host.iter().all(|(_, pairs)| kind_of(pairs) == kind_of(&of_host[0].1));
        for together in of_host.chunks(if is_whole_host { of_host.len() } else { 1 }) {
            judgement.culprits.push(blame(evidence, together));
        }
    }

    // Rails that fail among the same hosts have one fault.
    let mut by_hosts = BTreeMap::<Vec<usize>, Vec<PortId>>::new();
    for ports in undecided.into_values() {
        by_hosts.entry(ports.iter().map(|port| port.host).collect()).or_default().extend(ports);
    }
    for ports in by_hosts.values() {
        let culprit = cannot_tell(evidence, ports);
        if run.interrupted {
            let hosts = folded(&culprit.hosts);
            judgement.notes.push(format!("Every pair of {hosts} was bad, and none was retried."));
        } else {
            judgement.culprits.push(culprit);
        }
    }
    for kind in 0..evidence.standards.kinds.len() {
        judgement.culprits.extend(slow_everywhere(evidence, kind));
    }
}

/// One port of a host, or all of them.
fn blame(evidence: &Evidence, guilty: &[(PortId, Vec<(&Pair, Grade)>)]) -> Culprit {
    let run = evidence.run;
    let ports: Vec<_> = guilty.iter().map(|(port, _)| *port).collect();
    let port = ports[0];
    let symptom = Symptom::of(guilty.iter().flat_map(|(_, pairs)| pairs.iter().copied()));
    let ends = symptom.pairs.iter().flat_map(|pair| pair.ends);
    let partners: BTreeSet<_> =
        ends.map(|end| end.host).filter(|&host| host != port.host).collect();
    let whom = match partners.len() {
        1 => " with a sound partner".to_owned(),
        count => format!(" with each of {count} partners"),
    };
    let (name, scope) = match ports.len() {
        1 => (run.port_name(port), direction(evidence, port, &symptom).to_owned()),
        count => (run.hosts[port.host].host.clone(), format!(" on all {count} ports")),
    };
    let measured = symptom.describe(evidence, &whom);
    let mut message = format!("{name} is {}{scope}: {measured}", symptom.adjective());
    let mut fix = symptom.fix();

    let findings = findings_about(run, &ports);
    let expected_rate = evidence.standards.of_port(port).line_rate_gbps;
    if let Some(finding) = findings.iter().find(|finding| is_telling(run, finding)) {
        message += &format!("; doctor finds that {}", finding.message);
        fix = finding.fix.clone().unwrap_or(fix);
    } else if let Some((rate, expected)) = run.port(port).rate_gbps.zip(expected_rate)
        && rate < expected
    {
        let (rate, expected) = (text::gbps(rate), text::gbps(expected));
        message += &format!("; its link runs at {rate}, and theirs at {expected}");
        fix = "reseat or replace the cable, and check the switch port's settings".into();
    }
    Culprit { located: true, message, fix, findings, ..words::culprit(run, symptom.kind(), &ports) }
}

/// Words for a port that is slow one way only.
fn direction(evidence: &Evidence, port: PortId, symptom: &Symptom) -> &'static str {
    let slow_below = evidence.standards.of_port(port).slow_below_gbps();
    let is_slow = |as_sender: bool| {
        let way = |pair: &Pair| usize::from((pair.ends[0] == port) != as_sender);
        symptom.median_of(|pair| pair.figures.gbps_each_way[way(pair)]) < Some(slow_below)
    };
    match (symptom.status, is_slow(true), is_slow(false)) {
        (PairStatus::SLOW, true, false) => " when it sends",
        (PairStatus::SLOW, false, true) => " when it receives",
        _ => "",
    }
}

fn cannot_tell(evidence: &Evidence, ports: &[PortId]) -> Culprit {
    let symptom = Symptom::of(ports.iter().flat_map(|&port| evidence.pairs_of(port)));
    unlocated(evidence, ports, &symptom)
}

/// A kind of port that agrees on a figure, and that figure is too low.
fn slow_everywhere(evidence: &Evidence, kind: usize) -> Option<Culprit> {
    evidence.standards.kinds[kind].missed_gbps?;
    let is_of_kind = |port: &PortId| evidence.standards.kind_of(*port) == kind;
    let is_short = |(pair, grade): &(&Pair, Grade)| {
        grade.is_short_like_its_peers && !grade.is_bad() && pair.ends.iter().any(is_of_kind)
    };
    let symptom = Symptom::of(evidence.pairs().filter(is_short));
    let ends = symptom.pairs.iter().flat_map(|pair| pair.ends);
    let ports = Vec::from_iter(ends.filter(is_of_kind).collect::<BTreeSet<_>>());
    (!ports.is_empty()).then(|| unlocated(evidence, &ports, &symptom))
}

fn unlocated(evidence: &Evidence, ports: &[PortId], symptom: &Symptom) -> Culprit {
    let run = evidence.run;
    let mut culprit = words::culprit(run, symptom.kind(), ports);
    let what = format!("{}{}", symptom.adjective(), on_rail(run, &culprit));
    let measured = symptom.describe(evidence, "");
    let (message, fix) = match &culprit.hosts[..] {
        [host] => (format!("{host} is {what}: {measured}"), symptom.fix()),
        [a, b] => (
            format!(
                "the pair {a} and {b} is {what}: {measured}; with two hosts it cannot be told \
                 which of them is at fault, or whether the path is"
            ),
            "test again with a third host, and run ibv doctor on both".to_owned(),
        ),
        hosts if symptom.status == PairStatus::UNREACHABLE => {
            (format!("every pair of {} is {what}: {measured}", folded(hosts)), symptom.fix())
        }
        hosts => (
            format!("every pair of {} is {what}: {measured}", folded(hosts)),
            "look at what they share, such as the switches, the MTU and the kind of PCIe slot; ibv \
             bw between two of them says what limits it"
                .to_owned(),
        ),
    };
    // Two hosts may have a finding each, and one host stands for many.
    let mut by_host = ports.to_vec();
    by_host.sort_unstable();
    for of_host in by_host.chunk_by(|a, b| a.host == b.host).take(2) {
        for mut finding in findings_about(run, of_host) {
            finding.message =
                format!("on {}, {}", run.hosts[of_host[0].host].host, finding.message);
            culprit.findings.push(finding);
        }
    }
    Culprit { message, fix, ..culprit }
}
