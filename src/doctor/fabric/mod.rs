//! The rules about a swept subnet. Their names are stable: scripts match and ignore them.

mod addresses;
mod rates;

use super::engine::{Rule, Rules, rule};
use super::outcome::{Outcome, Outcomes, PASSED, critical, skipped, warning};
use crate::model::{
    Fabric, Finding, Link, LinkEnd, Manager, NodePart, PortError, PortState, Subject, Unreached,
    text,
};
use rates::Shortfall::{Limited, Narrow, Slow};

type Check = fn(&Fabric) -> Outcomes;

pub const RULES: Rules<Check> =
    Rules { table: TABLE, whole: Subject::Subnet, listed_by: "ibv fabric -v" };

const TABLE: &[Rule<Check>] = &[
    rule("fabric.no_master_sm", no_master, "a master subnet manager runs"),
    rule("fabric.sm_silent", silent_master, "the master subnet manager answers"),
    rule("fabric.duplicate_guid", addresses::duplicate_guids, "each GUID has one owner"),
    rule("fabric.duplicate_lid", addresses::duplicate_lids, "each LID has one owner"),
    rule("fabric.unreached", unreached, "every node answered"),
    rule("fabric.link_inactive", inactive_links, "every link is active"),
    rule("fabric.link_narrow", |fabric| rates::check(fabric, Narrow), "no link lacks a lane"),
    rule("fabric.link_slow", |fabric| rates::check(fabric, Slow), "no link is slow"),
    rule("fabric.port_errors", port_errors, "no port has counted an error"),
    rule("fabric.link_limited", |fabric| rates::check(fabric, Limited), "no port limits its link"),
];

/// Problems come first, then notes, then the rules that passed or were skipped.
pub fn examine(fabric: &Fabric, ignored: &[String]) -> Vec<Finding> {
    let mut findings = RULES.run(ignored, |check| check(fabric));
    // Notes that say the same stand together.
    findings.sort_by_cached_key(|finding| {
        let note = finding.is_note.then(|| finding.message.clone());
        (!finding.is_problem(), !finding.is_note, note)
    });
    findings
}

fn of_subnet(outcome: Outcome) -> Outcomes {
    vec![(Subject::Subnet, outcome)]
}

/// A subnet has too many ports to list those that pass, so it passes as a whole.
fn or_passed(problems: impl Iterator<Item = (Subject, Outcome)>) -> Outcomes {
    let problems: Outcomes = problems.collect();
    if problems.is_empty() { of_subnet(PASSED) } else { problems }
}

fn no_master(fabric: &Fabric) -> Outcomes {
    of_subnet(match fabric.manager {
        Manager::Answers(_) => PASSED,
        Manager::Silent(_) => skipped("one is there, and does not answer"),
        Manager::Absent => critical(
            "no master subnet manager was found",
            "start one (systemctl start opensm), or the switch's own",
        ),
        Manager::Unknown => skipped("too little of the subnet answered to tell whether one runs"),
    })
}

fn silent_master(fabric: &Fabric) -> Outcomes {
    match fabric.manager {
        Manager::Answers(_) => of_subnet(PASSED),
        Manager::Silent(lid) => {
            let node = fabric.nodes.iter().find(|node| node.lid == Some(lid));
            let place = node.map_or("there".to_owned(), |node| format!("on {}", node.name()));
            let evidence = format!(
                "the subnet manager {place} does not answer, though its port does; running jobs \
                 go on, but no port can come up and no path can be looked up"
            );
            let fix = "see whether it is stopped or overloaded, read its log, and restart it";
            vec![(Subject::Lid(lid), critical(evidence, fix))]
        }
        Manager::Absent | Manager::Unknown => of_subnet(skipped("no manager is known")),
    }
}

