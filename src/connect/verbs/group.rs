//! Joining a multicast group. Dropping the endpoint leaves it.

use super::{ConnectedQueues, VerbsEndpoint, cm};
use crate::connect::{MemberKind, Membership, QpAddress, Setup, explain};
use crate::model::traffic::PortAddress;
use crate::model::{CmEventKind, Failure, Gid, Protocol, Result, Stage};
use crate::sys::cm::Group;
use crate::sys::{self, interfaces};

pub fn join(setup: &Setup, group: Gid, kind: MemberKind) -> Result<Membership> {
    let local = &setup.local;
    let id = cm::new_id(setup)?;
    id.bind(cm::source_address(local)?).map_err(cm::failed(setup))?;
    let queues = cm::queues_for(&id, setup)?;
    let address = if local.protocol == Protocol::Roce || group.is_ipv4() {
        Group::Ip(interfaces::scoped(group.ip(), 0, None))
    } else {
        Group::Mgid(group)
    };
    let event = id
        .join(address, kind == MemberKind::SendOnly)
        .and_then(|()| id.expect("rdma_join_multicast", CmEventKind::MULTICAST_JOIN, setup.timeout))
        .map_err(|error| cannot_join(local, group, &error))?;
    let (path, ..) = event.datagram;
    let destination = Some(cm::destination(&queues, &event)?);
    let connected = ConnectedQueues { destination, queues, peer: QpAddress::default() };
    Ok(Membership {
        mgid: path.grh.map_or(group, |grh| grh.dgid),
        mlid: path.dlid,
        udp_port: setup.udp_port,
        endpoint: Box::new(VerbsEndpoint::of_group(connected)),
    })
}

fn cannot_join(local: &PortAddress, group: Gid, error: &sys::Error) -> Failure {
    if error.is_unsupported() {
        let hint = "test the link with ibv pingpong";
        return explain::refusal(&local.device, &format!("multicast ({error})"), hint);
    }
    let hint = match local.protocol {
        Protocol::Roce if !group.is_ipv4() => "Linux joins only IPv4 groups on RoCE v2",
        Protocol::Roce => "check that the interface is up and has the MULTICAST flag",
        _ => "the subnet manager may refuse the port's partition, MTU or rate",
    };
    let message = format!("cannot join {} on {}: {error}", group.ip(), local.port_name());
    Failure::new(Stage::Join, error.cause(), message, hint).about(local.subject())
}
