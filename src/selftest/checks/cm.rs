use std::net::SocketAddr;
use std::rc::Rc;

use crate::model::{CmEventKind as Kind, *};
use crate::selftest::rig::*;
use crate::sys::cm::{CmEvent, CmId, CmOption};
use crate::sys::interfaces;
use crate::sys::verbs::*;

const GREETING: &[u8] = b"from the client";
const ANSWER: &[u8] = b"from the server";

fn address(end: &End) -> Checked<SocketAddr> {
    let ip =
        end.ip.ok_or_else(|| Fault::Lacking(format!("{} has no IP address", end.port_name())))?;
    Ok(interfaces::scoped(ip, 0, end.netdev.as_deref()))
}

pub fn bound(end: &End, kind: QpType) -> Checked<Rc<CmId>> {
    let (address, id) = (address(end)?, CmId::new(kind)?);
    Ok(id.bind(address).map(|()| id)?)
}

/// Where a bound identifier can be reached.
fn place(end: &End, id: &CmId) -> Checked<SocketAddr> {
    let mut place = address(end)?;
    place.set_port(id.local_address().map_or(0, |bound| bound.port()));
    ensure(place.port() != 0, "rdma_bind_addr gave no port").map(|()| place)
}

fn domain_of(id: &Rc<CmId>) -> Checked<Rc<ProtectionDomain>> {
    Ok(ProtectionDomain::new(&id.device()?.0)?)
}

pub fn managed_side(id: &Rc<CmId>, kind: QpType) -> Checked<Side> {
    Side::of(shape(&domain_of(id)?, kind)?, Some(id))
}

/// A listener, and a client that has resolved its way to it.
fn approach(
    subject: &Subject,
    kind: QpType,
    options: &[CmOption],
) -> Checked<(Rc<CmId>, Rc<CmId>)> {
    let end = subject.end()?;
    let (listener, client) = (bound(end, kind)?, CmId::new(kind)?);
    listener.listen()?;
    options.iter().try_for_each(|option| client.set(*option))?;
    client.resolve(Some(address(end)?), place(end, &listener)?, WAIT)?;
    Ok((listener, client))
}

struct Connection {
    a: Side,
    b: Side,
    client: Rc<CmId>,
    server: Rc<CmId>,
    established: CmEvent,
}

fn connection(subject: &Subject, kind: QpType, options: &[CmOption]) -> Checked<Connection> {
    let (listener, client) = approach(subject, kind, options)?;
    let a = managed_side(&client, kind)?;
    client.connect(a.qp.number(), GREETING)?;
    let (server, request) = listener.next_request(WAIT)?;
    let b = managed_side(&server, kind)?;
    server.accept(b.qp.number(), ANSWER)?;
    let established = client.expect("rdma_connect", Kind::ESTABLISHED, WAIT)?;
    if kind == QpType::RC {
        server.expect("rdma_accept", Kind::ESTABLISHED, WAIT)?;
    }
    ensure(
        request.private.starts_with(GREETING) && established.private.starts_with(ANSWER),
        "the private data changed on the way",
    )?;
    Ok(Connection { a, b, client, server, established })
}

pub fn bind(subject: &Subject) -> Checked {
    let end = subject.end()?;
    let id = bound(end, QpType::RC)?;
    ensure(id.device()?.1 == end.port, "the address is bound to another port")?;
    refused_naming(CmId::new(QpType::RC)?.bind(place(end, &id)?), "in use")?;
    Ok(format!("{}; a second bind is refused", address(end)?.ip()))
}

pub fn resolve(subject: &Subject) -> Checked {
    let (_listener, client) = approach(subject, QpType::RC, &[])?;
    let (source, destination, paths) = client.route();
    ensure(
        source == destination && source != Gid::default(),
        "the route to our own address ends elsewhere",
    )?;
    Ok(format!("{} to GID {destination}", text::count(paths, "path")))
}

pub fn connect(subject: &Subject) -> Checked {
    let Connection { a, b, .. } = connection(subject, QpType::RC, &[])?;
    a.sends_to(&b, 1, Action::Send)?;
    b.sends_to(&a, 2, Action::Send).map(|_| "private data and a message each way".into())
}

