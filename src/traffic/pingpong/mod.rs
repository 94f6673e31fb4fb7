//! Round trips between two ends: a rendezvous over TCP, then one loop for every transport.

pub mod control;
mod dial;
mod exchange;
mod lobby;
mod plan;
mod session;
mod statistics;
pub mod stock;
pub mod stock_cm;

pub use dial::Server;
pub use lobby::Lobby;
pub use plan::Plan;

use std::time::{Duration, Instant};

use socket2::{Domain, Socket, Type};

use super::Observer;
use crate::model::{Cause, End, Failure, PingpongResult, Stage, text};
use control::Control;
use lobby::Greeting;

/// An `Err` is a test that could not start. One that failed on the way says so in its result.
pub fn client(
    server: &Server,
    plan: &Plan,
    ends: &[End],
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let control = Control::new(server.dial(plan.timeout())?.into(), "server");
    Ok(session::client(control, plan, ends, observer))
}

/// Serves one client: an `ibv`, which brings its plan, or a stock tool, which gets ours.
pub fn server(
    lobby: &mut Lobby,
    own: &Plan,
    ends: &[End],
    patience: Duration,
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let deadline = Instant::now() + patience;
    loop {
        match lobby.next(deadline, observer)? {
            Greeting::Native(control, hello) => {
                return Ok(session::server(control, *hello, own, ends, observer));
            }
            Greeting::Stock(stream) => {
                if let Some(result) = stock::serve(stream, own, ends, None, observer) {
                    return Ok(result);
                }
            }
        }
    }
}

/// Both ends in this process, with no TCP between them.
pub fn loopback(
    plan: &Plan,
    clients: &[End],
    servers: &[End],
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let failed = |error| {
        Failure::new(
            Stage::Rendezvous,
            Cause::of_io(&error),
            format!("cannot start the other end: {}", text::cause(&error)),
            "check ulimit -u and -n",
        )
    };
    let (near, far) = Socket::pair(Domain::UNIX, Type::STREAM, None).map_err(failed)?;
    std::thread::scope(|scope| {
        let serve = || {
            let mut control = Control::new(far, "client");
            if let Ok(control::Message::Hello(hello)) = control.receive(plan.timeout()) {
                session::server(control, *hello, plan, servers, &mut |_| ());
            }
        };
        std::thread::Builder::new().spawn_scoped(scope, serve).map_err(failed)?;
        Ok(session::client(Control::new(near, "server"), plan, clients, observer))
    })
}

fn interrupted() -> Failure {
    Failure::new(
        Stage::Interrupted,
        Cause::Interrupted,
        "interrupted before the test began",
        "run it again",
    )
}
