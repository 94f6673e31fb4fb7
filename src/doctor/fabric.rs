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
    rules.iter().flat_map(|rule| rule(fabric)).collect()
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

/// Links to hosts are compared with each other, and links between switches with each other.
fn slow_links(fabric: &Fabric) -> Vec<Finding> {
    let is_trunk = |link: &Link| link.ends.iter().all(|end| fabric.nodes[end.node].is_switch());
    let usual = [false, true].map(|trunk| {
        let mut counts = BTreeMap::<_, usize>::new();
        for link in fabric.links.iter().filter(|link| is_trunk(link) == trunk) {
            *counts
                .entry((link.rate_gbps().unwrap_or(0.0) as u32, link.width, link.speed))
                .or_default() += 1;
        }
        counts
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .map(|((_, width, speed), _)| (width, speed))
    });
    let slow = |link: &Link| {
        let allowed = link.ends[0]
            .best
            .zip(link.ends[1].best)
            .map(|(a, b)| (std::cmp::min_by_key(a.0, b.0, |width| width.lanes()), a.1.min(b.1)));
        let faster = |&(width, speed): &(Width, Speed)| link_gbps(width, speed) > link.rate_gbps();
        let (whose, (width, speed)) =
            (allowed.filter(faster).map(|best| ("both its ends allow", best))).or_else(|| {
                Some(("most links like it run", usual[usize::from(is_trunk(link))].filter(faster)?))
            })?;
        let rule = if link.width.lanes() < width.lanes() {
            "fabric.link_narrow"
        } else {
            "fabric.link_slow"
        };
        let message = format!(
            "it runs {}, and {whose} {}",
            link_label(link.width, link.speed),
            link_label(width, speed)
        );
        Some(finding(
            rule,
            Status::WARNING,
            fabric.link_name(link),
            message,
            "reseat or replace the cable, and check both ports' settings",
        ))
    };
    fabric.links.iter().filter_map(slow).collect()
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
}