pub fn reject(subject: &Subject) -> Checked {
    const BY_THE_CONSUMER: i32 = 28;
    let (listener, client) = approach(subject, QpType::RC, &[])?;
    let side = managed_side(&client, QpType::RC)?;
    client.connect(side.qp.number(), GREETING)?;
    listener.next_request(WAIT)?.0.reject(ANSWER)?;
    let event = client.expect("rdma_reject", Kind::REJECTED, WAIT)?;
    // iWARP has no reasons of its own.
    ensure(
        [BY_THE_CONSUMER, -libc::ECONNREFUSED].contains(&event.status)
            && event.private.starts_with(ANSWER),
        "the reason or the private data is wrong",
    )?;
    Ok(format!("reason {}, with its private data", event.status))
}

/// Up to the client's last reply, which is not sent.
fn by_hand(subject: &Subject) -> Checked<Connection> {
    let ready = |id: &Rc<CmId>, side: &Side| {
        [QpState::INIT, QpState::RTR, QpState::RTS]
            .iter()
            .try_for_each(|&state| id.advance(&side.qp, state))
    };
    let (listener, client) = approach(subject, QpType::RC, &[])?;
    let a = Side::new(&domain_of(&client)?, QpType::RC)?;
    client.connect(a.qp.number(), GREETING)?;
    let (server, _) = listener.next_request(WAIT)?;
    let b = Side::new(&domain_of(&server)?, QpType::RC)?;
    ready(&server, &b)?;
    server.accept(b.qp.number(), ANSWER)?;
    let established = client.expect("rdma_connect", Kind::CONNECT_RESPONSE, WAIT)?;
    ready(&client, &a)?;
    Ok(Connection { a, b, client, server, established })
}

pub fn self_managed(subject: &Subject) -> Checked {
    let Connection { a, b, client, server, .. } = by_hand(subject)?;
    client.establish()?;
    server.expect("rdma_establish", Kind::ESTABLISHED, WAIT)?;
    a.sends_to(&b, 1, Action::Send).map(|_| "rdma_init_qp_attr and rdma_establish".into())
}

pub fn notify(subject: &Subject) -> Checked {
    let Connection { a, b, server, client: _client, .. } = by_hand(subject)?;
    a.sends_to(&b, 1, Action::Send)?;
    server.notify_established()?;
    server.expect("rdma_notify", Kind::ESTABLISHED, WAIT)?;
    Ok("established by the first message".into())
}

pub fn options(subject: &Subject) -> Checked {
    let end = subject.end()?;
    let sharing = |option, address| -> Checked<_> {
        let id = CmId::new(QpType::RC)?;
        id.set(option)?;
        Ok(id.bind(address).map(|()| id)?)
    };
    let first = sharing(CmOption::ReuseAddress, address(end)?)?;
    sharing(CmOption::ReuseAddress, place(end, &first)?)?;
    // Only with AFONLY may IPv6's wildcard have a port that an IPv4 address has.
    if address(end)?.is_ipv4() {
        let taken = bound(end, QpType::RC)?;
        taken.set(CmOption::OwnFamilyOnly)?;
        sharing(
            CmOption::OwnFamilyOnly,
            (std::net::Ipv6Addr::UNSPECIFIED, place(end, &taken)?.port()).into(),
        )?;
    }
    let state =
        connection(subject, QpType::RC, &[CmOption::TypeOfService(32), CmOption::AckTimeout(13)])?
            .a
            .qp
            .query(QpMask::TIMEOUT | QpMask::AV)?;
    ensure(state.timeout == 13, "ACK_TIMEOUT did not reach the queue pair")?;
    let traffic_class = state.path.grh.map(|grh| grh.traffic_class);
    ensure(
        end.protocol != Protocol::ROCE || traffic_class == Some(32),
        "TOS did not reach the queue pair",
    )
    .map(|()| "all four".into())
}

pub fn disconnect(subject: &Subject) -> Checked {
    let Connection { a, client, server, b: _b, .. } = connection(subject, QpType::RC, &[])?;
    a.post_receive()?;
    client.disconnect()?;
    server.expect("rdma_disconnect", Kind::DISCONNECTED, WAIT)?;
    server.disconnect()?;
    client.expect("rdma_disconnect", Kind::DISCONNECTED, WAIT)?;
    a.completes_with(WcStatus::WR_FLUSH_ERR).map(|_| "both ends were told".into())
}

pub fn datagram(subject: &Subject) -> Checked {
    let Connection { a, b, established, .. } = connection(subject, QpType::UD, &[])?;
    let (_, qpn, qkey) = established.datagram;
    ensure(qpn == b.qp.number(), "the event names another queue pair")?;
    a.sends_to(&b, 1, Action::SendTo(&a.datagram(established.datagram)?))?;
    Ok(format!("Q_Key {qkey:#010x}"))
}
