//! Connections from a port to itself, through the connection manager.

use std::net::SocketAddr;
use std::rc::Rc;

use super::{Checked, Fault, Side, WAIT, ensure};
use crate::model::traffic::PortAddress;
use crate::model::{CmEventKind, QpType};
use crate::sys::cancel::Cancel;
use crate::sys::cm::{CmEvent, CmId, CmOption};
use crate::sys::interfaces;
use crate::sys::verbs::{ProtectionDomain, QpShape, ReadDepth};

pub const GREETING: &[u8] = b"from the client";
pub const ANSWER: &[u8] = b"from the server";

pub fn address(end: &PortAddress) -> Checked<SocketAddr> {
    let ip =
        end.ip.ok_or_else(|| Fault::Wrong(format!("{} has no IP address", end.port_name())))?;
    Ok(interfaces::scoped(ip, 0, end.netdev.as_deref()))
}

/// Nothing cancels a check's waits: its process is killed.
pub fn new_id(kind: QpType) -> Checked<Rc<CmId>> {
    Ok(CmId::new(kind, &Cancel::default())?)
}

pub fn bound(end: &PortAddress, kind: QpType) -> Checked<Rc<CmId>> {
    let id = new_id(kind)?;
    id.bind(address(end)?)?;
    Ok(id)
}

/// Where a bound identifier can be reached.
pub fn bound_address(end: &PortAddress, id: &CmId) -> Checked<SocketAddr> {
    let mut reachable = address(end)?;
    reachable.set_port(id.local_address().map_or(0, |bound| bound.port()));
    ensure(reachable.port() != 0, "rdma_bind_addr chose no port number")?;
    Ok(reachable)
}

/// All identifiers of one device have one context, so the domain suits any of them.
pub fn domain_of(id: &Rc<CmId>) -> Checked<Rc<ProtectionDomain>> {
    let (context, _) = id.device()?;
    Ok(ProtectionDomain::new(&context)?)
}

/// A listener, and a client that has resolved its way to it.
pub fn listener_and_client(
    end: &PortAddress,
    kind: QpType,
    options: &[CmOption],
) -> Checked<(Rc<CmId>, Rc<CmId>)> {
    let listener = bound(end, kind)?;
    let client = new_id(kind)?;
    listener.listen()?;
    for &option in options {
        client.set(option)?;
    }
    client.resolve(Some(address(end)?), bound_address(end, &listener)?, WAIT)?;
    Ok((listener, client))
}

pub struct Connection {
    pub a: Side,
    pub b: Side,
    pub client: Rc<CmId>,
    pub server: Rc<CmId>,
    pub request: CmEvent,
    pub established: CmEvent,
}

/// `a` is the client's queue pair, and the options are the client's.
pub fn connect(
    end: &PortAddress,
    a: QpShape,
    b: QpShape,
    options: &[CmOption],
) -> Checked<Connection> {
    let kind = a.kind;
    let a = |id: &Rc<CmId>| Side::of(a, Some(id));
    let b = |id: &Rc<CmId>| Side::of(b, Some(id));
    let made = handshake(listener_and_client(end, kind, options)?, a, b, CmEventKind::ESTABLISHED)?;
    ensure(
        made.request.private.starts_with(GREETING) && made.established.private.starts_with(ANSWER),
        "the private data changed on the way",
    )?;
    Ok(made)
}

/// Connects and accepts, until the client gets `reply`. `a` makes the client's side, and `b` the
/// server's.
pub fn handshake(
    (listener, client): (Rc<CmId>, Rc<CmId>),
    a: impl FnOnce(&Rc<CmId>) -> Checked<Side>,
    b: impl FnOnce(&Rc<CmId>) -> Checked<Side>,
    reply: CmEventKind,
) -> Checked<Connection> {
    let a = a(&client)?;
    client.connect(a.qp.number(), ReadDepth::ONE, GREETING)?;
    let (server, request) = listener.next_request(WAIT)?;
    let b = b(&server)?;
    server.accept(b.qp.number(), ReadDepth::ONE, ANSWER)?;
    let established = client.expect("rdma_connect", reply, WAIT)?;
    if reply == CmEventKind::ESTABLISHED && a.qp.shape().kind == QpType::RC {
        server.expect("rdma_accept", CmEventKind::ESTABLISHED, WAIT)?;
    }
    Ok(Connection { a, b, client, server, request, established })
}
