//! Bandwidth between two hosts. A [`Plan`] says what to measure, `native` and `perftest` agree on
//! it with each kind of peer, and a `Stream` moves the messages.

mod layout;
mod meter;
mod native;
mod pace;
mod peer;
mod perftest;
mod placement;
mod plan;
mod rails;
mod run;
mod soft;
mod stream;
mod unused;
mod verbs;
mod verify;

pub use plan::Plan;

use super::{Mode, Observer, PORT, Progress, WAIT_FOR_CLIENT, loopback};
use crate::connect::ports::{self, Constraints};
use crate::connect::rendezvous::{Caller, ControlChannel, Reception, TestPlan};
use crate::connect::{self, GpuRequest, Side, support};
use crate::control::ServerAddress;
use crate::model::{BandwidthResult, BandwidthRun, Failure, PortAddress, SOFT};
use crate::sys::cancel::Cancel;
use crate::sys::cuda;
use crate::wire::perftest::Unit;

/// A test as the user asked for it.
pub struct Request {
    pub mode: Mode,
    pub constraints: Constraints,
    /// The port of the rendezvous, if it is not the usual one.
    pub port: Option<u16>,
    /// Whether the peer is perftest.
    pub stock: bool,
    /// The unit that perftest was told to use, if we know it.
    pub stock_unit: Option<Unit>,
    pub all_ports: bool,
    /// Where this end's buffers are, if not in the host's memory.
    pub gpu: Option<GpuRequest>,
    pub plan: Plan,
}

/// What every form of the test runs with.
#[derive(Clone, Copy)]
struct Test<'a> {
    plan: &'a Plan,
    /// The addresses that this host offers, best first.
    ports: &'a [PortAddress],
    gpu: Option<GpuRequest>,
    cancel: &'a Cancel,
}

impl Request {
    /// Refuses what cannot run, before any peer is troubled. The process must have one thread.
    pub(super) fn prepare(&self) -> Result<(), Failure> {
        self.plan.check()?;
        if self.stock {
            perftest::check(self)?;
        }
        if self.constraints.is_soft() {
            connect::soft::check(&self.plan.connection)?;
            require_soft_support(&self.plan, self.gpu)?;
        }
        if self.gpu.is_some() {
            cuda::forbid_cpu_copies();
        }
        Ok(())
    }

    /// CUDA starts threads, so this comes after the ports have been found, which forks.
    pub(super) fn require_gpu(&self) -> Result<(), Failure> {
        self.gpu.map_or(Ok(()), connect::verbs::require_gpu)
    }

    fn test<'a>(&'a self, ports: &'a [PortAddress], cancel: &'a Cancel) -> Test<'a> {
        Test { plan: &self.plan, ports, gpu: self.gpu, cancel }
    }

    fn resolve(&self, host: &str, cancel: &Cancel) -> Result<ServerAddress, Failure> {
        let timeout = self.plan.connection.timeout();
        ServerAddress::resolve(host, self.port.unwrap_or(PORT), timeout, cancel)
    }
}

fn require_soft_support(plan: &Plan, gpu: Option<GpuRequest>) -> Result<(), Failure> {
    let lacking = if plan.both_ways {
        "traffic both ways at once"
    } else if plan.qp_count() > 1 {
        "several queue pairs"
    } else if gpu.is_some() {
        "a GPU's memory"
    } else {
        return Ok(());
    };
    Err(support::refusal(SOFT, lacking, "it measures sends one way, on one queue pair"))
}

/// An `Err` is a test that could not start. One that failed on the way says so in its result.
pub fn run(
    request: &Request,
    cancel: &Cancel,
    observer: Observer,
) -> Result<BandwidthResult, Failure> {
    request.prepare()?;
    let mut result = match &request.mode {
        Mode::Server => return server(request, cancel, observer),
        _ if request.all_ports => rails::client(request, cancel, observer),
        Mode::Client { host } => client(request, host, cancel, observer),
        Mode::Loopback { peer_device } => {
            in_one_process(request, peer_device.as_deref(), cancel, observer)
        }
    }?;
    result.notes.extend(unused::notes(request, &result));
    Ok(result)
}

