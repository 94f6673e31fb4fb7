//! Which ports of two hosts are one rail, though their names and their numbers may differ.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::PortAddress;
use crate::model::{Protocol, same_subnet};

/// Of one port. A peer sends these, and each is compared with each.
const MAX_SUBNETS: usize = 8;

/// What tells a port's rail.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RailPort {
    /// As `mlx5_0/1`.
    pub name: String,
    pub protocol: Option<Protocol>,
    /// Each routable address, with the length of its prefix.
    pub subnets: Vec<(IpAddr, u8)>,
}

impl RailPort {
    /// `addresses` are those of one port.
    pub fn of(addresses: &[PortAddress]) -> Self {
        let is_routable = |address: &&PortAddress| {
            matches!(address.protocol, Protocol::Roce | Protocol::Iwarp)
                && !address.gid.is_ipv6_link_local()
        };
        let subnets = addresses.iter().filter(is_routable).flat_map(|it| it.ip.zip(it.prefix_len));
        Self {
            name: addresses.first().map(PortAddress::port_name).unwrap_or_default(),
            protocol: addresses.first().map(|address| address.protocol),
            subnets: subnets.take(MAX_SUBNETS).collect(),
        }
    }

    fn shares_subnet(&self, other: &Self) -> bool {
        let holds = |&(own, prefix_len): &(IpAddr, u8)| {
            other
                .subnets
                .iter()
                .take(MAX_SUBNETS)
                .any(|&(theirs, _)| same_subnet(own, theirs, prefix_len))
        };
        self.subnets.iter().take(MAX_SUBNETS).any(holds)
    }
}

/// Each port's rail: the only one in its IP subnet, or else the one of its name, or else the next,
/// if the port at that position `goes_by_order`. No rail is given twice.
pub fn match_rails(
    ports: &[RailPort],
    rails: &[RailPort],
    goes_by_order: impl Fn(usize) -> bool,
) -> Vec<Option<usize>> {
    let by_subnet = |position: usize, rail: &RailPort| {
        let port = &ports[position];
        port.shares_subnet(rail)
            && rails.iter().filter(|other| port.shares_subnet(other)).count() == 1
            && ports.iter().filter(|other| other.shares_subnet(rail)).count() == 1
    };
    let by_name = |position: usize, rail: &RailPort| ports[position].name == rail.name;
    let by_order = |position, _: &RailPort| goes_by_order(position);
    type Rule<'a> = &'a dyn Fn(usize, &RailPort) -> bool;
    let rules: [Rule; 3] = [&by_subnet, &by_name, &by_order];

    let mut fitted = vec![None; ports.len()];
    for is_match in rules {
        for (position, port) in ports.iter().enumerate() {
            let can_take = |&rail: &usize| {
                let protocols = port.protocol.zip(rails[rail].protocol);
                protocols.is_none_or(|(a, b)| a == b) && !fitted.contains(&Some(rail))
            };
            let mut free = (0..rails.len()).filter(can_take);
            let found = || free.find(|&rail| is_match(position, &rails[rail]));
            fitted[position] = fitted[position].or_else(found);
        }
    }
    fitted
}
