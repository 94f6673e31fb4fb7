use std::rc::Rc;

use crate::model::{CmEventKind as Kind, Gid, Protocol, QpState, QpType, WcStatus, text};
use crate::selftest::rig::manager::{
    self, ANSWER, Connection, GREETING, address, bound, bound_address, domain_of,
    listener_and_client, new_id,
};
use crate::selftest::rig::{Checked, Side, TestedPort, WAIT, ensure, refused_with, shape};
use crate::sys::cm::{CmId, CmOption};
use crate::sys::verbs::{Action, ReadDepth};

pub fn managed_side(id: &Rc<CmId>, kind: QpType) -> Checked<Side> {
    Side::of(shape(&domain_of(id)?, kind)?, Some(id))
}

fn connection(tested: &TestedPort, kind: QpType, options: &[CmOption]) -> Checked<Connection> {
    let end = tested.end()?;
    let domain = domain_of(&bound(end, kind)?)?;
    manager::connect(end, shape(&domain, kind)?, shape(&domain, kind)?, options)
}

pub fn bind(tested: &TestedPort) -> Checked {
    let end = tested.end()?;
    let id = bound(end, QpType::RC)?;
    let (_, port) = id.device()?;
    ensure(port == end.port, "the address is bound to another port")?;
    let second = new_id(QpType::RC)?.bind(bound_address(end, &id)?);
    refused_with(second, libc::EADDRINUSE, "a second bind to one port")?;
    Ok(format!("{}; a second bind is refused", address(end)?.ip()))
}

pub fn resolve(tested: &TestedPort) -> Checked {
    let (_listener, client) = listener_and_client(tested.end()?, QpType::RC, &[])?;
    if tested.is_iwarp() {
        let end = tested.end()?;
        let (context, port) = client.device()?;
        let is_ours = context.name() == end.device && port == end.port;
        ensure(is_ours, "the route to our own address starts elsewhere")?;
        return Ok(format!("to {}; iWARP leaves the path to TCP", address(end)?.ip()));
    }
    let (source, destination, paths) = client.route();
    ensure(
        source == destination && source != Gid::default(),
        "the route to our own address ends elsewhere",
    )?;
    Ok(format!("{} to GID {destination}", text::count(paths, "path")))
}

pub fn connect(tested: &TestedPort) -> Checked {
    let Connection { a, b, .. } = connection(tested, QpType::RC, &[])?;
    a.sends_to(&b, 1, Action::Send)?;
    b.sends_to(&a, 2, Action::Send).map(|_| "private data and a message each way".into())
}

pub fn reject(tested: &TestedPort) -> Checked {
    const BY_THE_CONSUMER: i32 = 28;
    let (listener, client) = listener_and_client(tested.end()?, QpType::RC, &[])?;
    let side = managed_side(&client, QpType::RC)?;
    client.connect(side.qp.number(), ReadDepth::ONE, GREETING)?;
    listener.next_request(WAIT)?.0.reject(ANSWER)?;
    let event = client.expect("rdma_reject", Kind::REJECTED, WAIT)?;
    // iWARP has no reasons of its own, and its drivers differ in the errno that they give.
    let is_right = if tested.is_iwarp() {
        [-libc::ECONNREFUSED, -libc::ECONNRESET].contains(&event.status)
    } else {
        event.status == BY_THE_CONSUMER
    };
    ensure(is_right, &format!("the rejection has the reason {}", event.status))?;
    ensure(event.private.starts_with(ANSWER), "the rejection lost its private data")?;
    Ok(format!("reason {}, with its private data", event.status))
}

/// A side whose queue pair we take through `states` ourselves.
fn self_managed_side(id: &Rc<CmId>, states: &[QpState]) -> Checked<Side> {
    let side = Side::new(&domain_of(id)?, QpType::RC)?;
    states.iter().try_for_each(|&state| id.advance(&side.qp, state))?;
    Ok(side)
}

/// Up to the client's last reply, which is not sent.
fn self_managed_connection(tested: &TestedPort) -> Checked<Connection> {
    const STATES: [QpState; 3] = [QpState::INIT, QpState::RTR, QpState::RTS];
    let ids = listener_and_client(tested.end()?, QpType::RC, &[])?;
    let in_reset = |id: &Rc<CmId>| self_managed_side(id, &[]);
    let ready = |id: &Rc<CmId>| self_managed_side(id, &STATES);
    let made = manager::handshake(ids, in_reset, ready, Kind::CONNECT_RESPONSE)?;
    STATES.into_iter().try_for_each(|state| made.client.advance(&made.a.qp, state))?;
    Ok(made)
}