/// One end of a test on a connection that the caller has made. Its peer tells which end this is.
pub fn over(
    mut control: ControlChannel,
    plan: &Plan,
    ports: &[PortAddress],
    cancel: &Cancel,
) -> BandwidthRun {
    let test = Test { plan, ports, gpu: None, cancel };
    if control.peer() == Side::Server {
        return native::client(&test, control, None, &mut |_| ());
    }
    match control.receive_hello(plan.connection.timeout()) {
        Ok(hello) => native::server(&test, control, hello, &mut |_| ()),
        Err(failure) => BandwidthRun { error: Some(failure), ..BandwidthRun::default() },
    }
}

fn client(
    request: &Request,
    host: &str,
    cancel: &Cancel,
    observer: Observer,
) -> Result<BandwidthResult, Failure> {
    let ports = &ports::find(&request.constraints)?;
    request.constraints.require_bound(ports)?;
    request.require_gpu()?;
    let test = request.test(ports, cancel);
    let server = request.resolve(host, cancel)?;
    if request.stock {
        return Ok(perftest::client(&test, &server, request.stock_unit, observer)?.into());
    }
    let stream = server.dial(test.plan.connection.timeout(), cancel)?;
    let control = ControlChannel::new(stream, Side::Server, cancel);
    Ok(native::client(&test, control, None, observer).into())
}

fn in_one_process(
    request: &Request,
    peer_device: Option<&str>,
    cancel: &Cancel,
    observer: Observer,
) -> Result<BandwidthResult, Failure> {
    let (clients, servers) = loopback::ports(request.constraints.clone(), peer_device)?;
    request.require_gpu()?;
    let server = request.test(&servers, cancel);
    let run = loopback::run(
        cancel,
        |control| native::client(&request.test(&clients, cancel), control, None, observer),
        |control| native::serve_own_client(&server, control),
    )?;
    Ok(run.into())
}

fn server(
    request: &Request,
    cancel: &Cancel,
    observer: Observer,
) -> Result<BandwidthResult, Failure> {
    let ports = &ports::find(&request.constraints)?;
    request.require_gpu()?;
    let timeout = request.plan.connection.timeout.unwrap_or(WAIT_FOR_CLIENT);
    let port = request.port.unwrap_or(PORT);
    let mut reception = Reception::open(request.constraints.bind, port, timeout, cancel)?;
    if let Some(address) = reception.listener.address() {
        observer(Progress::Listening(address));
    }
    loop {
        let caller = reception.next_caller_on(ports)?;
        if let Some(result) = serve(request, ports, caller, &mut reception, cancel, observer) {
            return Ok(result);
        }
    }
}

/// Serves an `ibv`, which brings its plan, or perftest, which gets ours. A test of all ports has a
/// connection for each, and takes the others from the reception.
pub(super) fn serve(
    request: &Request,
    ports: &[PortAddress],
    caller: Caller<Plan>,
    reception: &mut Reception,
    cancel: &Cancel,
    observer: Observer,
) -> Option<BandwidthResult> {
    let test = request.test(ports, cancel);
    let mut result = match caller {
        Caller::Ibv(control, hello) if hello.plan.rail.is_some() => {
            rails::server(&test, control, hello, reception)
        }
        Caller::Ibv(control, hello) => native::server(&test, control, hello, observer).into(),
        Caller::Stock(stream) => {
            perftest::server(&test, stream, request.stock_unit, observer).into()
        }
        Caller::Dropped { address, reason } => {
            observer(Progress::Dropped(address, &reason));
            return None;
        }
    };
    let notes = unused::notes(request, &result);
    result.notes.extend(notes);
    Some(result)
}
