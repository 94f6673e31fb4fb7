//! Membership of a multicast group, and the ports that suit one.

use super::explain::refusal;
use super::{MemberKind, Membership, Setup, path, soft, verbs};
use crate::model::host::Device;
use crate::model::traffic::PortAddress;
use crate::model::{Gid, Protocol, Result};

impl Membership {
    pub fn join(setup: &Setup, group: Gid, kind: MemberKind) -> Result<Self> {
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
        port.protocol == Protocol::Roce && port.gid.is_ipv4() != group.is_ipv4()
    };
    ports.sort_by_key(is_of_other_family);
    ports.sort_by_key(|port| port.ip.is_none());
}

/// Another device's port in the sender's subnet. Soft-RoCE does not hear its own multicast.
pub fn neighbour<'a>(sender: &PortAddress, ports: &'a [PortAddress]) -> Option<&'a PortAddress> {
    let is_near = |port: &PortAddress| port.ip.is_some_and(|ip| path::in_subnet(sender, ip));
    ports.iter().find(|port| port.device != sender.device && is_near(port))
}

/// Refuses a device that cannot be this kind of member of a multicast group.
pub fn require_multicast(device: &Device, protocol: Protocol, kind: MemberKind) -> Result<()> {
    let groups = device.attributes.as_ref().and_then(|attributes| attributes.max_mcast_grp);
    let hint = match protocol {
        Protocol::Iwarp | Protocol::Efa => {
            format!("{} has none; test the link with ibv pingpong", protocol.label())
        }
        // A send-only member attaches no queue pair, so it needs no group of the device's.
        _ if groups == Some(0) && kind != MemberKind::SendOnly => {
            "it has room for no group (max_mcast_grp is 0); test the link with ibv pingpong".into()
        }
        _ => return Ok(()),
    };
    Err(refusal(&device.name, "multicast", &hint))
}
