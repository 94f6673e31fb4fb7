use std::net::Ipv4Addr;
use std::rc::Rc;

use super::cm::managed_side;
use crate::model::{CmEventKind, Gid, Guid, Lid, QpState, QpType};
use crate::selftest::rig::manager::bound;
use crate::selftest::rig::{
    Checked, MESSAGE, QUIET, Side, TestedPort, WAIT, ensure, refused_naming,
};
use crate::sys::cm::{CmEvent, CmId, Group};
use crate::sys::verbs::{Action, Datagram};

/// A group of the site-local range, at random so that two hosts' tests stay apart.
fn new_group() -> Group {
    Group::Ip((Ipv4Addr::new(239, 255, 47, fastrand::u8(1..)), 0).into())
}

fn join(id: &CmId, group: Group) -> Checked<CmEvent> {
    id.join(group, false)?;
    Ok(id.expect("rdma_join_multicast", CmEventKind::MULTICAST_JOIN, WAIT)?)
}

/// A sender to the group.
struct Sender {
    to: Datagram,
    side: Side,
    /// Whether its messages can reach the port under test at all.
    is_heard: bool,
}

impl Sender {
    fn new(tested: &TestedPort, group: Group) -> Checked<Self> {
        let id = bound(tested.neighbour.as_ref().unwrap_or(tested.end()?), QpType::UD)?;
        let side = managed_side(&id, QpType::UD)?;
        let to = side.datagram(join(&id, group)?.datagram)?;
        Ok(Self { to, side, is_heard: tested.neighbour.is_some() || !tested.device.is_software() })
    }

    /// Switches take a moment to learn of a join, so a message that is due is sent until it comes.
    fn delivers(&self, receiver: &Side, due: bool) -> Checked {
        if !self.is_heard {
            return Ok("the calls only: this device does not hear itself".into());
        }
        (0..2).try_for_each(|_| receiver.post_receive())?;
        for _ in 0..if due { 20 } else { 1 } {
            self.side.run(&self.side.outgoing(1, Action::SendTo(&self.to)))?;
            if receiver.completion_within(QUIET * 2)?.is_some() {
                ensure(due, "a message came after the group was left")?;
                ensure(receiver.completion_within(QUIET)?.is_none(), "a message came twice")?;
                return receiver.holds(1, MESSAGE).map(|()| "one copy came".into());
            }
        }
        ensure(!due, "no message came").map(|()| "none came afterwards".into())
    }
}

/// A port that has joined a group, and a queue pair that is not attached to it.
struct Member {
    sender: Sender,
    side: Side,
    mgid: Gid,
    mlid: Lid,
    _joined: Rc<CmId>,
}

fn member(tested: &TestedPort) -> Checked<Member> {
    let (group, id) = (new_group(), bound(tested.end()?, QpType::UD)?);
    let (path, ..) = join(&id, group)?.datagram;
    // The group is in the partition of the port's IP address, which the identifier knows.
    let side = Side::new(&tested.domain()?, QpType::UD)?;
    id.advance(&side.qp, QpState::INIT)?;
    side.qp.connect(&tested.settings(0)?)?;
    let (mgid, mlid) = (path.grh.unwrap_or_default().dgid, path.dlid);
    Ok(Member { sender: Sender::new(tested, group)?, side, mgid, mlid, _joined: id })
}

pub fn attach(tested: &TestedPort) -> Checked {
    let Member { sender, side, mgid, mlid, _joined } = member(tested)?;
    let _attached = side.qp.attach(mgid, mlid)?;
    sender.delivers(&side, true)
}

pub fn attach_twice(tested: &TestedPort) -> Checked {
    let Member { sender, side, mgid, mlid, _joined } = member(tested)?;
    let _attached = (side.qp.attach(mgid, mlid)?, side.qp.attach(mgid, mlid)?);
    sender.delivers(&side, true)
}

pub fn detach(tested: &TestedPort) -> Checked {
    let Member { sender, side, mgid, mlid, _joined } = member(tested)?;
    let attached = side.qp.attach(mgid, mlid)?;
    sender.delivers(&side, true)?;
    drop(attached);
    sender.delivers(&side, false)
}

pub fn only_ud(tested: &TestedPort) -> Checked {
    let side = Side::new(&tested.domain()?, QpType::RC)?;
    refused_naming(side.qp.attach(Gid::new(0xff12 << 48, Guid(1)), Lid(0xc000)), "only a UD")
        .map(|()| "RC is refused".into())
}

pub fn join_and_leave(tested: &TestedPort) -> Checked {
    let (group, id) = (new_group(), bound(tested.end()?, QpType::UD)?);
    let side = managed_side(&id, QpType::UD)?;
    join(&id, group)?;
    let sender = Sender::new(tested, group)?;
    sender.delivers(&side, true)?;
    id.leave();
    sender.delivers(&side, false)
}
