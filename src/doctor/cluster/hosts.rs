//! Hosts that took no part, and what `doctor` said on a culprit's own host.

use std::collections::BTreeMap;

use super::words::{self, folded, host_names};
use super::{Evidence, Judgement};
use crate::doctor::limits::is_many;
use crate::model::cluster::{
    ClusterHost, ClusterRun, Culprit, CulpritKind, HostFinding, HostState, PairStatus, PortId,
};
use crate::model::{Failure, text};

/// Why a host took no part.
struct Absence {
    kind: CulpritKind,
    /// It follows the host's name.
    what: String,
    fix: String,
}

pub fn judge(evidence: &Evidence, judgement: &mut Judgement) {
    let run = evidence.run;
    let mut ports_on_rail = vec![0; run.rail_count()];
    run.ports().for_each(|(_, port)| ports_on_rail[port.rail] += 1);
    let mut by_state = BTreeMap::<HostState, Vec<_>>::new();
    for (position, host) in run.hosts.iter().enumerate() {
        let absence = match host.state {
            HostState::Present => cut_off(run, host, &ports_on_rail),
            _ => missing(run, host),
        };
        by_state.entry(host.state).or_default().extend(absence.map(|it| (position, it)));
    }
    for (state, alike) in by_state {
        let is_all_but_one = state == HostState::Absent && alike.len() + 1 == run.host_count();
        if is_many(alike.len(), run.host_count()) || (is_all_but_one && !alike.is_empty()) {
            judgement.culprits.push(many_hosts(run, state, &alike));
        } else {
            judgement.culprits.extend(alike.iter().map(|(host, it)| one_host(run, *host, it)));
        }
    }
    if let count @ 1.. = run.hosts.len() - run.host_count() {
        let ranks = text::count(count, "rank");
        judgement.notes.push(format!("{ranks} stood by, since one rank a node is enough."));
    }
}

fn one_host(run: &ClusterRun, position: usize, absence: &Absence) -> Culprit {
    let host = &run.hosts[position];
    Culprit {
        hosts: vec![host.host.clone()],
        located: true,
        message: format!("{} {}", host.host, absence.what),
        fix: absence.fix.clone(),
        findings: host.findings.clone(),
        ..words::culprit(run, absence.kind, PairStatus::Unreachable, &[])
    }
}

/// So many hosts do not fail one by one. The first stands for the rest.
fn many_hosts(run: &ClusterRun, state: HostState, alike: &[(usize, Absence)]) -> Culprit {
    let (first, absence) = &alike[0];
    let example = one_host(run, *first, absence);
    let hosts = host_names(run, alike.iter().map(|(host, _)| *host));
    let share = format!("{} of {} hosts ({})", hosts.len(), run.host_count(), folded(&hosts));
    let coordinator = &run.hosts[0].host;
    let (message, fix) = match state {
        HostState::Absent => (
            format!("{share} never arrived; what they share is the way to rank 0, {coordinator}"),
            format!(
                "see that the firewall of {coordinator} lets the coordinator's TCP port in, and \
                 that its name leads the others to it. Then see what the launcher says; pdsh and \
                 clush start all hosts at once only with a large -f"
            ),
        ),
        HostState::Present => (
            format!("{share} could not be tested; for example, {}", example.message),
            format!("look at what they share, such as a switch or an image; {}", absence.fix),
        ),
        _ => (
            format!("{share} took no full part; for example, {}", example.message),
            format!("look first at the launcher, and at the network to {coordinator}"),
        ),
    };
    Culprit { hosts, located: false, message, fix, ..example }
}

fn missing(run: &ClusterRun, host: &ClusterHost) -> Option<Absence> {
    let (what, fix) = match host.state {
        // Those that had not come yet, or that got the same signal, have done no wrong.
        HostState::Absent if run.interrupted && run.rounds == 0 => return None,
        HostState::Left if run.interrupted => return None,
        HostState::Spare => return None,
        HostState::Absent => (
            "never arrived",
            "see what the launcher says of it, and that it can reach rank 0 over TCP; pdsh and \
             clush start all hosts at once only with a large -f",
        ),
        HostState::Late => (
            "arrived after the test had begun, and was not tested",
            "see what held it up; --timeout sets how long to wait",
        ),
        HostState::Left => ("was stopped by a signal", "see who sent it, and test the host again"),
        HostState::Silent => (
            "stopped answering during the test",
            "see whether the host is up, and whether its process was stopped",
        ),
        HostState::Hung => (
            "did not finish a round, though its process was alive",
            "a driver may hang: look at dmesg, and run ibv doctor there",
        ),
        _ => ("died during the test", "see what it printed, and look at dmesg there"),
    };
    Some(Absence { kind: CulpritKind::Missing, what: what.into(), fix: fix.into() })
}

/// A host that is there, and has no port that can be paired.
fn cut_off(run: &ClusterRun, host: &ClusterHost, ports_on_rail: &[usize]) -> Option<Absence> {
    let absence =
        |what, fix: &str| Absence { kind: CulpritKind::Unreachable, what, fix: fix.into() };
    let mut usable = host.usable_ports().peekable();
    let failure = host.error.as_ref().or(host.ports.iter().find_map(|port| port.error.as_ref()));
    if let Some(Failure { message, hint, .. }) = failure.filter(|_| usable.peek().is_none()) {
        return Some(absence(format!("has no port to test: {message}"), hint));
    }
    // A host whose only partners are missing or down is not to blame for that.
    let is_unlike_all = usable.all(|port| ports_on_rail[port.rail] == 1);
    let others_were_tested = !run.pairs.is_empty() && !run.interrupted;
    let what = "has no port of the kind that the other hosts use";
    let fix = "ibv devices there shows its ports; -d chooses them";
    (is_unlike_all && others_were_tested).then(|| absence(what.into(), fix))
}

/// The findings on a host that are about these ports of it, and then those about all of it.
pub fn findings_about(run: &ClusterRun, host: usize, ports: &[PortId]) -> Vec<HostFinding> {
    let findings = run.hosts[host].findings.iter();
    let names_port = |finding: &&HostFinding| {
        ports.iter().any(|&port| finding.devices.contains(&run.port(port).device))
    };
    let general = findings.clone().filter(|finding| finding.devices.is_empty());
    findings.filter(names_port).chain(general).cloned().collect()
}

/// A finding that most hosts have cannot be what sets one of them apart.
pub fn is_telling(run: &ClusterRun, finding: &HostFinding) -> bool {
    let has_it = |host: &&ClusterHost| {
        host.findings.iter().any(|own| own.rule == finding.rule && own.devices == finding.devices)
    };
    !finding.devices.is_empty() && run.hosts.iter().filter(has_it).count() * 2 <= run.hosts.len()
}
