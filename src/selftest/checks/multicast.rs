use std::net::Ipv4Addr;
use std::rc::Rc;

use super::cm::managed_side;
use crate::model::{CmEventKind, Gid, Guid, Lid, QpState, QpType, WcStatus};
use crate::selftest::rig::manager::bound;
use crate::selftest::rig::{
    Checked, Fault, INBOX, MESSAGE, QUIET, Side, TestedPort, WAIT, ensure, has_status, refused_with,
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
}

impl Sender {
    fn new(tested: &TestedPort, group: Group) -> Checked<Self> {
        let id = bound(tested.neighbour.as_ref().unwrap_or(tested.end()?), QpType::UD)?;
        let side = managed_side(&id, QpType::UD)?;
        let to = side.datagram(join(&id, group)?.datagram)?;
        Ok(Self { to, side })
    }

    /// Sends one message, and says whether the receiver got it.
    fn is_heard_by(&self, receiver: &Side) -> Checked<bool> {
        receiver.region.buffer().write(INBOX, &[0; MESSAGE]);
        self.side.run(&self.side.outgoing(1, Action::SendTo(&self.to)))?;
        let Some(done) = receiver.completion_within(QUIET * 2)? else { return Ok(false) };
        has_status(&done, WcStatus::SUCCESS)?;
        receiver.holds(1, MESSAGE)?;
        Ok(true)
    }

    /// Switches take a moment to learn of a join, so the message is sent until it comes. One
    /// receive stays posted, for a second copy.
    fn reaches(&self, receiver: &Side) -> Checked {
        const TRIES: usize = 20;
        receiver.post_receive()?;
        receiver.post_receive()?;
        for _ in 0..TRIES {
            if self.is_heard_by(receiver)? {
                ensure(receiver.completion_within(QUIET)?.is_none(), "a message came twice")?;
                return Ok("one copy came".into());
            }
        }
        Err(Fault::Wrong(format!("none of {TRIES} messages to the group came")))
    }

    /// After `reaches`.
    fn no_longer_reaches(&self, receiver: &Side) -> Checked {
        ensure(!self.is_heard_by(receiver)?, "a message came after the group was left")?;
        Ok("one copy came before, and none afterwards".into())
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
    let group = new_group();
    let id = bound(tested.end()?, QpType::UD)?;
    let (path, ..) = join(&id, group)?.datagram;
    // The group is in the partition of the port's IP address, which the identifier knows.
    let side = Side::new(&tested.domain()?, QpType::UD)?;
    id.advance(&side.qp, QpState::INIT)?;
    side.qp.connect(&tested.settings(0)?)?;
    let mgid = path.grh.unwrap_or_default().dgid;
    Ok(Member { sender: Sender::new(tested, group)?, side, mgid, mlid: path.dlid, _joined: id })
}

pub fn attach(tested: &TestedPort) -> Checked {
    let Member { sender, side, mgid, mlid, _joined } = member(tested)?;
    let _attached = side.qp.attach(mgid, mlid)?;
    sender.reaches(&side)
}

pub fn attach_twice(tested: &TestedPort) -> Checked {
    let Member { sender, side, mgid, mlid, _joined } = member(tested)?;
    let _attached = (side.qp.attach(mgid, mlid)?, side.qp.attach(mgid, mlid)?);
    sender.reaches(&side)
}

pub fn detach(tested: &TestedPort) -> Checked {
    let Member { sender, side, mgid, mlid, _joined } = member(tested)?;
    let attached = side.qp.attach(mgid, mlid)?;
    sender.reaches(&side)?;
    drop(attached);
    sender.no_longer_reaches(&side)
}

/// UD attaches to the same group, so only the kind of queue pair can be what is refused.
pub fn only_ud(tested: &TestedPort) -> Checked {
    const MLID: Lid = Lid(0xc000);
    let mgid = Gid::new(0xff12 << 48, Guid(1));
    let domain = tested.domain()?;
    Side::new(&domain, QpType::UD)?.qp.attach(mgid, MLID)?;
    let reliable = Side::new(&domain, QpType::RC)?;
    refused_with(reliable.qp.attach(mgid, MLID), libc::EINVAL, "an RC queue pair")?;
    Ok("UD attaches, and RC is refused".into())
}

pub fn join_and_leave(tested: &TestedPort) -> Checked {
    let group = new_group();
    let id = bound(tested.end()?, QpType::UD)?;
    let side = managed_side(&id, QpType::UD)?;
    join(&id, group)?;
    let sender = Sender::new(tested, group)?;
    sender.reaches(&side)?;
    id.leave();
    sender.no_longer_reaches(&side)
}
