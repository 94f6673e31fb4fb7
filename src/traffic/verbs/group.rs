//! Joining a multicast group. Dropping the endpoint leaves it.

use super::managed;
use crate::model::{CmEventKind, Failure, Gid, Protocol, Stage};
use crate::sys::cm::Group;
use crate::sys::interfaces;
use crate::traffic::{Membership, Setup, support};

pub fn join(setup: &Setup, group: Gid, send_only: bool) -> Result<Membership, Failure> {
    let end = &setup.end;
    let id = managed::new_id(setup)?;
    id.bind(managed::address(end, 0)?).map_err(managed::failed(setup))?;
    let queues = managed::queues_for(&id, setup)?;
    let address = match end.protocol == Protocol::ROCE || group.is_ipv4() {
        true => Group::Ip(interfaces::scoped(group.ip(), 0, None)),
        false => Group::Mgid(group),
    };
    let joined = id.join(address, send_only);
    let event = joined.and_then(|()| {
        id.expect("rdma_join_multicast", CmEventKind::MULTICAST_JOIN, setup.timeout)
    });
    let event = event.map_err(|error| {
        if error.is_unsupported() {
            let hint = "test the link with ibv pingpong";
            return support::refusal(&end.device, &format!("multicast ({error})"), hint);
        }
        let hint = match end.protocol {
            Protocol::ROCE if !group.is_ipv4() => "Linux joins only IPv4 groups on RoCE v2",
            Protocol::ROCE => "check that the interface is up and has the MULTICAST flag",
            _ => "the subnet manager may refuse the port's partition, MTU or rate",
        };
        Failure::new(
            Stage::Join,
            error.cause(),
            format!("cannot join {} on {}: {error}", group.ip(), end.port_name()),
            hint,
        )
    })?;
    let (path, ..) = event.datagram;
    let mgid = path.grh.map_or(group, |grh| grh.dgid);
    Ok(Membership {
        mgid,
        mlid: path.dlid,
        udp_port: setup.udp_port,
        endpoint: managed::datagram_channel(queues, &event)?,
    })
}
