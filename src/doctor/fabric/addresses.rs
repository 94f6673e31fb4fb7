//! GUIDs and LIDs that more than one port has, and ports that have no LID.

use std::collections::BTreeSet;

use super::{Facts, named, or_passed};
use crate::doctor::outcome::{Outcomes, critical, warning};
use crate::model::fabric::{Link, LinkEnd, Manager, NodePort};
use crate::model::{Lid, PortState, Subject, text};

pub fn duplicate_guids(&Facts { fabric, cabling, .. }: &Facts) -> Outcomes {
    let first_port = |node| cabling.of_node(node).first().map_or(0, |cable| cable.near.port);
    let nodes = fabric.nodes.iter().zip(0..).map(|(node, at)| (node.guid, (at, first_port(at))));
    let mut twins = shared(nodes.collect());
    // Two nodes with one GUID have ports with one too, which is no second fault.
    let are_nodes = !twins.is_empty();
    if !are_nodes {
        twins = shared(fabric.end_ports().map(|end| (end.port_guid, end.place())).collect());
    }
    let name = |&port: &NodePort| match fabric.port(port) {
        port if are_nodes => port.node_name,
        port => port.to_string(),
    };
    let fix = "give each its own GUID: in its firmware, or for a VF on its host";
    let judge = |(guid, owners): (_, Vec<_>)| {
        let evidence =
            format!("this GUID belongs to {}", text::short_list(owners.iter().map(name), 8));
        (named(fabric, guid, owners), critical(evidence, fix))
    };
    or_passed(twins.into_iter().map(judge))
}

pub fn duplicate_lids(&Facts { fabric, .. }: &Facts) -> Outcomes {
    let mut lids = Vec::new();
    let mut claim = |base: Option<Lid>, lmc: u8, port: NodePort| {
        if let Some(Lid(base)) = base.filter(|lid| lid.is_unicast()) {
            lids.extend((0..1 << lmc).map(|offset| (Lid(base.saturating_add(offset)), port)));
        }
    };
    for (position, switch) in fabric.nodes.iter().enumerate().filter(|(_, node)| node.is_switch()) {
        claim(switch.lid, 0, (position, 0));
    }
    for end in fabric.end_ports() {
        claim(end.lid, end.lmc, end.place());
    }
    let fix = "a subnet manager gives one of them a new LID at its next sweep; if it lasts, read \
               the manager's log, and see that only one manager is the master";
    let judge = |(lid, owners): (Lid, Vec<NodePort>)| {
        let names = text::short_list(owners.iter().map(|&(node, _)| fabric.nodes[node].name()), 8);
        let evidence = format!("this LID belongs to {names}");
        (named(fabric, format!("LID {lid}"), owners), critical(evidence, fix))
    };
    or_passed(shared(lids).into_iter().map(judge))
}

/// Where the link's state or the lack of a manager is known, another rule says more.
pub fn no_lid(&Facts { fabric, .. }: &Facts) -> Outcomes {
    let unexplained = |link: &&Link| {
        fabric.manager != Manager::Absent && link.state.is_none_or(|it| it == PortState::ACTIVE)
    };
    // A file that was written by hand may give no LID at all.
    let lacks_one =
        |end: &&LinkEnd| fabric.nodes[end.node].lid.is_some() && fabric.lid_of(end).is_none();
    let ends =
        fabric.links.iter().filter(unexplained).flat_map(|link| &link.ends).filter(lacks_one);
    let place =
        |end: &LinkEnd| (end.node, if fabric.nodes[end.node].is_switch() { 0 } else { end.port });
    let ports: BTreeSet<_> = ends.map(place).collect();
    or_passed((!ports.is_empty()).then(|| {
        let names = text::short_list(ports.iter().map(|&port| fabric.port(port)), 8);
        let fix = "they are not configured: see the subnet manager's log for why";
        (
            named(fabric, Subject::Subnet, ports),
            warning(format!("these have no LID yet: {names}"), fix),
        )
    }))
}

/// Each address that has more than one owner, with the owners.
fn shared<Address: Ord + Copy>(
    mut claims: Vec<(Address, NodePort)>,
) -> Vec<(Address, Vec<NodePort>)> {
    claims.sort_by_key(|(address, _)| *address);
    let gather = |twins: &[(Address, _)]| (twins[0].0, twins.iter().map(|twin| twin.1).collect());
    claims.chunk_by(|a, b| a.0 == b.0).filter(|claims| claims.len() > 1).map(gather).collect()
}
