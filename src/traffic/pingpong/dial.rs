//! Reaching a server over TCP.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::model::{Cause, Evidence, Failure, Stage, Subject, text};
use crate::sys::wait;

pub struct Server {
    name: String,
    pub addresses: Vec<SocketAddr>,
    /// Whether to try again while nothing listens: a launcher starts both ends at once.
    pub patient: bool,
}

impl Server {
    pub fn resolve(host: &str, port: u16, patience: Duration) -> Result<Self, Failure> {
        let (sender, answer) = mpsc::channel();
        let query = (host.trim_matches(['[', ']']).to_owned(), port);
        // The resolver takes no deadline, so it is left behind in a thread if it is slow.
        let _ = std::thread::Builder::new().spawn(move || sender.send(query.to_socket_addrs()));
        let found = answer.recv_timeout(patience).unwrap_or(Err(ErrorKind::TimedOut.into()));
        let addresses = found.map_err(|error| {
            let message = format!("cannot look up {host}: {}", text::cause(&error));
            Failure::new(
                Stage::Rendezvous,
                Cause::NotFound,
                message,
                "check the name, or give an IP address",
            )
        })?;
        Ok(Self { name: format!("{host}:{port}"), addresses: addresses.collect(), patient: true })
    }

    /// The address that we would send from, then the server's. Nothing is sent to find out.
    pub fn route(&self) -> Vec<IpAddr> {
        let both = |server: &SocketAddr| {
            let probe =
                UdpSocket::bind(if server.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
            probe.connect(server).ok()?;
            Some(vec![probe.local_addr().ok()?.ip(), server.ip()])
        };
        self.addresses.iter().find_map(both).unwrap_or_default()
    }

    pub(super) fn dial(&self, patience: Duration) -> Result<TcpStream, Failure> {
        let deadline = Instant::now() + patience;
        let share = (patience / self.addresses.len().max(1) as u32).min(Duration::from_secs(3));
        let mut last = io::Error::from(ErrorKind::AddrNotAvailable);
        loop {
            for address in &self.addresses {
                match TcpStream::connect_timeout(address, share.max(Duration::from_millis(1))) {
                    // Dialling a free port of this host long enough ends in a call to oneself.
                    Ok(stream) if stream.local_addr().ok() == Some(*address) => {}
                    Ok(stream) => return Ok(stream),
                    Err(error) => last = error,
                }
            }
            let may_pass = last.kind() == ErrorKind::TimedOut
                || (self.patient && last.kind() == ErrorKind::ConnectionRefused);
            if !may_pass || Instant::now() >= deadline || wait::stop_requested() {
                let message =
                    format!("cannot connect to {} over TCP: {}", self.name, text::cause(&last));
                return Err(Failure::new(
                    Stage::Rendezvous,
                    Cause::of_io(&last),
                    message,
                    "start ibv pingpong there first, and let its port through the firewall",
                )
                .about(Subject::Peer(self.name.clone()))
                .with_evidence(Evidence::NotConnected));
            }
            wait::pause(Duration::from_millis(50));
        }
    }
}
