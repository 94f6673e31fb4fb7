//! The steps from a client's greeting to a connection on which both sides are ready.

use std::time::Duration;

use super::message::{Accept, Hello, Message, VERSION};
use super::{ControlChannel, TestPlan};
use crate::connect::path::Path;
use crate::connect::{Connection, PendingConnection, QpAddress, Setup};
use crate::model::{Failure, PortAddress, Transport};

/// A server's answer to a greeting.
pub struct Agreement {
    pub path: Path,
    /// `None` from a release that leaves the choice to each side.
    pub transport: Option<Transport>,
    pub server_address: QpAddress,
}

/// The client's first step: it sends its plan and its ports, and the server chooses among them.
pub fn propose(
    control: &mut ControlChannel,
    plan: &impl TestPlan,
    ports: &[PortAddress],
    timeout: Duration,
) -> Result<Agreement, Failure> {
    let plan = serde_json::to_value(plan).unwrap_or_default();
    let hello = Hello { version: VERSION, plan, ports: ports.to_vec() };
    control.send(&Message::Hello(Box::new(hello)))?;
    let Message::Accept(accept) = control.receive(timeout)? else {
        return Err(control.unexpected_message());
    };
    let Accept { client, server, server_address, transport } = *accept;
    if !ports.iter().any(|offered| is_narrowing_of(&client, offered)) {
        return Err(control.unexpected_message());
    }
    Ok(Agreement { path: Path { client, server }, transport, server_address })
}

/// Whether `chosen` is `offered` with some of its keys left out.
fn is_narrowing_of(chosen: &PortAddress, offered: &PortAddress) -> bool {
    let with_all_keys = PortAddress { pkeys: offered.pkeys.clone(), ..chosen.clone() };
    with_all_keys == *offered && chosen.pkeys.iter().all(|key| offered.pkeys.contains(key))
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
        transport: Some(setup.transport),
    };
    control.send(&Message::Accept(Box::new(accept)))?;
    let Message::ClientAddress(client) = control.receive(setup.timeout)? else {
        return Err(control.unexpected_message());
    };
    let connection = pending.connect(&client)?;
    control.send(&Message::Ready)?;
    Ok(connection)
}
