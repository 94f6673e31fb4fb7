//! Membership of a multicast group, and the ports that suit one.

use super::{Endpoint, Setup, path, soft, verbs};
use crate::model::{Failure, Gid, Lid, PortAddress, Protocol};

#[derive(Clone, Copy, PartialEq)]
pub enum MemberKind {
    Receiver,
    Sender,
    /// A sender to which the fabric delivers nothing.
    SendOnly,
}

/// An endpoint in a multicast group, which it leaves when dropped.
pub struct Membership {
    pub mgid: Gid,
    pub mlid: Lid,
    pub udp_port: u16,
    pub endpoint: Box<dyn Endpoint>,
}

impl Membership {
    pub fn join(setup: &Setup, group: Gid, kind: MemberKind) -> Result<Self, Failure> {
        if setup.local.is_soft() {
            soft::join(setup, group, kind)
        } else {
            verbs::group::join(setup, group, kind)
        }
    }
}

/// Puts first the ports that have an IP address, and of those the ones of the group's family.
pub fn sort_for_group(ports: &mut [PortAddress], group: Gid) {
    let is_of_other_family = |port: &PortAddress| {
        port.protocol == Protocol::ROCE && port.gid.is_ipv4() != group.is_ipv4()
    };
    ports.sort_by_key(is_of_other_family);
    ports.sort_by_key(|port| port.ip.is_none());
}

/// Another device's port in the sender's subnet. Soft-RoCE does not hear its own multicast.
pub fn neighbour<'a>(sender: &PortAddress, ports: &'a [PortAddress]) -> Option<&'a PortAddress> {
    let is_near = |port: &PortAddress| port.ip.is_some_and(|ip| path::in_subnet(sender, ip));
    ports.iter().find(|port| port.device != sender.device && is_near(port))
}