fn unreached(fabric: &Fabric) -> Outcomes {
    const FIX: &str =
        "check that cable and that node; a subnet with M_Keys answers only its manager";
    let missed = |Unreached { node, part, reason }: &Unreached| {
        let name = fabric.nodes[*node].name();
        let what = match part {
            NodePart::Description => format!("the description of {name}"),
            NodePart::AllPorts => format!("the ports of {name}"),
            NodePart::Port(port) => format!("port {port} of {name}"),
            NodePart::Neighbour(port) => format!("what is behind port {port} of {name}"),
            NodePart::AllNeighbours => format!("what is behind {name}"),
            NodePart::Counters(port) => format!("the counters of {name}[{port}]"),
        };
        critical(format!("could not reach {what}: {reason}"), FIX)
    };
    let interrupted = fabric.interrupted.then(|| {
        critical("the sweep was interrupted, so the rest of the subnet is unknown", "run it again")
    });
    let saved = fabric.saved_gaps.iter().map(|gap| critical(gap, FIX));
    let problems = fabric.unreached.iter().map(missed).chain(saved).chain(interrupted);
    or_passed(problems.map(|problem| (Subject::Subnet, problem)))
}

fn inactive_links(fabric: &Fabric) -> Outcomes {
    if fabric.manager == Manager::Absent {
        return of_subnet(skipped("there is no subnet manager to activate a link"));
    }
    let fix = "see the subnet manager's log for why it has not activated the link";
    let judge = |link: &Link| {
        (fabric.cable(link), warning(format!("it is up but in state {}", link.state), fix))
    };
    or_passed(fabric.links.iter().filter(|link| link.state != PortState::ACTIVE).map(judge))
}

