//! The steps from a client's greeting to a connection on which both sides are ready.

use std::time::Duration;

use super::message::{Accept, Hello, Message};
use super::{ControlChannel, TestPlan};
use crate::connect::path::Path;
use crate::connect::{Connection, PendingConnection, QpAddress, Setup};
use crate::model::{Failure, PortAddress, Transport};

/// A server's answer to a greeting.
pub struct Agreement {
    pub path: Path,
    pub transport: Transport,
    pub server_address: QpAddress,
}

/// The client's first step: it sends its plan and its ports, and the server chooses among them.
pub fn propose(
    control: &mut ControlChannel,
    plan: &impl TestPlan,
    ports: &[PortAddress],
    timeout: Duration,
) -> Result<Agreement, Failure> {
    control.greet(&Hello { plan, ends: ports.to_vec() })?;
    let Message::Accept(accept) = control.receive(timeout)? else {
        return Err(control.unexpected_message());
    };
    let Accept { client, server, server_address, transport } = *accept;
    let Some(client) = find_offered(&client, ports) else {
        return Err(control.unexpected_message());
    };
    Ok(Agreement { path: Path { client, server }, transport, server_address })
}

/// The offered address that the server chose, with only the keys that it kept. Our own copy is
/// used, so that a server can change nothing else of it.
fn find_offered(chosen: &PortAddress, offered: &[PortAddress]) -> Option<PortAddress> {
    let own = offered.iter().find(|own| {
        own.subject() == chosen.subject()
            && own.gid_index == chosen.gid_index
            && own.gid == chosen.gid
            && own.netdev == chosen.netdev
            && chosen.pkeys.iter().all(|key| own.pkeys.contains(key))
    })?;
    Some(PortAddress { pkeys: chosen.pkeys.clone(), ..own.clone() })
}

/// The client's second step, once it has made its queues.
pub fn connect(
    control: &mut ControlChannel,
    setup: &Setup,
    pending: PendingConnection,
    server: &QpAddress,
) -> Result<Connection, Failure> {
    control.send(&Message::ClientAddress(pending.address.clone()))?;
    let connection = pending.connect(server)?;
    match control.receive(setup.timeout)? {
        Message::Ready => Ok(connection),
        _ => Err(control.unexpected_message()),
    }
}

/// The server's one step, once it has chosen the path and made its queues.
pub fn accept(
    control: &mut ControlChannel,
    setup: &Setup,
    pending: PendingConnection,
    path: Path,
) -> Result<Connection, Failure> {
    let accept = Accept {
        client: path.client,
        server: path.server,
        server_address: pending.address.clone(),
        transport: setup.transport,
    };
    control.send(&Message::Accept(Box::new(accept)))?;
    let Message::ClientAddress(client) = control.receive(setup.timeout)? else {
        return Err(control.unexpected_message());
    };
    let connection = pending.connect(&client)?;
    control.send(&Message::Ready)?;
    Ok(connection)
}
