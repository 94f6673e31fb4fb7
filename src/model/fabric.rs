//! The nodes of a subnet and the cables between them.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{
    FabricPort, Guid, Lid, NodeType, PortCaps, PortState, Speed, Subject, Width, link_gbps,
};

#[derive(Clone, Debug, Default)]
pub struct Fabric {
    /// The local node comes first.
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
    pub unreached: Vec<Unreached>,
    /// What a saved sweep said that it had not reached, in its own words.
    pub saved_gaps: Vec<String>,
    /// Whether the user stopped the sweep before its end.
    pub interrupted: bool,
    pub manager: Manager,
}

/// What is known of the master subnet manager.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Manager {
    Answers(Lid),
    /// This port says that it has one, and answers for itself; the manager does not.
    Silent(Lid),
    /// Every port was asked, and none has a master.
    Absent,
    #[default]
    Unknown,
}

/// The same without the LID, as JSON has it.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ManagerState {
    Answers,
    Silent,
    Absent,
    Unknown,
}

impl Manager {
    pub fn state(self) -> ManagerState {
        match self {
            Self::Answers(_) => ManagerState::Answers,
            Self::Silent(_) => ManagerState::Silent,
            Self::Absent => ManagerState::Absent,
            Self::Unknown => ManagerState::Unknown,
        }
    }

    pub fn lid(self) -> Option<Lid> {
        match self {
            Self::Answers(lid) | Self::Silent(lid) => Some(lid),
            Self::Absent | Self::Unknown => None,
        }
    }
}

/// Something that a sweep asked of a node and did not learn.
#[derive(Clone, Debug)]
pub struct Unreached {
    /// A position in `Fabric::nodes`.
    pub node: usize,
    pub part: NodePart,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodePart {
    Description,
    AllPorts,
    Port(u8),
    Neighbour(u8),
    AllNeighbours,
    Counters(u8),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Node {
    pub guid: Guid,
    #[serde(rename = "type")]
    pub kind: NodeType,
    pub description: Option<String>,
    /// A switch's own, or that of the port by which the node was found.
    pub lid: Option<Lid>,
    pub port_count: u8,
    pub sys_image_guid: Guid,
    pub vendor_id: u32,
    pub device_id: u16,
    #[serde(skip)]
    pub enhanced_port_0: bool,
}

impl Node {
    pub fn is_switch(&self) -> bool {
        self.kind == NodeType::SWITCH
    }

    pub fn name(&self) -> String {
        let description =
            self.description.as_deref().map(str::trim).filter(|text| !text.is_empty());
        description.map_or_else(|| self.guid.to_string(), str::to_owned)
    }
}

#[derive(Clone, Debug)]
pub struct Link {
    pub ends: [LinkEnd; 2],
    pub state: PortState,
    pub width: Width,
    pub speed: Speed,
}

#[derive(Clone, Debug, Default)]
pub struct LinkEnd {
    /// A position in `Fabric::nodes`.
    pub node: usize,
    pub port: u8,
    pub port_guid: Guid,
    /// A switch's ports share its LID, and have none here.
    pub lid: Option<Lid>,
    pub lmc: u8,
    pub caps: PortCaps,
    /// The widest and fastest that the port may train to, where it was asked.
    pub best: Option<(Width, Speed)>,
    /// Whether the port supports four lanes, and is set to use only one.
    pub set_to_one_lane: bool,
    /// The error counters that are not zero, where they were read.
    pub errors: Option<Vec<PortError>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct PortError {
    pub name: String,
    pub value: u16,
    pub saturated: bool,
}

impl Link {
    pub fn rate_gbps(&self) -> Option<f64> {
        link_gbps(self.width, self.speed)
    }
}

impl Fabric {
    pub fn is_complete(&self) -> bool {
        self.unreached.is_empty() && self.saved_gaps.is_empty() && !self.interrupted
    }

    /// The nodes that have this description or, failing any, that have it as their first word,
    /// which is a host's name by convention.
    pub fn nodes_called(&self, name: &str) -> Vec<&Node> {
        let with = |part: fn(&str) -> Option<&str>| -> Vec<&Node> {
            let is_named = |node: &&Node| {
                let own = node.description.as_deref().and_then(part);
                own.is_some_and(|own| own.eq_ignore_ascii_case(name.trim()))
            };
            self.nodes.iter().filter(is_named).collect()
        };
        let exact = with(|description| Some(description.trim()));
        if exact.is_empty() {
            with(|description| description.split_whitespace().next())
        } else {
            exact
        }
    }

    pub fn lid_of(&self, end: &LinkEnd) -> Option<Lid> {
        let node = &self.nodes[end.node];
        if node.is_switch() { node.lid } else { end.lid }.filter(|lid| lid.0 != 0)
    }

    pub fn port(&self, end: &LinkEnd) -> FabricPort {
        let node = &self.nodes[end.node];
        FabricPort { guid: node.guid, port: end.port, node_name: node.name() }
    }

    pub fn cable(&self, link: &Link) -> Subject {
        Subject::Cable(Box::new(link.ends.each_ref().map(|end| self.port(end))))
    }

    /// The cabled ports that are not a switch's. The planes of a multi-plane port, which have
    /// numbers of their own and share its GUID and LID, count as one.
    pub fn end_ports(&self) -> impl Iterator<Item = &LinkEnd> {
        let mut seen = HashSet::new();
        self.links
            .iter()
            .flat_map(|link| &link.ends)
            .filter(|end| !self.nodes[end.node].is_switch())
            .filter(move |end| seen.insert((end.node, end.port_guid)))
    }
}