fn port_errors(fabric: &Fabric) -> Outcomes {
    let sides = fabric.links.iter().flat_map(|Link { ends: [a, b], .. }| [(a, b), (b, a)]);
    if sides.clone().all(|(end, _)| end.errors.is_none()) {
        return of_subnet(skipped("counters are read only with --errors"));
    }
    let count = |error: &PortError| {
        let more = if error.saturated { " or more" } else { "" };
        format!("{} {}{more}", error.name, error.value)
    };
    let judge = |(end, other): (&LinkEnd, &LinkEnd)| {
        let errors = end.errors.as_ref().filter(|errors| !errors.is_empty())?;
        let counts = text::list(errors.iter().map(count));
        let evidence = format!("{counts} (its cable goes to {})", fabric.port(other));
        let fix = "these are totals since the last reset; if they still rise, replace the cable";
        Some((Subject::FabricPort(fabric.port(end)), warning(evidence, fix)))
    };
    or_passed(sides.filter_map(judge))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Guid, Lid, Node, NodeType, Speed, Status, Width};

    fn judge(fabric: &Fabric) -> Vec<Finding> {
        let mut findings = examine(fabric, &[]);
        findings.retain(|finding| finding.is_problem() || finding.is_note);
        findings
    }

    /// Two hosts, back to back.
    fn pair() -> Fabric {
        let node = |guid| Node {
            guid: Guid(guid),
            kind: NodeType::CA,
            description: Some(format!("host{guid}")),
            lid: None,
            port_count: 1,
            sys_image_guid: Guid(guid),
            vendor_id: 0,
            device_id: 0,
            enhanced_port_0: false,
        };
        let best = Some((Width::X4, Speed::NDR));
        let end = |node| LinkEnd {
            node,
            port: 1,
            port_guid: Guid(node as u64),
            lid: Some(Lid(4 + node as u16)),
            best,
            ..LinkEnd::default()
        };
        let link = Link {
            ends: [end(0), end(1)],
            state: PortState::ACTIVE,
            width: Width::X4,
            speed: Speed::NDR,
        };
        Fabric {
            nodes: vec![node(1), node(2)],
            links: vec![link],
            manager: Manager::Answers(Lid(4)),
            ..Fabric::default()
        }
    }

    #[test]
    fn each_fault_has_its_rule_and_health_has_none() {
        let rules = |fault: fn(&mut Fabric)| {
            let mut fabric = pair();
            fault(&mut fabric);
            text::list(judge(&fabric).iter().map(|finding| finding.rule))
        };
        assert_eq!(rules(|_| ()), "");
        assert_eq!(rules(|f| f.manager = Manager::Absent), "fabric.no_master_sm");
        assert_eq!(rules(|f| f.manager = Manager::Silent(Lid(4))), "fabric.sm_silent");
        assert_eq!(rules(|f| f.manager = Manager::Unknown), "");
        assert_eq!(rules(|f| f.interrupted = true), "fabric.unreached");
        assert_eq!(rules(|f| f.nodes[1].guid = Guid(1)), "fabric.duplicate_guid");
        assert_eq!(rules(|f| f.links[0].ends[0].lmc = 1), "fabric.duplicate_lid");
        assert_eq!(rules(|f| f.links[0].state = PortState::INIT), "fabric.link_inactive");
        assert_eq!(rules(|f| f.links[0].width = Width::X2), "fabric.link_narrow");
        assert_eq!(rules(|f| f.links[0].speed = Speed::HDR), "fabric.link_slow");
    }

    #[test]
    fn the_planes_of_one_port_are_no_duplicates() {
        let mut fabric = pair();
        let mut plane = fabric.links[0].clone();
        plane.ends.iter_mut().for_each(|end| end.port = 2);
        fabric.links.push(plane);
        assert_eq!(judge(&fabric), []);
        fabric.links[1].ends[0].port_guid = Guid(7);
        assert_eq!(judge(&fabric)[0].rule, "fabric.duplicate_lid");
    }

    /// The findings on a fabric of two sound NDR links and a third that runs `rate`.
    fn third_link(rate: (Width, Speed), change: impl Fn(&mut [LinkEnd; 2])) -> Vec<Finding> {
        let mut fabric = pair();
        let mut third = fabric.links[0].clone();
        (third.width, third.speed) = rate;
        change(&mut third.ends);
        fabric.links.extend([fabric.links[0].clone(), third]);
        judge(&fabric)
    }

    #[test]
    fn a_link_at_its_ports_limit_is_a_note_and_one_below_it_a_warning() {
        const NOTE: (&str, Status) = ("fabric.link_limited", Status::OK);
        const SLOW: (&str, Status) = ("fabric.link_slow", Status::WARNING);
        let four = |speed| (Width::X4, speed);
        let (ndr, hdr, edr) = (four(Speed::NDR), four(Speed::HDR), four(Speed::EDR));
        let (fdr10, split) = (four(Speed::FDR10), (Width::X2, Speed::NDR));
        for (rate, limits, verdict) in [
            (hdr, [Some(ndr), Some(hdr)], NOTE),
            (hdr, [Some(hdr), None], NOTE),
            (split, [Some(split), Some(ndr)], NOTE),
            (fdr10, [Some(fdr10), Some(edr)], NOTE),
            (edr, [Some(ndr), Some(hdr)], SLOW),
            (hdr, [Some(ndr), Some(ndr)], SLOW),
            (hdr, [Some(ndr), None], SLOW),
            (four(Speed::QDR), [Some(fdr10), Some(fdr10)], SLOW),
        ] {
            let found = third_link(rate, |ends| [ends[0].best, ends[1].best] = limits);
            let verdicts: Vec<_> = found.iter().map(|found| (found.rule, found.status)).collect();
            assert_eq!(verdicts, [verdict], "{rate:?} within {limits:?}");
            assert_eq!(found[0].fix.is_some(), verdict == SLOW);
        }
    }

    #[test]
    fn a_port_set_to_one_lane_is_named_unless_it_is_a_plane() {
        let rate = (Width::X1, Speed::NDR);
        let found =
            third_link(rate, |[_, far]| (far.best, far.set_to_one_lane) = (Some(rate), true));
        let found = &found[0];
        assert_eq!((found.rule, found.status), ("fabric.link_narrow", Status::WARNING));
        assert!(found.message.ends_with("host2[1] is set to use one lane"));
        let plane = third_link((Width::X1, Speed::XDR), |ends| {
            for end in ends {
                (end.best, end.set_to_one_lane) = (Some((Width::X1, Speed::XDR)), true);
            }
        });
        assert_eq!(plane[0].status, Status::OK);
    }
}
