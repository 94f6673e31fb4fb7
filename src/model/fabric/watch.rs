//! What a second sweep says of the links that a first one found.

use super::{Cabling, Fabric, Link, Manager, NodeIndex};
use crate::model::PortState;

impl Link {
    /// A sweep finds only links that are up, so one that is down has gone since.
    pub fn is_gone(&self) -> bool {
        self.state == Some(PortState::DOWN)
    }
}

impl Fabric {
    /// Gives each link the state and the rate that it has in a later sweep.
    pub fn bring_up_to(&mut self, later: &Self) {
        if later.interrupted {
            self.interrupted = true;
            return;
        }
        let index = NodeIndex::of(later);
        let cabling = Cabling::of(later);
        for link in &mut self.links {
            let [near, far] = &link.ends;
            let twins = index.with_guid(self.nodes[near.node].guid);
            let same =
                twins.iter().filter_map(|&node| cabling.at((node, near.port))).find(|cable| {
                    later.nodes[cable.far.node].guid == self.nodes[far.node].guid
                        && cable.far.port == far.port
                });
            match same.map(|cable| cable.link) {
                Some(now) => {
                    (link.state, link.width, link.speed) = (now.state, now.width, now.speed)
                }
                None => link.state = Some(PortState::DOWN),
            }
        }
        if later.manager != Manager::Unknown {
            self.manager = later.manager;
        }
    }
}
