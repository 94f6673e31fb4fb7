//! The TCP connection between two `ibv`s: a line of JSON a message. It stays open during the run,
//! so that each side learns at once of the other's failure or death. An empty line is a heartbeat.

use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use socket2::{Domain, SockAddr, Socket, Type};

use super::TestPlan;
use super::message::{Hello, Message, Outcome};
use crate::connect::Side;
use crate::connect::path::TcpRoute;
use crate::model::{Cause, Failure, Stage, Subject, text};
use crate::sys::cancel::Cancel;
use crate::sys::wait;

const LONGEST_MESSAGE: usize = 1 << 20;
const CHUNK: usize = 4096;

pub struct ControlChannel {
    pub(super) socket: Socket,
    peer: Side,
    route: TcpRoute,
    cancel: Cancel,
    unread: Vec<u8>,
    last_heard: Instant,
    peer_outcome: Option<Box<Outcome>>,
}

impl ControlChannel {
    pub fn new(socket: Socket, peer: Side, cancel: &Cancel) -> Self {
        // A pair of local sockets has no such options, and needs none.
        let _ = socket.set_tcp_nodelay(true);
        let _ = socket.set_write_timeout(Some(Duration::from_secs(5)));
        let ip =
            |address: io::Result<SockAddr>| Some(address.ok()?.as_socket()?.ip().to_canonical());
        let route = TcpRoute { local: ip(socket.local_addr()), peer: ip(socket.peer_addr()) };
        Self {
            socket,
            peer,
            route,
            cancel: cancel.clone(),
            unread: Vec::with_capacity(CHUNK),
            last_heard: Instant::now(),
            peer_outcome: None,
        }
    }

    /// The client's channel and the server's, for two threads of this process.
    pub fn pair(cancel: &Cancel) -> io::Result<(Self, Self)> {
        let (client, server) = Socket::pair(Domain::UNIX, Type::STREAM, None)?;
        Ok((Self::new(client, Side::Server, cancel), Self::new(server, Side::Client, cancel)))
    }

    pub fn peer(&self) -> Side {
        self.peer
    }

    pub fn route(&self) -> TcpRoute {
        self.route
    }

    pub fn silent_for(&self) -> Duration {
        self.last_heard.elapsed()
    }

    pub fn peer_has_finished(&self) -> bool {
        self.peer_outcome.is_some()
    }

    /// `what` follows "the client" or "the server".
    pub fn peer_failure(&self, cause: Cause, what: &str, hint: &str) -> Failure {
        let message = format!("the {} {what}", self.peer.name());
        let subject = self.route.peer.map(|ip| Subject::Peer(ip.to_string()));
        Failure { subject, ..Failure::new(Stage::Peer, cause, message, hint) }
    }

    fn broken(&self, cause: Cause, what: &str) -> Failure {
        let hint = match self.peer {
            Side::Server => "see what it printed; if it is not ibv, give --stock here",
            Side::Client => "see what it printed",
        };
        self.peer_failure(cause, what, hint)
    }

    fn gone(&self, error: &io::Error) -> Failure {
        self.broken(Cause::PeerLeft, &format!("is gone: {}", text::cause(error)))
    }

    pub fn unexpected_message(&self) -> Failure {
        self.broken(Cause::Protocol, "does not speak this protocol")
    }

    pub(super) fn send(&mut self, message: &Message) -> Result<(), Failure> {
        let mut line = serde_json::to_vec(message).unwrap_or_default();
        line.push(b'\n');
        self.socket.write_all(&line).map_err(|error| self.gone(&error))
    }

    pub fn send_step(&mut self, step: &impl Serialize) -> Result<(), Failure> {
        self.send(&Message::Step(serde_json::to_value(step).unwrap_or_default()))
    }

    /// The peer's next step, if it has come. Fails if the peer has finished or gone.
    pub fn poll_step<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Failure> {
        match self.poll()? {
            Some(Message::Step(step)) => {
                T::deserialize(step).map(Some).map_err(|_| self.unexpected_message())
            }
            Some(_) => Err(self.unexpected_message()),
            None => Ok(None),
        }
    }

