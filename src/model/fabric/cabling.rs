//! A fabric's links, found by node and port.

use super::{Fabric, Link, LinkEnd, NodePort};

/// A link as one of its nodes sees it.
#[derive(Clone, Copy)]
pub struct Cable<'a> {
    pub near: &'a LinkEnd,
    pub far: &'a LinkEnd,
    pub link: &'a Link,
}

pub struct Cabling<'a>(Vec<Vec<Cable<'a>>>);

impl<'a> Cabling<'a> {
    pub fn of(fabric: &'a Fabric) -> Self {
        let mut by_node = vec![Vec::new(); fabric.nodes.len()];
        for link in &fabric.links {
            let [first, second] = &link.ends;
            by_node[first.node].push(Cable { near: first, far: second, link });
            by_node[second.node].push(Cable { near: second, far: first, link });
        }
        for cables in &mut by_node {
            cables.sort_by_key(|cable| cable.near.port);
        }
        Self(by_node)
    }

    /// In the order of its ports.
    pub fn of_node(&self, node: usize) -> &[Cable<'a>] {
        &self.0[node]
    }

    pub fn neighbours(&self, node: usize) -> impl Iterator<Item = usize> + Clone {
        self.of_node(node).iter().map(|cable| cable.far.node)
    }

    pub fn at(&self, (node, port): NodePort) -> Option<Cable<'a>> {
        let cables = self.0.get(node)?;
        cables.binary_search_by_key(&port, |cable| cable.near.port).ok().map(|at| cables[at])
    }
}
