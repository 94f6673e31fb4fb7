//! GUIDs and LIDs that more than one port has.

use super::or_passed;
use crate::doctor::outcome::{Outcomes, critical};
use crate::model::{Fabric, Lid, Subject, text};

pub fn duplicate_guids(fabric: &Fabric) -> Outcomes {
    let nodes = fabric.nodes.iter().map(|node| (node.guid, node));
    let mut twins = shared(nodes.collect(), |node| node.name());
    // Two nodes with one GUID have ports with one too, which is no second fault.
    if twins.is_empty() {
        let ports = fabric.end_ports().map(|end| (end.port_guid, end));
        twins = shared(ports.collect(), |end| fabric.port(end).to_string());
    }
    let fix = "give each its own GUID: in its firmware, or for a VF on its host";
    let judge = |(guid, owners)| {
        (Subject::Guid(guid), critical(format!("this GUID belongs to {owners}"), fix))
    };
    or_passed(twins.into_iter().map(judge))
}

pub fn duplicate_lids(fabric: &Fabric) -> Outcomes {
    let mut lids = Vec::new();
    let mut claim = |base: Option<Lid>, lmc: u8, node: usize| {
        if let Some(Lid(base @ 1..)) = base {
            lids.extend((0..1 << lmc).map(|offset| (Lid(base.saturating_add(offset)), node)));
        }
    };
    for (position, switch) in fabric.nodes.iter().enumerate().filter(|(_, node)| node.is_switch()) {
        claim(switch.lid, 0, position);
    }
    for end in fabric.end_ports() {
        claim(end.lid, end.lmc, end.node);
    }
    let fix = "have the subnet manager assign LIDs afresh (opensm -r)";
    let judge =
        |(lid, owners)| (Subject::Lid(lid), critical(format!("this LID belongs to {owners}"), fix));
    or_passed(shared(lids, |&node| fabric.nodes[node].name()).into_iter().map(judge))
}

/// Each address that has more than one owner, with the owners' names.
fn shared<Address: Ord + Copy, Owner>(
    mut claims: Vec<(Address, Owner)>,
    name: impl Fn(&Owner) -> String,
) -> Vec<(Address, String)> {
    claims.sort_by_key(|(address, _)| *address);
    let describe = |twins: &[(Address, Owner)]| {
        (twins[0].0, text::short_list(twins.iter().map(|(_, owner)| name(owner)), 8))
    };
    claims.chunk_by(|a, b| a.0 == b.0).filter(|claims| claims.len() > 1).map(describe).collect()
}
