//! A server that stays, and runs whichever test each client asks for.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::outcome::is_removal;
use super::{Mode, Observer, PORT, Progress, WAIT_FOR_CLIENT, bandwidth, pingpong, turn};
use crate::connect::ConnectionOptions;
use crate::connect::ports;
use crate::connect::rendezvous::{Caller, Hello, Listener, TestPlan};
use crate::model::{BandwidthResult, Cause, Failure, PingpongResult};
use crate::sys::cancel::Cancel;
use crate::wire::perftest;

/// The two have one set of constraints, and differ in what stands in for a stock client's settings.
pub struct Server {
    pingpong: pingpong::Request,
    bandwidth: bandwidth::Request,
}

pub enum Served {
    Pingpong(Box<PingpongResult>),
    Bandwidth(BandwidthResult),
}

impl Served {
    /// Whether either end's device was removed.
    pub fn lost_device(&self) -> bool {
        match self {
            Self::Pingpong(result) => is_removal(&result.error),
            Self::Bandwidth(result) => result.runs.iter().any(|run| is_removal(&run.error)),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum AnyPlan {
    Bandwidth(bandwidth::Plan),
    Pingpong(pingpong::Plan),
}

impl TestPlan for AnyPlan {
    /// A client of the first release, which has only pingpong, cannot do without its figures.
    type Figures = <pingpong::Plan as TestPlan>::Figures;

    const COMMAND: &str = "pingpong or bw";

    fn version(&self) -> u32 {
        match self {
            Self::Bandwidth(plan) => plan.version(),
            Self::Pingpong(plan) => plan.version(),
        }
    }

    fn check(&self) -> Result<(), Failure> {
        match self {
            Self::Bandwidth(plan) => plan.check(),
            Self::Pingpong(plan) => plan.check(),
        }
    }

    fn is_stock_greeting(start: &[u8]) -> Option<bool> {
        match (bandwidth::Plan::is_stock_greeting(start), pingpong::Plan::is_stock_greeting(start))
        {
            (Some(true), _) | (_, Some(true)) => Some(true),
            (perftest, pingpong) => perftest.and(pingpong),
        }
    }
}

impl Server {
    pub fn of_bandwidth(mut request: bandwidth::Request) -> Self {
        fix_timeout(&mut request.plan.connection);
        let connection = ConnectionOptions::default().with_waits_of(&request.plan.connection);
        let pingpong = pingpong::Request {
            mode: Mode::Server,
            constraints: request.constraints.clone(),
            port: request.port,
            stock: false,
            plan: pingpong::Plan { connection, ..pingpong::Plan::default() },
        };
        Self { pingpong, bandwidth: request }
    }

    pub fn of_pingpong(mut request: pingpong::Request) -> Self {
        fix_timeout(&mut request.plan.connection);
        let connection = ConnectionOptions::default().with_waits_of(&request.plan.connection);
        let bandwidth = bandwidth::Request {
            mode: Mode::Server,
            constraints: request.constraints.clone(),
            port: request.port,
            stock: false,
            stock_unit: None,
            all_ports: false,
            gpu: None,
            plan: bandwidth::Plan { connection, ..bandwidth::Plan::default() },
        };
        Self { pingpong: request, bandwidth }
    }

    pub fn listen(&self, cancel: &Cancel, observer: Observer) -> Result<Listener, Failure> {
        let request = &self.bandwidth;
        self.pingpong.plan.check()?;
        request.prepare()?;
        ports::find(&request.constraints)?;
        request.require_gpu()?;
        let port = request.port.unwrap_or(PORT);
        let listener = Listener::open(request.constraints.bind, port, WAIT_FOR_CLIENT, cancel)?;
        if let Some(address) = listener.address() {
            observer(Progress::Listening(address));
        }
        Ok(listener)
    }

    /// `None` once the server is cancelled, by a signal or by a device's removal during a run.
    /// A client's failure is part of its result.
    pub fn serve_next(
        &self,
        listener: &mut Listener,
        turn: Duration,
        cancel: &Cancel,
        observer: Observer,
    ) -> Result<Option<Served>, Failure> {
        listener.wait_at_most(None);
        loop {
            let caller = match listener.next_caller::<AnyPlan>() {
                Err(failure) if failure.cause == Cause::Interrupted => return Ok(None),
                caller => caller?,
            };
            let serve =
                |listener: &mut _, cancel: &_| self.serve(caller, listener, cancel, observer);
            if let Some(served) = turn::take(listener, turn, cancel, serve)? {
                return Ok(Some(served));
            }
        }
    }

    fn serve(
        &self,
        caller: Caller<AnyPlan>,
        listener: &mut Listener,
        cancel: &Cancel,
        observer: Observer,
    ) -> Option<Served> {
        // Links and addresses come and go while a server stays.
        let ports = &ports::find_again(&self.bandwidth.constraints).unwrap_or_default();
        let caller = match caller {
            Caller::Ibv(control, Hello { plan: AnyPlan::Bandwidth(plan), version, ports }) => {
                Either::Bandwidth(Caller::Ibv(control, Hello { plan, version, ports }))
            }
            Caller::Ibv(control, Hello { plan: AnyPlan::Pingpong(plan), version, ports }) => {
                Either::Pingpong(Caller::Ibv(control, Hello { plan, version, ports }))
            }
            Caller::Stock(stream) if is_perftest(&stream) => {
                Either::Bandwidth(Caller::Stock(stream))
            }
            Caller::Stock(stream) => Either::Pingpong(Caller::Stock(stream)),
            Caller::Dropped { address, reason } => {
                observer(Progress::Dropped(address, &reason));
                return None;
            }
        };
        match caller {
            Either::Bandwidth(caller) => {
                bandwidth::serve(&self.bandwidth, ports, caller, listener, cancel, observer)
                    .map(Served::Bandwidth)
            }
            Either::Pingpong(caller) => {
                pingpong::serve(&self.pingpong, ports, caller, cancel, observer)
                    .map(|result| Served::Pingpong(Box::new(result)))
            }
        }
    }
}

/// A client that has stopped must not hold the server for as long as that client chose.
fn fix_timeout(connection: &mut ConnectionOptions) {
    connection.timeout = Some(connection.timeout());
}

enum Either {
    Bandwidth(Caller<bandwidth::Plan>),
    Pingpong(Caller<pingpong::Plan>),
}

/// The greeting has come whole, so this does not wait.
fn is_perftest(stream: &std::net::TcpStream) -> bool {
    let mut version = [0; perftest::VERSION_BYTES];
    stream.peek(&mut version).is_ok() && perftest::parse_version(&version).is_some()
}
