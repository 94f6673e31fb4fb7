//! Round trips between two hosts: a rendezvous over TCP, then one loop for every transport.

mod echo;
mod native;
mod pinger;
mod plan;
mod replies;
mod rping;
mod run;
mod statistics;
pub mod stock;
mod stock_cm;
mod unused;

#[cfg(any(test, fuzzing))]
pub use plan::Figures;
pub use plan::Plan;

use std::time::Duration;

use super::{Observer, Progress};
use crate::connect::ports::{self, Constraints};
use crate::connect::rendezvous::{Caller, ControlChannel, Listener, ServerAddress, TestPlan};
use crate::connect::{RemovalWatch, Side, soft, support};
use crate::host;
use crate::model::{Cause, Failure, PingpongResult, PortAddress, Protocol, Selector, Stage, text};
use crate::sys::cancel::Cancel;

/// How long a server waits for a person to start the client.
const WAIT_FOR_CLIENT: Duration = Duration::from_secs(600);

/// A test as the user asked for it.
pub struct Request {
    pub mode: Mode,
    pub constraints: Constraints,
    /// The port of the rendezvous, if it is not the usual one.
    pub port: Option<u16>,
    /// Whether the peer is one of rdma-core's programs.
    pub stock: bool,
    pub plan: Plan,
}

pub enum Mode {
    Client { host: String },
    Server,
    Loopback { peer_device: Option<String> },
}

/// What every form of the test runs with.
struct Test<'a> {
    plan: &'a Plan,
    /// The addresses that this host offers, best first.
    ports: &'a [PortAddress],
    cancel: &'a Cancel,
}

/// An `Err` is a test that could not start. One that failed on the way says so in its result.
pub fn run(
    request: &Request,
    cancel: &Cancel,
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    request.plan.check()?;
    if request.constraints.is_soft() {
        soft::check(&request.plan.connection)?;
    }
    if request.stock {
        stock::check(&request.plan)?;
    }
    let mut result = match &request.mode {
        Mode::Client { host } => client(request, host, cancel, observer),
        Mode::Server => server(request, cancel, observer),
        Mode::Loopback { peer_device } => {
            loopback(request, peer_device.as_deref(), cancel, observer)
        }
    }?;
    result.hostname = Some(host::hostname());
    let unused_options = unused::notes(request, &result);
    result.notes.extend(unused_options);
    Ok(result)
}

/// Whether the peer is `rping` or `udaddy`, which meet through the connection manager.
fn has_stock_cm_peer(request: &Request, ports: &[PortAddress]) -> bool {
    let only_iwarp = ports.iter().all(|port| port.protocol == Protocol::IWARP);
    request.stock && (request.plan.connection.cm || only_iwarp)
}

fn client(
    request: &Request,
    host: &str,
    cancel: &Cancel,
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let ports = &ports::find(&request.constraints)?;
    request.constraints.require_bound(ports)?;
    let test = Test { plan: &request.plan, ports, cancel };
    let timeout = test.plan.connection.timeout();
    let resolve = |usual_port| {
        ServerAddress::resolve(host, request.port.unwrap_or(usual_port), timeout, cancel)
    };
    if has_stock_cm_peer(request, ports) {
        return stock_cm::client(&test, &resolve(stock_cm::PORT)?, observer);
    }
    let server = resolve(stock::PORT)?;
    if request.stock {
        return stock::client(&test, &server, observer);
    }
    let control = ControlChannel::new(server.dial(timeout, cancel)?.into(), Side::Server, cancel);
    Ok(native::client(&test, control, observer))
}

/// Serves one client: an `ibv`, which brings its plan, or a stock tool, which gets ours.
fn server(
    request: &Request,
    cancel: &Cancel,
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let ports = &ports::find(&request.constraints)?;
    let test = Test { plan: &request.plan, ports, cancel };
    support::require_protocol_of_any(&test.plan.connection, ports)?;
    let bind = request.constraints.bind;
    let timeout = test.plan.connection.timeout.unwrap_or(WAIT_FOR_CLIENT);
    if has_stock_cm_peer(request, ports) {
        let port = request.port.unwrap_or(stock_cm::PORT);
        return stock_cm::server(&test, bind, port, timeout, observer);
    }
    let mut listener = Listener::open(bind, request.port.unwrap_or(stock::PORT), timeout, cancel)?;
    if let Some(address) = listener.address() {
        observer(Progress::Listening(address));
    }
    loop {
        match next_caller(&mut listener, &test)? {
            Caller::Ibv(control, hello) => {
                return Ok(native::server(&test, control, hello, observer));
            }
            Caller::Stock(stream) => {
                if let Some(result) = stock::serve(&test, stream, None, observer) {
                    return Ok(result);
                }
            }
            Caller::Dropped { address, reason } => observer(Progress::Dropped(address, &reason)),
        }
    }
}

/// A server whose every device has been removed has nothing left to wait for.
fn next_caller(listener: &mut Listener, test: &Test) -> Result<Caller<Plan>, Failure> {
    let watch = RemovalWatch::until_all_are_gone(test.ports, test.cancel);
    listener
        .next_caller()
        .map_err(|failure| watch.as_ref().and_then(RemovalWatch::removal).unwrap_or(failure))
}

/// Both sides in this process, with no TCP between them.
fn loopback(
    request: &Request,
    peer_device: Option<&str>,
    cancel: &Cancel,
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let (clients, servers) = loopback_ports(request.constraints.clone(), peer_device)?;
    let client = Test { plan: &request.plan, ports: &clients, cancel };
    let server = Test { ports: &servers, ..client };
    let cannot_start = |error| {
        let message = format!("cannot start the test's server thread: {}", text::cause(&error));
        let hint = "check this process's limits on files and processes: ulimit -n -u";
        Failure::new(Stage::Setup, Cause::of_io(&error), message, hint)
    };
    let (to_server, mut to_client) = ControlChannel::pair(cancel).map_err(cannot_start)?;
    let serve = move || {
        if let Ok(hello) = to_client.receive_hello(server.plan.connection.timeout()) {
            native::server(&server, to_client, hello, &mut |_| ());
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, serve).map_err(cannot_start)?;
        Ok(native::client(&client, to_server, observer))
    })
}

/// The client's addresses and the server's. With no peer device, both are those of one port.
fn loopback_ports(
    mut constraints: Constraints,
    peer_device: Option<&str>,
) -> Result<(Vec<PortAddress>, Vec<PortAddress>), Failure> {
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
