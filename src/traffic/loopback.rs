//! Both sides of a test in this process, with no TCP between them.

use std::io;

use crate::connect::ports::{self, Constraints};
use crate::connect::rendezvous::ControlChannel;
use crate::model::host::Selector;
use crate::model::traffic::PortAddress;
use crate::model::{Cause, Failure, Result, Stage, text};
use crate::sys::cancel::Cancel;

/// The client's addresses and the server's. With no peer device, both are those of one port.
pub fn ports(
    mut constraints: Constraints,
    peer_device: Option<&str>,
) -> Result<(Vec<PortAddress>, Vec<PortAddress>)> {
    let peer_device = constraints.keep_on_this_host(peer_device);
    let mut own = ports::find(&constraints)?;
    let Some(device) = peer_device else {
        let first_port = own.first().map(PortAddress::port_name);
        own.retain(|address| Some(address.port_name()) == first_port);
        return Ok((own.clone(), own));
    };
    let selector = Selector { device: Some(device.to_owned()), port: None };
    Ok((own, ports::find(&Constraints { selector, bind: None, ..constraints })?))
}

pub fn cannot_start(error: io::Error) -> Failure {
    let message = format!("cannot start one of the test's threads: {}", text::cause(&error));
    let hint = "check this process's limits on files and processes: ulimit -n -u";
    Failure::new(Stage::Setup, Cause::of_io(&error), message, hint)
}

/// Runs the client here, and the server in a thread.
pub fn run<T>(
    cancel: &Cancel,
    client: impl FnOnce(ControlChannel) -> T,
    server: impl FnOnce(ControlChannel) + Send,
) -> Result<T> {
    let (to_server, to_client) = ControlChannel::pair(cancel).map_err(cannot_start)?;
    std::thread::scope(|scope| {
        let serve = move || server(to_client);
        std::thread::Builder::new().spawn_scoped(scope, serve).map_err(cannot_start)?;
        Ok(client(to_server))
    })
}
