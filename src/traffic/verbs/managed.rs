//! Connecting through the connection manager, as iWARP must and most applications do.

use std::net::SocketAddr;
use std::rc::Rc;

use super::channel::{Channel, Destination};
use super::queues::Queues;
use crate::model::{CM_QKEY, Cause, CmEventKind, End, Failure, QpType, Stage, Transport};
use crate::sys::cm::{CmEvent, CmId, CmOption};
use crate::sys::verbs::{AddressHandle, Datagram, ReadDepth, RemoteMemory};
use crate::sys::{self, interfaces};
use crate::traffic::{Card, HalfOpen, Role, Setup, explain};

pub fn failed(setup: &Setup) -> impl Fn(sys::Error) -> Failure + Copy {
    |error| explain::verb(Stage::ConnectionManager, &setup.end, &error)
}

/// The end's own address, with a port.
pub fn address(end: &End, port: u16) -> Result<SocketAddr, Failure> {
    let ip = end.ip.ok_or_else(|| {
        let message =
            format!("{} has no IP address, and the connection manager needs one", end.port_name());
        Failure::new(
            Stage::ConnectionManager,
            Cause::NoAddress,
            message,
            "give its interface an address; on InfiniBand, load ib_ipoib first",
        )
    })?;
    Ok(interfaces::scoped(ip, port, end.netdev.as_deref()))
}

pub fn new_id(setup: &Setup) -> Result<Rc<CmId>, Failure> {
    let kind = if setup.transport == Transport::UD { QpType::UD } else { QpType::RC };
    let id = CmId::new(kind, &sys::wait::stop_signals()).map_err(failed(setup))?;
    if setup.traffic_class != 0 {
        id.set(CmOption::TypeOfService(setup.traffic_class)).map_err(failed(setup))?;
    }
    Ok(id)
}

/// Queues on the device that `id` is tied to, ready to receive.
pub fn queues_for(id: &Rc<CmId>, setup: &Setup) -> Result<Queues, Failure> {
    let (context, _) = id.device().map_err(failed(setup))?;
    let queues = Queues::new(&context, setup, Some(id))?;
    queues.fill_receive_queue().map(|()| queues)
}

/// A UD channel to where a join's or a connection's event points.
pub fn datagram_channel(queues: Queues, event: &CmEvent) -> Result<Box<Channel>, Failure> {
    let (path, qpn, qkey) = event.datagram;
    let handle = AddressHandle::new(&queues.pairs[0].shape().domain, &path)
        .map_err(failed(&queues.setup))?;
    Ok(Channel::new(
        queues,
        Card::default(),
        Some(Destination::Known(Datagram { handle, qpn, qkey })),
    ))
}

pub fn open(setup: &Setup, role: Role) -> Result<HalfOpen, Failure> {
    let setup = setup.clone();
    let card = Card { takes_write_notices: true, ..Card::default() };
    Ok(match role {
        Role::Client => {
            HalfOpen { card, connect: Box::new(move |peer| Ok(connect(&setup, peer)?)) }
        }
        Role::Server => {
            let listener = listen(&setup, address(&setup.end, 0)?)?;
            let card = Card { listener: listener.local_address(), ..card };
            HalfOpen { card, connect: Box::new(move |peer| Ok(accept(&setup, &listener, peer)?)) }
        }
    })
}

pub fn listen(setup: &Setup, address: SocketAddr) -> Result<Rc<CmId>, Failure> {
    let id = new_id(setup)?;
    id.bind(address).and_then(|()| id.listen()).map_err(failed(setup))?;
    Ok(id)
}

/// A server has no memory until a client connects, so its key travels as private data.
fn with_memory(peer: &Card, event: &CmEvent) -> Card {
    Card { memory: RemoteMemory::from_bytes(&event.private).unwrap_or_default(), ..peer.clone() }
}

fn connect(setup: &Setup, peer: &Card) -> Result<Box<Channel>, Failure> {
    let server = peer.listener.ok_or_else(|| {
        Failure::new(
            Stage::Rendezvous,
            Cause::Protocol,
            "the server did not say where it listens",
            "run one release of ibv on both ends",
        )
    })?;
    let (_, queues, event) = dial(setup, server, true)?;
    match setup.transport {
        Transport::UD => datagram_channel(queues, &event),
        _ => Ok(Channel::new(queues, with_memory(peer, &event), None)),
    }
}

fn private_data(queues: &Queues, with_key: bool) -> Vec<u8> {
    if with_key { queues.shared_memory().to_bytes().into() } else { Vec::new() }
}

/// Connects, and gives the event that says so.
pub fn dial(
    setup: &Setup,
    server: SocketAddr,
    with_key: bool,
) -> Result<(Rc<CmId>, Queues, CmEvent), Failure> {
    let server = interfaces::scoped(server.ip(), server.port(), setup.end.netdev.as_deref());
    let id = new_id(setup)?;
    let resolved = id.resolve(Some(address(&setup.end, 0)?), server, setup.timeout);
    resolved.map_err(|error| explain::path(&setup.end, server.ip().into(), &error))?;
    let queues = queues_for(&id, setup)?;
    id.connect(queues.pairs[0].number(), ReadDepth::ONE, &private_data(&queues, with_key))
        .map_err(failed(setup))?;
    let event = id
        .expect("rdma_connect", CmEventKind::ESTABLISHED, setup.timeout)
        .map_err(failed(setup))?;
    Ok((id, queues, event))
}

/// Accepts a request.
pub fn answer(setup: &Setup, id: &Rc<CmId>, with_key: bool) -> Result<Queues, Failure> {
    let queues = queues_for(id, setup)?;
    id.accept(queues.pairs[0].number(), ReadDepth::ONE, &private_data(&queues, with_key))
        .map_err(failed(setup))?;
    if setup.transport != Transport::UD {
        id.expect("rdma_accept", CmEventKind::ESTABLISHED, setup.timeout).map_err(failed(setup))?;
    }
    Ok(queues)
}

/// A UD server's channel.
pub fn replying_channel(queues: Queues) -> Box<Channel> {
    Channel::new(queues, Card::default(), Some(Destination::FirstSender { qkey: CM_QKEY }))
}

fn accept(setup: &Setup, listener: &CmId, peer: &Card) -> Result<Box<Channel>, Failure> {
    let (id, request) = listener.next_request(setup.timeout).map_err(failed(setup))?;
    let queues = answer(setup, &id, true)?;
    Ok(if setup.transport == Transport::UD {
        replying_channel(queues)
    } else {
        Channel::new(queues, with_memory(peer, &request), None)
    })
}
