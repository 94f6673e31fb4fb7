//! What is wrong with a swept subnet.

use std::collections::BTreeMap;

use crate::model::*;

pub fn judge(fabric: &Fabric) -> Vec<Finding> {
    let rules = [
        no_master,
        duplicate_guids,
        duplicate_lids,
        unreached,
        inactive_links,
        slow_links,
        port_errors,
    ];
    let mut findings: Vec<_> = rules.iter().flat_map(|rule| rule(fabric)).collect();
    // Notes come last, and those that say the same stand together.
    findings.sort_by_cached_key(|found| (!found.is_problem()).then(|| found.message.clone()));
    findings
}

fn finding(
    rule: &'static str,
    status: Status,
    subject: String,
    message: String,
    fix: &str,
) -> Finding {
    Finding { rule, status, subject, message, fix: Some(fix.into()) }
}

fn no_master(fabric: &Fabric) -> Vec<Finding> {
    // It may be in the part that was not reached.
    let status = if fabric.unreached.is_empty() { Status::CRITICAL } else { Status::WARNING };
    let (message, fix) = (
        "no master subnet manager was found".into(),
        "start one (systemctl start opensm), or the switch's own",
    );
    Vec::from_iter(
        fabric
            .master_sm
            .is_none()
            .then(|| finding("fabric.no_master_sm", status, "subnet".into(), message, fix)),
    )
}

fn unreached(fabric: &Fabric) -> Vec<Finding> {
    let fix = "check that cable and that node; a subnet with M_Keys answers only its manager";
    let missed = |what| {
        finding(
            "fabric.unreached",
            Status::CRITICAL,
            "subnet".into(),
            format!("could not reach {what}"),
            fix,
        )
    };
    fabric.unreached.iter().map(missed).collect()
}

/// The names of the things that share each key that more than one has.
fn shared<K: Ord + Copy, T>(
    mut things: Vec<(K, T)>,
    name: impl Fn(&T) -> String,
) -> Vec<(K, String)> {
    things.sort_by_key(|(key, _)| *key);
    let groups = things.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1);
    groups
        .map(|group| (group[0].0, text::short_list(group.iter().map(|(_, thing)| name(thing)), 8)))
        .collect()
}

fn duplicate_guids(fabric: &Fabric) -> Vec<Finding> {
    let mut twins =
        shared(fabric.nodes.iter().map(|node| (node.guid, node)).collect(), |node| node.name());
    if twins.is_empty() {
        twins = shared(fabric.end_ports().map(|end| (end.port_guid, end)).collect(), |end| {
            fabric.port_name(end)
        });
    }
    let fix = "give each its own GUID: in its firmware, or for a VF on its host";
    let twin = |(guid, names): (Guid, _)| {
        finding(
            "fabric.duplicate_guid",
            Status::CRITICAL,
            guid.to_string(),
            format!("this GUID belongs to {names}"),
            fix,
        )
    };
    twins.into_iter().map(twin).collect()
}

fn duplicate_lids(fabric: &Fabric) -> Vec<Finding> {
    let switches = fabric
        .nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| node.is_switch())
        .map(|(at, node)| (node.lid, 0, at));
    let ports = switches.chain(fabric.end_ports().map(|end| (end.lid, end.lmc, end.node)));
    let ranges =
        ports.filter_map(|(lid, lmc, node)| Some((lid.filter(|lid| lid.0 != 0)?, lmc, node)));
    let lids = ranges.flat_map(|(Lid(base), lmc, node)| {
        (0..1 << lmc).map(move |offset| (base.saturating_add(offset), node))
    });
    let fix = "have the subnet manager assign LIDs afresh (opensm -r)";
    let twin = |(lid, names)| {
        finding(
            "fabric.duplicate_lid",
            Status::CRITICAL,
            format!("LID {lid}"),
            format!("this LID belongs to {names}"),
            fix,
        )
    };
    shared(lids.collect(), |&node| fabric.nodes[node].name()).into_iter().map(twin).collect()
}

fn inactive_links(fabric: &Fabric) -> Vec<Finding> {
    let inactive = fabric
        .links
        .iter()
        .filter(|link| link.state != PortState::ACTIVE && fabric.master_sm.is_some());
    let message = |link: &Link| format!("it is up but in state {}", link.state);
    let fix = "see the subnet manager's log for why it has not activated the link";
    inactive
        .map(|link| {
            finding(
                "fabric.link_inactive",
                Status::WARNING,
                fabric.link_name(link),
                message(link),
                fix,
            )
        })
        .collect()
}

/// A link's width and speed.
type Rate = (Width, Speed);

/// What is left for data. Up to QDR the encoding takes a fifth, which is all that FDR10 gains.
fn data_gbps((width, speed): Rate) -> Option<f64> {
    let share = if speed <= Speed::QDR { 0.8 } else { 1.0 };
    link_gbps(width, speed).map(|gbps| gbps * share)
}