/// iWARP takes both queue pairs from `init` to ready by itself, and has no last reply.
fn self_managed_iwarp(tested: &TestedPort) -> Checked {
    let ids = listener_and_client(tested.end()?, QpType::RC, &[])?;
    let in_init = |id: &Rc<CmId>| self_managed_side(id, &[QpState::INIT]);
    let made = manager::handshake(ids, in_init, in_init, Kind::ESTABLISHED)?;
    made.a.sends_to(&made.b, 1, Action::Send)?;
    Ok("rdma_init_qp_attr, and queue pairs named by number".into())
}

pub fn self_managed(tested: &TestedPort) -> Checked {
    if tested.is_iwarp() {
        return self_managed_iwarp(tested);
    }
    let Connection { a, b, client, server, .. } = self_managed_connection(tested)?;
    client.establish()?;
    server.expect("rdma_establish", Kind::ESTABLISHED, WAIT)?;
    a.sends_to(&b, 1, Action::Send).map(|_| "rdma_init_qp_attr and rdma_establish".into())
}

pub fn notify(tested: &TestedPort) -> Checked {
    let Connection { a, b, server, client: _client, .. } = self_managed_connection(tested)?;
    a.sends_to(&b, 1, Action::Send)?;
    server.notify_established()?;
    server.expect("rdma_notify", Kind::ESTABLISHED, WAIT)?;
    Ok("established by the first message".into())
}

pub fn options(tested: &TestedPort) -> Checked {
    let end = tested.end()?;
    let sharing = |option, address| -> Checked<_> {
        let id = new_id(QpType::RC)?;
        id.set(option)?;
        Ok(id.bind(address).map(|()| id)?)
    };
    let first = sharing(CmOption::ReuseAddress, address(end)?)?;
    sharing(CmOption::ReuseAddress, bound_address(end, &first)?)?;
    // Only with AFONLY may IPv6's wildcard have a port that an IPv4 address has.
    if address(end)?.is_ipv4() {
        let taken = bound(end, QpType::RC)?;
        taken.set(CmOption::OwnFamilyOnly)?;
        sharing(
            CmOption::OwnFamilyOnly,
            (std::net::Ipv6Addr::UNSPECIFIED, bound_address(end, &taken)?.port()).into(),
        )?;
    }
    let options = [CmOption::TypeOfService(32), CmOption::AckTimeout(13)];
    let Connection { a, b, client, .. } = connection(tested, QpType::RC, &options)?;
    a.sends_to(&b, 1, Action::Send)?;
    if tested.is_iwarp() {
        return Ok("REUSEADDR and AFONLY; on iWARP, TOS and ACK_TIMEOUT cannot be read back".into());
    }
    // The queue pair itself is not asked, since irdma reports neither attribute.
    let sending = client.attributes(QpState::RTS)?;
    ensure(sending.timeout == 13, "ACK_TIMEOUT is not among the connection's attributes")?;
    ensure(sending.reads.initiator == 1, "the connection has another initiator depth than ours")?;
    let traffic_class = client.attributes(QpState::RTR)?.path.grh.map(|grh| grh.traffic_class);
    ensure(
        end.protocol != Protocol::Roce || traffic_class == Some(32),
        "TOS is not among the connection's attributes",
    )?;
    Ok("REUSEADDR, AFONLY, TOS and ACK_TIMEOUT".into())
}

pub fn disconnect(tested: &TestedPort) -> Checked {
    let Connection { a, client, server, b: _b, .. } = connection(tested, QpType::RC, &[])?;
    a.post_receive()?;
    client.disconnect()?;
    server.expect("rdma_disconnect", Kind::DISCONNECTED, WAIT)?;
    server.disconnect()?;
    client.expect("rdma_disconnect", Kind::DISCONNECTED, WAIT)?;
    a.completes_with(WcStatus::WR_FLUSH_ERR).map(|_| "both ends were told".into())
}

pub fn datagram(tested: &TestedPort) -> Checked {
    let Connection { a, b, established, .. } = connection(tested, QpType::UD, &[])?;
    let (_, qpn, qkey) = established.datagram;
    ensure(qpn == b.qp.number(), "the event names another queue pair")?;
    a.sends_to(&b, 1, Action::SendTo(&a.datagram(established.datagram)?))?;
    Ok(format!("Q_Key {qkey:#010x}"))
}
