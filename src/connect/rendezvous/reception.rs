//! A server's wait for its clients.

use std::net::{IpAddr, TcpStream};
use std::time::{Duration, Instant};

use super::{ControlChannel, Hello, Outcome, TestPlan};
use crate::connect::{RemovalWatch, Side};
use crate::control::{self, Arrival, Dropped, Limits, Listener, Service};
use crate::model::traffic::PortAddress;
use crate::model::{Cause, Failure, Result, Stage};
use crate::sys::cancel::Cancel;

pub struct Reception {
    pub listener: Listener,
    timeout: Duration,
    deadline: Option<Instant>,
    cancel: Cancel,
}

/// A client of one test.
pub enum Caller<P> {
    Ibv(ControlChannel, Hello<P>),
    /// Its greeting is whole, and still unread.
    Stock(TcpStream),
}

impl Reception {
    /// Listens on `ip`, or on every IPv4 and IPv6 address, for at most `timeout`.
    pub fn open(ip: Option<IpAddr>, port: u16, timeout: Duration, cancel: &Cancel) -> Result<Self> {
        let listener = Listener::open(ip, port, Limits::PAIR)?;
        let deadline = Some(Instant::now() + timeout);
        Ok(Self { listener, timeout, deadline, cancel: cancel.clone() })
    }

    /// Starts the wait for a client anew. `None` leaves only a signal to end it.
    pub fn wait_at_most(&mut self, timeout: Option<Duration>) {
        self.timeout = timeout.unwrap_or(self.timeout);
        self.deadline = timeout.map(|timeout| Instant::now() + timeout);
    }

    /// A server whose every device has been removed has nothing left to wait for.
    pub fn next_arrival_on(&mut self, service: Service, ports: &[PortAddress]) -> Result<Arrival> {
        let watch = RemovalWatch::until_all_are_gone(ports, &self.cancel);
        self.next_arrival(service)
            .map_err(|failure| watch.as_ref().and_then(RemovalWatch::removal).unwrap_or(failure))
    }

    pub fn next_arrival(&mut self, service: Service) -> Result<Arrival> {
        while self.deadline.is_none_or(|deadline| Instant::now() < deadline) {
            if self.cancel.is_requested() {
                return Err(control::interrupted());
            }
            if let Some(arrival) = self.listener.arrivals(service).next() {
                return Ok(arrival);
            }
            self.listener.wait(self.deadline, &self.cancel);
        }
        let message = format!("no client came in {}", humantime::format_duration(self.timeout));
        let hint = format!(
            "run ibv {} HOST on the other machine; --timeout sets how long to wait",
            service.name
        );
        Err(Failure::new(Stage::Rendezvous, Cause::Timeout, message, hint))
    }

    /// Reads the plan of an `ibv`. One that cannot be served is told why, and dropped.
    pub fn admit<P: TestPlan>(&self, arrival: Arrival) -> Result<Caller<P>, Dropped> {
        let (address, channel, greeting) = match arrival {
            Arrival::Ibv { address, channel, greeting } => (address, channel, greeting),
            Arrival::Stock(stream) => return Ok(Caller::Stock(stream)),
            Arrival::Dropped(dropped) => return Err(dropped),
        };
        let mut control = ControlChannel::over(channel, Side::Client, &self.cancel);
        let hello = Hello::read(greeting).map_err(|failure| {
            let reason = failure.message.clone();
            let refusal = Outcome { error: Some(failure), ..Outcome::default() };
            control.trade_outcomes(refusal, Duration::ZERO);
            Dropped { address, reason }
        })?;
        Ok(Caller::Ibv(control, hello))
    }
}
