//! Leaves with fewer uplinks than their peers, which is all that shows of a lost cable without a
//! plan.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::{Facts, named, of_subnet, or_passed};
use crate::doctor::outcome::{Outcome, Outcomes, skipped, suspicion};
use crate::model::fabric::{Fabric, LEAF_TIER, tiers};
use crate::model::{Subject, text};

struct Leaf {
    node: usize,
    uplinks: Vec<u8>,
    host_count: usize,
}

pub fn check(&Facts { fabric, cabling, ref comparison }: &Facts) -> Outcomes {
    if comparison.is_some() {
        return of_subnet(skipped("the plan says which cables there should be"));
    } else if !fabric.has_every_link() {
        return of_subnet(skipped("some links are unknown"));
    }
    let tiers = tiers(fabric, cabling);
    let mut by_model = BTreeMap::<_, Vec<_>>::new();
    for (node, switch) in fabric.nodes.iter().enumerate().filter(|(at, _)| tiers[*at] == LEAF_TIER)
    {
        let upward = cabling.of_node(node).iter().filter(|cable| tiers[cable.far.node] > LEAF_TIER);
        let uplinks: Vec<_> = upward.map(|cable| cable.near.port).collect();
        let host_count = cabling.neighbours(node).filter(|&other| tiers[other] < LEAF_TIER).count();
        // A switch that hangs from a leaf is no peer of the leaves.
        if !uplinks.is_empty() {
            let model = (switch.device_id, switch.port_count);
            by_model.entry(model).or_default().push(Leaf { node, uplinks, host_count });
        }
    }
    or_passed(by_model.values().flat_map(|peers| judge(fabric, peers)))
}

fn judge(fabric: &Fabric, peers: &[Leaf]) -> Vec<(Subject, Outcome)> {
    let uplink_counts = peers.iter().counts_by(|leaf| leaf.uplinks.len());
    let usual = commonest(&uplink_counts);
    let usual_hosts = commonest(&peers.iter().counts_by(|leaf| leaf.host_count));
    let users = peers.iter().flat_map(|leaf| &leaf.uplinks).counts();
    let judge_leaf = |leaf: &Leaf| {
        let count = leaf.uplinks.len();
        let switch = &fabric.nodes[leaf.node];
        let mut evidence =
            format!("it has {}, and the leaves like it have {usual}", text::count(count, "uplink"));
        // A half-filled leaf is built with half the uplinks, and so is a row of storage leaves.
        let is_in_proportion = count * usual_hosts >= usual * leaf.host_count;
        if count * 2 <= usual && (is_in_proportion || uplink_counts[&count] >= 3) {
            return (named(fabric, switch.name(), [(leaf.node, 0)]), Outcome::Note(evidence));
        }
        let is_usual = |port: &u8| users.get(port).is_some_and(|n| n * 2 >= peers.len());
        let down_ports = switch.down_ports.iter().flatten().map(|down| down.port);
        let mut suspects: Vec<_> = down_ports.filter(is_usual).collect();
        match suspects[..] {
            [] => suspects.push(0),
            [port] => evidence += &format!("; they use port {port}, which is down here"),
            _ => {
                evidence +=
                    &format!("; they use ports {}, which are down here", text::list(&suspects))
            }
        }
        let fix = "check those cables at both ends; if it is built so, give its plan with --expect";
        let ports = suspects.into_iter().map(|port| (leaf.node, port));
        (named(fabric, switch.name(), ports), suspicion(evidence, fix))
    };
    peers.iter().filter(|leaf| leaf.uplinks.len() < usual).map(judge_leaf).collect()
}

/// Of two that are as common, the larger.
fn commonest(counts: &HashMap<usize, usize>) -> usize {
    counts.iter().max_by_key(|&(value, count)| (count, value)).map_or(0, |(value, _)| *value)
}