    /// Sleeps until the peer writes, the deadline passes or the run is cancelled.
    pub fn wait(&self, deadline: Instant) {
        self.cancel.readable(&self.socket, deadline);
    }

    /// A failure here shows at the next read.
    pub fn send_heartbeat(&mut self) {
        let _ = self.socket.send_with_flags(b"\n", libc::MSG_DONTWAIT);
    }

    /// Fails if the peer has finished or gone. It does not wait.
    pub fn require_peer(&mut self) -> Result<(), Failure> {
        self.poll().map(drop)
    }

    /// A message, if a whole one has come. An `Outcome` is kept, and is an error here.
    pub(super) fn poll(&mut self) -> Result<Option<Message>, Failure> {
        let mut chunk = [0; CHUNK];
        // Bounded, so that a peer that never stops talking cannot keep us here.
        for _ in 0..=LONGEST_MESSAGE / CHUNK {
            let heartbeats = self.unread.iter().take_while(|&&byte| byte == b'\n').count();
            self.unread.drain(..heartbeats);
            if let Some(length) = self.unread.iter().position(|&byte| byte == b'\n') {
                return self.take_line(length).map(Some);
            }
            if self.unread.len() > LONGEST_MESSAGE {
                return Err(self.broken(Cause::Protocol, "sent a message longer than 1 MiB"));
            }
            if !wait::readable(&self.socket, Instant::now()) {
                break;
            }
            match self.socket.read(&mut chunk) {
                Ok(0) => {
                    return Err(self.broken(Cause::PeerLeft, "is gone: it closed the connection"));
                }
                Ok(length) => self.unread.extend(&chunk[..length]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(self.gone(&error)),
            }
            self.last_heard = Instant::now();
        }
        Ok(None)
    }

    fn take_line(&mut self, length: usize) -> Result<Message, Failure> {
        let parsed = serde_json::from_slice(self.unread.drain(..=length).as_slice());
        match parsed {
            Ok(Message::Outcome(outcome)) => {
                self.peer_outcome = Some(outcome);
                let what = "stopped before the end of the test";
                Err(self.peer_failure(Cause::PeerLeft, what, "see what it printed"))
            }
            Ok(message) => Ok(message),
            Err(_) => Err(self.unexpected_message()),
        }
    }

    pub(super) fn receive(&mut self, timeout: Duration) -> Result<Message, Failure> {
        let deadline = Instant::now() + timeout;
        loop {
            if let Some(message) = self.poll()? {
                return Ok(message);
            }
            if self.cancel.is_requested() {
                return Err(super::interrupted());
            }
            if Instant::now() >= deadline {
                let what = format!("did not answer in {}", humantime::format_duration(timeout));
                return Err(self.broken(Cause::Timeout, &what));
            }
            self.wait(deadline);
        }
    }

    /// For a server that has no listener to do this for it.
    pub fn receive_hello<P: TestPlan>(&mut self, timeout: Duration) -> Result<Hello<P>, Failure> {
        match self.receive(timeout)? {
            Message::Hello(hello) => hello.checked(),
            _ => Err(self.unexpected_message()),
        }
    }

    /// Sends our outcome and waits for the peer's, even after Ctrl-C.
    pub fn trade_outcomes(&mut self, own: Outcome, timeout: Duration) -> Option<Outcome> {
        let deadline = Instant::now() + timeout;
        // A peer that cannot be told may still have sent its own.
        let _ = self.send(&Message::Outcome(Box::new(own)));
        while self.peer_outcome.is_none() && Instant::now() < deadline {
            match self.poll() {
                Ok(None) => _ = wait::readable(&self.socket, deadline),
                Ok(Some(_)) => {}
                Err(_) => break,
            }
        }
        self.peer_outcome.take().map(|outcome| *outcome)
    }
}
