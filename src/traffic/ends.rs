//! How the two ends of a test find each other.

use std::time::Duration;

use super::{Observer, PORT, Progress, WAIT_FOR_CLIENT};
use crate::connect::ports::Constraints;
use crate::connect::rendezvous::{ControlChannel, Reception};
use crate::connect::{ConnectionOptions, Side};
use crate::control::ServerAddress;
use crate::model::Failure;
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
    pub(super) fn resolve(
        &self,
        host: &str,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<ServerAddress, Failure> {
        ServerAddress::resolve(host, self.port.unwrap_or(PORT), timeout, cancel)
    }

    pub(super) fn listen(
        &self,
        options: &ConnectionOptions,
        cancel: &Cancel,
        observer: Observer,
    ) -> Result<Reception, Failure> {
        let timeout = options.timeout.unwrap_or(WAIT_FOR_CLIENT);
        let port = self.port.unwrap_or(PORT);
        let reception = Reception::open(self.constraints.bind, port, timeout, cancel)?;
        if let Some(address) = reception.listener.address() {
            observer(Progress::Listening(address));
        }
        Ok(reception)
    }
}

pub fn call(
    server: &ServerAddress,
    timeout: Duration,
    cancel: &Cancel,
) -> Result<ControlChannel, Failure> {
    Ok(ControlChannel::new(server.dial(timeout, cancel)?, Side::Server, cancel))
}
