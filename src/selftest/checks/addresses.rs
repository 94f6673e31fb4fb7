use crate::model::{CM_QKEY, GRH_BYTES, QpType};
use crate::selftest::rig::{Checked, INBOX, Side, TestedPort, ensure, refused_naming};
use crate::sys::verbs::{Action, AddressHandle, AddressVector, Datagram, GlobalRoute};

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

pub fn from_completion(tested: &TestedPort) -> Checked {
    let (a, b, to_b) = rig(tested)?;
    let arrival = a.sends_to(&b, 1, Action::SendTo(&to_b))?;
    let mut header = [0; GRH_BYTES];
    b.region.buffer().read(INBOX - GRH_BYTES, &mut header);
    let handle =
        AddressHandle::to_sender(&b.qp.shape().domain, tested.end()?.port, &arrival, &header)?;
    b.sends_to(
        &a,
        2,
        Action::SendTo(&Datagram { handle, qpn: arrival.source_qpn(), qkey: CM_QKEY }),
    )?;
    Ok("the reply reached the sender".into())
}

pub fn query(tested: &TestedPort) -> Checked {
    let path = AddressVector { sl: 1, ..tested.settings(0)?.path };
    ensure(
        *AddressHandle::new(&tested.domain()?, &path)?.query() == path,
        "other attributes came back",
    )?;
    Ok("as stored; the kernel has no such query".into())
}

pub fn modify(tested: &TestedPort) -> Checked {
    let (a, b, mut to_b) = rig(tested)?;
    let old = *to_b.handle.query();
    // The code of 10 Gb/s.
    let new = AddressVector { static_rate: 3, ..old };
    to_b.handle.modify(&new)?;
    refused_naming(to_b.handle.modify(&AddressVector { sl: 16, ..old }), "sl")?;
    ensure(*to_b.handle.query() == new, "the handle lost its attributes")?;
    a.sends_to(&b, 1, Action::SendTo(&to_b))?;
    Ok("made anew, and carried a datagram".into())
}

pub fn invalid(tested: &TestedPort) -> Checked {
    let (domain, good) = (tested.domain()?, tested.settings(0)?.path);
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
        refused_naming(AddressHandle::new(&domain, &bad), field)?;
    }
    Ok("port_num, static_rate, sl and sgid_index".into())
}
