//! Hosts and ports that took no part, and what `doctor` said on a culprit's own host.

use super::words::{self, folded, host_names};
use super::{Evidence, Judgement};
use crate::model::{
    ClusterHost, ClusterPort, ClusterRun, Culprit, CulpritKind, HostFinding, HostState, PortId,
    commonest, text,
};

pub fn judge(evidence: &Evidence, judgement: &mut Judgement) {
    let run = evidence.run;
    let usable = run.usable_rails();
    let present = run.hosts.iter().filter(|host| host.state == HostState::PRESENT).count();
    for (position, host) in run.hosts.iter().enumerate() {
        let has_partner = |port: &ClusterPort| port.error.is_none() && usable[port.rail].len() > 1;
        let was_tested = |port| evidence.pairs_of(PortId { host: position, port }).next().is_some();
        let takes_part =
            host.ports.iter().any(has_partner) || (0..host.ports.len()).any(was_tested);
        match host.state {
            HostState::PRESENT if takes_part => {}
            HostState::PRESENT => judgement.culprits.extend(cut_off(run, host)),
            _ => judgement.culprits.extend(missing(run, host)),
        }
    }
    for (rail, members) in usable.iter().enumerate() {
        judge_rail(run, rail, members, present, judgement);
    }
    let spares = (0..run.hosts.len()).filter(|&host| run.hosts[host].state == HostState::SPARE);
    if let count @ 1.. = spares.count() {
        let ranks = text::count(count, "rank");
        judgement.notes.push(format!("{ranks} stood by, since one rank a node is enough."));
    }
}

fn whole_host(host: &ClusterHost, kind: CulpritKind, what: &str, fix: &str) -> Culprit {
    Culprit {
        kind,
        hosts: vec![host.host.clone()],
        device: None,
        port: None,
        groups: Vec::new(),
        located: true,
        message: format!("{} {what}", host.host),
        fix: fix.to_owned(),
        findings: host.findings.clone(),
    }
}

fn missing(run: &ClusterRun, host: &ClusterHost) -> Option<Culprit> {
    let (what, fix) = match host.state {
        // Those that had not come yet, or that got the same signal, have done no wrong.
        HostState::ABSENT if run.interrupted && run.rounds == 0 => return None,
        HostState::LEFT if run.interrupted => return None,
        HostState::SPARE => return None,
        HostState::ABSENT => (
            "never arrived",
            "see what the launcher says of it, and that it can reach rank 0 over TCP; pdsh and \
             clush start all hosts at once only with a large -f",
        ),
        HostState::LATE => (
            "arrived after the test had begun, and was not tested",
            "see what held it up; --timeout sets how long to wait",
        ),
        HostState::LEFT => ("was stopped by a signal", "see who sent it, and test the host again"),
        HostState::SILENT => (
            "stopped answering during the test",
            "see whether the host is up, and whether its process was stopped",
        ),
        HostState::HUNG => (
            "did not finish a round, though its process was alive",
            "a driver may hang: look at dmesg, and run ibv doctor there",
        ),
        _ => ("died during the test", "see what it printed, and look at dmesg there"),
    };
    Some(whole_host(host, CulpritKind::MISSING, what, fix))
}

/// A host that is there, and has no port that can be paired.
fn cut_off(run: &ClusterRun, host: &ClusterHost) -> Option<Culprit> {
    let is_usable = |host: &ClusterHost| host.ports.iter().any(|port| port.error.is_none());
    let failure = host.error.as_ref().or(host.ports.iter().find_map(|port| port.error.as_ref()));
    if let Some(failure) = failure.filter(|_| !is_usable(host)) {
        let what = format!("has no port to test: {failure}");
        return Some(whole_host(host, CulpritKind::UNREACHABLE, &what, &failure.hint));
    }
    // A host whose only partners are missing is not to blame for that.
    let what = "has no port of the kind that the other hosts use";
    let fix = "ibv devices there shows its ports; -d chooses them";
    let others_were_tested = !run.pairs.is_empty() && !run.interrupted;
    others_were_tested.then(|| whole_host(host, CulpritKind::UNREACHABLE, what, fix))
}

/// A port that is down is a fault where its rail is in use, and otherwise just not cabled.
fn judge_rail(
    run: &ClusterRun,
    rail: usize,
    usable: &[PortId],
    present: usize,
    judgement: &mut Judgement,
) {
    let has_other_ports = |host: &ClusterHost| {
        host.state == HostState::PRESENT && host.ports.iter().any(|port| port.error.is_none())
    };
    let on_rail = run.ports().filter(|(_, port)| port.rail == rail);
    let down: Vec<_> = on_rail
        .filter(|(id, _)| has_other_ports(&run.hosts[id.host]))
        .filter_map(|(id, port)| Some((id, port.error.as_ref()?)))
        .collect();
    let members = usable.iter().chain(down.iter().map(|(id, _)| id));
    let Some(name) = commonest(members.take(64).map(|&id| &run.port(id).device)) else { return };

    if down.len() <= usable.len() {
        for &(id, failure) in &down {
            judgement.blamed_ports.push((id, CulpritKind::UNREACHABLE));
            judgement.culprits.push(Culprit {
                located: true,
                message: format!("{} is unreachable: {failure}", run.port_name(id)),
                fix: failure.hint.clone(),
                findings: findings_about(run, &[id]),
                ..words::culprit(run, CulpritKind::UNREACHABLE, &[id])
            });
        }
    } else if let Some((_, failure)) = down.first() {
        let hosts = folded(&host_names(run, down.iter().map(|(id, _)| id.host)));
        judgement.notes.push(format!("{name} was not tested on {hosts}: {failure}."));
    }
    if let ([only], true) = (usable, present > 1 && down.is_empty()) {
        let port = run.port_name(*only);
        judgement.notes.push(format!("{port} was not tested, since no other host has that rail."));
    }
    let lacks_rail = |&host: &usize| {
        let host = &run.hosts[host];
        has_other_ports(host) && host.ports.iter().all(|port| port.rail != rail)
    };
    let lacking = host_names(run, (0..run.hosts.len()).filter(lacks_rail));
    if (1..usable.len()).contains(&lacking.len()) {
        judgement.notes.push(format!(
            "There is no port on {} for the rail of {name}, which {} have.",
            folded(&lacking),
            text::count(usable.len(), "host")
        ));
    }
}

/// The findings on a host that are about these ports of it, and then those about all of it.
pub fn findings_about(run: &ClusterRun, ports: &[PortId]) -> Vec<HostFinding> {
    let findings = ports.first().into_iter().flat_map(|port| &run.hosts[port.host].findings);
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
