//! The cables that a fabric should have.

use super::{Fabric, Link, LinkEnd, Node, NodePort};
use crate::model::{Guid, Speed, Width};

#[derive(Debug, Default, PartialEq)]
pub struct CablePlan {
    pub nodes: Vec<PlannedNode>,
    pub cables: Vec<PlannedCable>,
}

#[derive(Debug, PartialEq)]
pub struct PlannedNode {
    /// Where there is no GUID, this is what finds the node.
    pub name: String,
    pub guid: Option<Guid>,
    /// The first line of a cable list that names it.
    pub line: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub struct PlannedCable {
    pub ends: [NodePort; 2],
    pub rate: Option<(Width, Speed)>,
    pub line: Option<usize>,
}

impl CablePlan {
    /// The plan that a fabric fulfils.
    pub fn of(fabric: &Fabric) -> Self {
        let node =
            |node: &Node| PlannedNode { name: node.name(), guid: Some(node.guid), line: None };
        let cable = |link: &Link| PlannedCable {
            ends: link.ends.each_ref().map(LinkEnd::place),
            rate: Some((link.width, link.speed)),
            line: None,
        };
        Self {
            nodes: fabric.nodes.iter().map(node).collect(),
            cables: fabric.cables().map(cable).collect(),
        }
    }
}

impl Fabric {
    /// The links that are cables.
    pub fn cables(&self) -> impl Iterator<Item = &Link> {
        let is_inside_a_switch = |end: &LinkEnd| self.nodes[end.node].is_aggregation_node();
        self.links.iter().filter(move |link| !link.ends.iter().any(is_inside_a_switch))
    }
}
