//! Reaching a server over TCP.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::TcpRoute;
use crate::model::{Cause, Evidence, Failure, Result, Stage, Subject, text};
use crate::sys::cancel::Cancel;

const MAX_ATTEMPT_TIME: Duration = Duration::from_secs(3);
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

pub struct ServerAddress {
    name: String,
    port: u16,
    /// Never empty.
    addresses: Vec<SocketAddr>,
    /// Whether to try again while nothing listens: a launcher starts both sides at once.
    pub retries_when_refused: bool,
}

impl ServerAddress {
    pub fn resolve(host: &str, port: u16, timeout: Duration, cancel: &Cancel) -> Result<Self> {
        let addresses = look_up(host.trim_matches(['[', ']']), port, timeout, cancel);
        if cancel.is_requested() {
            return Err(super::interrupted());
        }
        let addresses = addresses.map_err(|error| {
            let is_slow = error.kind() == ErrorKind::TimedOut;
            let cause = if is_slow { Cause::Timeout } else { Cause::NotFound };
            let message = format!("cannot look up {host}: {}", text::cause(&error));
            Failure::new(Stage::Rendezvous, cause, message, "check the name, or give an IP address")
                .about(Subject::Peer(host.to_owned()))
        })?;
        Ok(Self { name: format!("{host}:{port}"), port, addresses, retries_when_refused: true })
    }

    /// For a server that is known to listen already.
    pub fn at(address: SocketAddr) -> Self {
        let (name, port) = (address.to_string(), address.port());
        Self { name, port, addresses: vec![address], retries_when_refused: false }
    }

    pub fn first(&self) -> SocketAddr {
        self.addresses[0]
    }

    /// The addresses that a connection would have. Nothing is sent to find out.
    pub fn route(&self) -> TcpRoute {
        let route_to = |server: &SocketAddr| {
            let any = if server.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" };
            let probe = UdpSocket::bind(any).ok()?;
            probe.connect(server).ok()?;
            Some(TcpRoute { local: Some(probe.local_addr().ok()?.ip()), peer: Some(server.ip()) })
        };
        self.addresses.iter().find_map(route_to).unwrap_or_default()
    }

    pub fn dial(&self, timeout: Duration, cancel: &Cancel) -> Result<TcpStream> {
        let deadline = Instant::now() + timeout;
        let attempt = timeout / self.addresses.len() as u32;
        let attempt = attempt.clamp(Duration::from_millis(1), MAX_ATTEMPT_TIME);
        loop {
            let error = match self.try_each_address(attempt) {
                Ok(stream) => return Ok(stream),
                Err(error) => error,
            };
            let may_pass = match error.kind() {
                ErrorKind::TimedOut => true,
                ErrorKind::ConnectionRefused => self.retries_when_refused,
                _ => false,
            };
            if !may_pass || Instant::now() >= deadline || cancel.is_requested() {
                return Err(self.not_connected(&error));
            }
            cancel.pause(RETRY_INTERVAL);
        }
    }

    fn try_each_address(&self, timeout: Duration) -> io::Result<TcpStream> {
        let mut last_error = ErrorKind::ConnectionRefused.into();
        for address in &self.addresses {
            match TcpStream::connect_timeout(address, timeout) {
                // Dialling a free port of this host long enough ends in a call to oneself.
                Ok(stream) if stream.local_addr().ok() == Some(*address) => {}
                Ok(stream) => return Ok(stream),
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    }

    fn not_connected(&self, error: &io::Error) -> Failure {
        let message = format!("cannot connect to {} over TCP: {}", self.name, text::cause(error));
        let hint = format!(
            "start the server there first, and let TCP port {} through the firewall",
            self.port
        );
        Failure::new(Stage::Rendezvous, Cause::of_io(error), message, hint)
            .about(Subject::Peer(self.name.clone()))
            .with_evidence(Evidence::NotConnected)
    }
}

/// The resolver takes no deadline, so it is left behind in a thread if it is slow.
fn look_up(
    host: &str,
    port: u16,
    timeout: Duration,
    cancel: &Cancel,
) -> io::Result<Vec<SocketAddr>> {
    let deadline = Instant::now() + timeout;
    let (sender, answer) = mpsc::channel();
    let query = (host.to_owned(), port);
    std::thread::Builder::new().spawn(move || sender.send(query.to_socket_addrs()))?;
    while Instant::now() < deadline && !cancel.is_requested() {
        if let Ok(found) = answer.recv_timeout(RETRY_INTERVAL) {
            let addresses: Vec<_> = found?.collect();
            if addresses.is_empty() {
                return Err(io::Error::other("the name has no address"));
            }
            return Ok(addresses);
        }
    }
    Err(ErrorKind::TimedOut.into())
}
