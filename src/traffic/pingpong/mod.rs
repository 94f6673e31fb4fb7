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

use super::{Mode, Observer, PORT, Progress, WAIT_FOR_CLIENT, loopback};
use crate::connect::ports::{self, Constraints};
use crate::connect::rendezvous::{Caller, ControlChannel, Reception, TestPlan};
use crate::connect::{Side, soft, support};
use crate::control::ServerAddress;
use crate::host;
use crate::model::{Failure, PingpongResult, PortAddress, Protocol};
use crate::sys::cancel::Cancel;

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
    let result = match &request.mode {
        Mode::Client { host } => client(request, host, cancel, observer),
        Mode::Server => return server(request, cancel, observer),
        Mode::Loopback { peer_device } => {
            in_one_process(request, peer_device.as_deref(), cancel, observer)
        }
    }?;
    Ok(with_notes(request, result))
}

/// One end of a test on a connection that the caller has made. Its peer tells which end this is.
pub fn over(
    mut control: ControlChannel,
    plan: &Plan,
    ports: &[PortAddress],
    cancel: &Cancel,
) -> PingpongResult {
    let test = Test { plan, ports, cancel };
    if control.peer() == Side::Server {
        return native::client(&test, control, &mut |_| ());
    }
    match control.receive_hello(plan.connection.timeout()) {
        Ok(hello) => native::server(&test, control, hello, &mut |_| ()),
        Err(failure) => PingpongResult { error: Some(failure), ..PingpongResult::default() },
    }
}

fn with_notes(request: &Request, mut result: PingpongResult) -> PingpongResult {
    result.hostname = Some(host::hostname());
    let unused_options = unused::notes(request, &result);
    result.notes.extend(unused_options);
    result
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
    let server = resolve(PORT)?;
    if request.stock {
        return stock::client(&test, &server, observer);
    }
    let control = ControlChannel::new(server.dial(timeout, cancel)?, Side::Server, cancel);
    Ok(native::client(&test, control, observer))
}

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
        return Ok(with_notes(request, stock_cm::server(&test, bind, port, timeout, observer)?));
    }
    let mut reception = Reception::open(bind, request.port.unwrap_or(PORT), timeout, cancel)?;
    if let Some(address) = reception.listener.address() {
        observer(Progress::Listening(address));
    }
    loop {
        let caller = reception.next_caller_on(ports)?;
        if let Some(result) = serve(request, ports, caller, cancel, observer) {
            return Ok(result);
        }
    }
}

/// Serves an `ibv`, which brings its plan, or a stock tool, which gets ours.
pub(super) fn serve(
    request: &Request,
    ports: &[PortAddress],
    caller: Caller<Plan>,
    cancel: &Cancel,
    observer: Observer,
) -> Option<PingpongResult> {
    let test = Test { plan: &request.plan, ports, cancel };
    let result = match caller {
        Caller::Ibv(control, hello) => native::server(&test, control, hello, observer),
        Caller::Stock(stream) => stock::serve(&test, stream, None, observer)?,
        Caller::Dropped { address, reason } => {
            observer(Progress::Dropped(address, &reason));
            return None;
        }
    };
    Some(with_notes(request, result))
}

fn in_one_process(
    request: &Request,
    peer_device: Option<&str>,
    cancel: &Cancel,
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let (clients, servers) = loopback::ports(request.constraints.clone(), peer_device)?;
    let client = Test { plan: &request.plan, ports: &clients, cancel };
    let serve = |control| _ = over(control, &request.plan, &servers, cancel);
    loopback::run(cancel, |control| native::client(&client, control, observer), serve)
}