fn is_below(link: &Link, other: Rate) -> bool {
    let rates = data_gbps((link.width, link.speed)).zip(data_gbps(other));
    rates.is_some_and(|(own, other)| own < other)
}

/// The most common rate, and of two as common the faster.
fn usual_rate<'a>(links: impl Iterator<Item = &'a Link>) -> Option<Rate> {
    let mut counts = BTreeMap::<Rate, usize>::new();
    for link in links {
        *counts.entry((link.width, link.speed)).or_default() += 1;
    }
    let order = |&(rate, count): &(Rate, usize)| (count, data_gbps(rate).unwrap_or(0.0) as u32);
    counts.into_iter().max_by_key(order).map(|(rate, _)| rate)
}

/// The most that the link can train to, as far as its ends have told.
fn known_limit(link: &Link) -> Option<Rate> {
    let limits = || link.ends.iter().filter_map(|end| end.best);
    let width = limits().map(|(width, _)| width).min_by_key(|width| width.lanes())?;
    Some((width, limits().map(|(_, speed)| speed).min()?))
}

/// Links to hosts are compared with each other, and links between switches with each other.
fn slow_links(fabric: &Fabric) -> Vec<Finding> {
    let is_trunk = |link: &Link| link.ends.iter().all(|end| fabric.nodes[end.node].is_switch());
    let usual_trunk = usual_rate(fabric.links.iter().filter(|link| is_trunk(link)));
    let usual_to_host = usual_rate(fabric.links.iter().filter(|link| !is_trunk(link)));
    let judge_link = |link: &Link| {
        slow_link(fabric, link, if is_trunk(link) { usual_trunk } else { usual_to_host })
    };
    fabric.links.iter().filter_map(judge_link).collect()
}

fn slow_link(fabric: &Fabric, link: &Link, usual: Option<Rate>) -> Option<Finding> {
    const CABLE_FIX: &str = "reseat or replace the cable, and check both ports' settings";
    const WIDTH_FIX: &str = "unless that is meant, enable 4X (ibportstate LID PORT width 3) \
        and reset the port";
    let runs = link_label(link.width, link.speed);
    let warning = |whose: &str, (width, speed): Rate, cause: &str, fix| {
        let is_narrow = link.width.lanes() < width.lanes();
        let rule = if is_narrow { "fabric.link_narrow" } else { "fabric.link_slow" };
        let message = format!("it runs {runs}, and {whose} {}{cause}", link_label(width, speed));
        Some(finding(rule, Status::WARNING, fabric.link_name(link), message, fix))
    };

    let limit = known_limit(link);
    let missed_limit = limit.filter(|&limit| is_below(link, limit));
    if let Some(limit) = missed_limit
        && link.ends.iter().all(|end| end.best.is_some())
    {
        return warning("both its ends allow", limit, "", CABLE_FIX);
    }
    let usual = usual.filter(|&usual| is_below(link, usual))?;
    if limit.is_none() || missed_limit.is_some() {
        return warning("most links like it run", usual, "", CABLE_FIX);
    }
    // One lane is right only for a plane of an XDR port.
    if let Some(end) = link.ends.iter().find(|end| end.set_to_one_lane)
        && link.speed < Speed::XDR
    {
        let cause = format!("; {} is set to use one lane", fabric.port_name(end));
        return warning("most links like it run", usual, &cause, WIDTH_FIX);
    }
    let usual = link_label(usual.0, usual.1);
    Some(Finding {
        rule: "fabric.link_limited",
        status: Status::OK,
        subject: fabric.link_name(link),
        message: format!("it runs {runs}, all that its ports allow; most links run {usual}"),
        fix: None,
    })
}

fn port_errors(fabric: &Fabric) -> Vec<Finding> {
    let sides = fabric.links.iter().flat_map(|Link { ends: [a, b], .. }| [(a, b), (b, a)]);
    let faulty = |(end, other): (&LinkEnd, &LinkEnd)| {
        let errors = end.errors.as_ref().filter(|errors| !errors.is_empty())?;
        let counts = errors.iter().map(|e| {
            format!("{} {}{}", e.name, e.value, if e.saturated { " or more" } else { "" })
        });
        let message =
            format!("{} (its cable goes to {})", text::list(counts), fabric.port_name(other));
        let fix = "these are totals since the last reset; if they still rise, replace the cable";
        Some(finding("fabric.port_errors", Status::WARNING, fabric.port_name(end), message, fix))
    };
    sides.filter_map(faulty).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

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
            unreached: Vec::new(),
            master_sm: Some(Lid(4)),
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
        assert_eq!(rules(|f| f.master_sm = None), "fabric.no_master_sm");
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
    fn third_link(rate: Rate, change: impl Fn(&mut [LinkEnd; 2])) -> Vec<Finding> {
        let mut fabric = pair();
        let mut third = fabric.links[0].clone();
        (third.width, third.speed) = rate;
        change(&mut third.ends);
        fabric.links.extend([fabric.links[0].clone(), third]);
        slow_links(&fabric)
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
