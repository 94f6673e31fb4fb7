use crate::model::{CM_QKEY, GRH_BYTES, Protocol, QpType, WcStatus};
use crate::selftest::rig::{Checked, INBOX, Side, TestedPort, ensure, refused_for};
use crate::sys::verbs::{Action, AddressHandle, AddressVector, Completion, Datagram, GlobalRoute};

fn rig(tested: &TestedPort) -> Checked<(Side, Side, Datagram)> {
    let (a, b) = tested.pair(QpType::UD)?;
    let to_b = tested.datagram(&a, &b, CM_QKEY)?;
    Ok((a, b, to_b))
}

pub fn create(tested: &TestedPort) -> Checked {
    let (a, b, to_b) = rig(tested)?;
    a.sends_to(&b, 1, Action::SendTo(&to_b))?;
    drop(a);
    to_b.handle.destroy()?;
    Ok("created, used and destroyed".into())
}

/// The way back to the sender of the datagram that `receiver` has just taken.
fn way_back(tested: &TestedPort, receiver: &Side, arrival: &Completion) -> Checked<AddressHandle> {
    let mut header = [0; GRH_BYTES];
    receiver.region.buffer().read(INBOX - GRH_BYTES, &mut header);
    let domain = &receiver.qp.shape().domain;
    Ok(AddressHandle::to_sender(domain, tested.end()?.port, arrival, &header)?)
}

pub fn from_completion(tested: &TestedPort) -> Checked {
    let (a, b, to_b) = rig(tested)?;
    let arrival = a.sends_to(&b, 1, Action::SendTo(&to_b))?;
    let handle = way_back(tested, &b, &arrival)?;
    let to_a = Datagram { handle, qpn: arrival.source_qpn(), qkey: CM_QKEY };
    b.sends_to(&a, 2, Action::SendTo(&to_a))?;
    Ok("the reply reached the sender".into())
}

/// The kernel has no such query, so a handle's answer is held against what it sends. From a port
/// to itself, the way back is the way there. A host's settings may overrule the traffic class and
/// the hop limit, so those are left out.
pub fn query(tested: &TestedPort) -> Checked {
    let (a, b, to_b) = rig(tested)?;
    b.post_receive()?;
    a.run(&a.outgoing(1, Action::SendTo(&to_b)))?;
    let arrival = b.completes_with(WcStatus::SUCCESS)?;
    if tested.protocol() == Some(Protocol::Efa) {
        return Ok("a datagram reached the GID that it reports; EFA shows no more".into());
    }
    let reported = to_b.handle.query();
    let seen = *way_back(tested, &b, &arrival)?.query();
    let Some(route) = reported.grh else {
        let from = seen.dlid;
        let due = reported.dlid;
        ensure(from == due, &format!("the datagram came from LID {from}, not {due}"))?;
        return Ok(format!("a datagram arrived with its LID, {due}"));
    };
    let from = seen.grh.unwrap_or_default().dgid;
    let due = route.dgid;
    ensure(from == due, &format!("the datagram came from GID {from}, not {due}"))?;
    Ok(format!("a datagram arrived with its GID, {due}"))
}

pub fn modify(tested: &TestedPort) -> Checked {
    let (a, b, mut to_b) = rig(tested)?;
    let old = *to_b.handle.query();
    // The code of 10 Gb/s.
    let new = AddressVector { static_rate: 3, ..old };
    to_b.handle.modify(&new)?;
    refused_for(to_b.handle.modify(&AddressVector { sl: 16, ..old }), "sl")?;
    ensure(*to_b.handle.query() == new, "the handle lost its attributes")?;
    a.sends_to(&b, 1, Action::SendTo(&to_b))?;
    Ok("the handle was made anew, and carried a datagram".into())
}

pub fn invalid(tested: &TestedPort) -> Checked {
    let domain = tested.domain()?;
    let good = tested.settings(0)?.path;
    let port = tested.device.ports.first().cloned().unwrap_or_default();
    let empty = (0..=u8::MAX)
        .find(|&index| port.gids().iter().all(|entry| entry.index != u32::from(index)));
    let grh = Some(GlobalRoute {
        sgid_index: empty.unwrap_or(u8::MAX),
        dgid: tested.end()?.gid,
        ..good.grh.unwrap_or_default()
    });
    for (field, bad) in [
        ("port_num", AddressVector { port: 0, ..good }),
        ("port_num", AddressVector { port: u8::MAX, ..good }),
        ("static_rate", AddressVector { static_rate: 1, ..good }),
        ("sl", AddressVector { sl: 16, ..good }),
        ("sgid_index", AddressVector { grh, ..good }),
    ] {
        refused_for(AddressHandle::new(&domain, &bad), field)?;
    }
    Ok("port_num, static_rate, sl and sgid_index".into())
}
