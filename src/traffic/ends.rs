//! How the two ends of a test find each other.

use std::time::Duration;

use super::{Observer, PORT, Progress, WAIT_FOR_CLIENT, loopback};
use crate::connect::ports::{self, Constraints};
use crate::connect::rendezvous::{Caller, ControlChannel, Reception, TestPlan};
use crate::connect::{ConnectionOptions, Side};
use crate::control::ServerAddress;
use crate::model::Result;
use crate::model::traffic::PortAddress;
use crate::sys::cancel::Cancel;

/// This process's part.
#[derive(Clone, Default)]
pub enum Mode {
    Client {
        host: String,
    },
    #[default]
    Server,
    Loopback {
        peer_device: Option<String>,
    },
}

#[derive(Clone, Default)]
pub struct Ends {
    pub mode: Mode,
    /// What this end may use.
    pub constraints: Constraints,
    /// The port of the rendezvous, if it is not the usual one.
    pub port: Option<u16>,
    /// Whether the peer is a program of rdma-core or of perftest.
    pub stock: bool,
}

impl Ends {
    /// The addresses that this end offers and, in a loopback run, those of the other end.
    pub(super) fn find_ports(&self) -> Result<(Vec<PortAddress>, Vec<PortAddress>)> {
        if let Mode::Loopback { peer_device } = &self.mode {
            return loopback::ports(self.constraints.clone(), peer_device.as_deref());
        }
        let own = ports::find(&self.constraints)?;
        if matches!(self.mode, Mode::Client { .. }) {
            self.constraints.require_bound(&own)?;
        }
        Ok((own, Vec::new()))
    }

    pub(super) fn resolve(
        &self,
        host: &str,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<ServerAddress> {
        ServerAddress::resolve(host, self.port.unwrap_or(PORT), timeout, cancel)
    }

    pub(super) fn listen(
        &self,
        options: &ConnectionOptions,
        cancel: &Cancel,
        observer: Observer,
    ) -> Result<Reception> {
        let timeout = options.timeout.unwrap_or(WAIT_FOR_CLIENT);
        let port = self.port.unwrap_or(PORT);
        let reception = Reception::open(self.constraints.bind, port, timeout, cancel)?;
        if let Some(address) = reception.listener.address() {
            observer(Progress::Listening(address));
        }
        Ok(reception)
    }
}

/// The result of the first caller that turns out to be a client.
pub fn serve_one<P: TestPlan, R>(
    mut reception: Reception,
    ports: &[PortAddress],
    observer: Observer,
    mut serve: impl FnMut(Caller<P>, &mut Reception, Observer) -> Option<R>,
) -> Result<R> {
    loop {
        let arrival = reception.next_arrival_on(P::SERVICE, ports)?;
        match reception.admit(arrival).map(|caller| serve(caller, &mut reception, observer)) {
            Ok(Some(result)) => return Ok(result),
            Ok(None) => {}
            Err(dropped) => observer(Progress::Dropped(dropped)),
        }
    }
}

pub fn call(server: &ServerAddress, timeout: Duration, cancel: &Cancel) -> Result<ControlChannel> {
    Ok(ControlChannel::new(server.dial(timeout, cancel)?, Side::Server, cancel))
}
