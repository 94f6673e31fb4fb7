//! The conversation between two `ibv`s: a line of JSON a message. It stays open during the run, so
//! that each end learns at once of the other's failure or death. An empty line means "still here".

use std::io::{self, ErrorKind, Read, Write};
use std::net::IpAddr;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use socket2::Socket;

use super::Plan;
use crate::model::{Cause, CounterChange, End, Failure, Stage, Tally, Transport, text};
use crate::sys::wait;
use crate::traffic::Card;
use crate::traffic::ends::{MOST_ENDS, MOST_PKEYS};

pub const VERSION: u32 = 1;
const LONGEST_MESSAGE: usize = 1 << 20;

/// In the order in which they are sent. Either end may skip to `Farewell`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Hello(Box<Hello>),
    Accept(Box<Accept>),
    Card(Card),
    Ready,
    Farewell(Box<Farewell>),
}

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub version: u32,
    pub plan: Plan,
    pub ends: Vec<End>,
}

#[derive(Serialize, Deserialize)]
pub struct Accept {
    pub client: End,
    pub server: End,
    pub card: Card,
    /// The server's choice, where the plan leaves one. The first release does not send it.
    pub transport: Option<Transport>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Farewell {
    pub error: Option<Failure>,
    pub counters: Vec<CounterChange>,
    pub retransmissions: Option<u64>,
    /// The client's results, or the server's count.
    pub sizes: Vec<Tally>,
    pub server_received: Option<u64>,
    pub interrupted: bool,
}

impl Hello {
    pub fn check(&self) -> Result<(), Failure> {
        let oversized =
            self.ends.len() > MOST_ENDS || self.ends.iter().any(|end| end.pkeys.len() > MOST_PKEYS);
        if self.version != VERSION || oversized {
            let message = format!(
                "the client's greeting (version {}) is not one that this release takes",
                self.version
            );
            return Err(Failure::new(
                Stage::Rendezvous,
                Cause::TooNew,
                message,
                "run one release of ibv on both ends",
            ));
        }
        self.plan.check()
    }
}

pub struct Control {
    pub socket: Socket,
    /// "client" or "server".
    pub peer: &'static str,
    unread: Vec<u8>,
    pub last_heard: Instant,
    /// The peer's, once it has come.
    pub farewell: Option<Box<Farewell>>,
}

impl Control {
    pub fn new(socket: Socket, peer: &'static str) -> Self {
        let _ = socket.set_tcp_nodelay(true);
        let _ = socket.set_write_timeout(Some(Duration::from_secs(5)));
        Self {
            socket,
            peer,
            unread: Vec::with_capacity(4096),
            last_heard: Instant::now(),
            farewell: None,
        }
    }

    /// Our address and the peer's.
    pub fn addresses(&self) -> Vec<IpAddr> {
        let both = [self.socket.local_addr(), self.socket.peer_addr()];
        both.iter()
            .flatten()
            .filter_map(|address| Some(address.as_socket()?.ip().to_canonical()))
            .collect()
    }

    fn broken(&self, cause: impl std::fmt::Display) -> Failure {
        let hint = "see what it printed; a stock server needs --stock here";
        Failure::new(Stage::Peer, Cause::PeerLeft, format!("the {} {cause}", self.peer), hint)
    }

    fn gone(&self, error: &io::Error) -> Failure {
        self.broken(format_args!("is gone: {}", text::cause(error)))
    }

    pub fn send(&mut self, message: &Message) -> Result<(), Failure> {
        let mut line = serde_json::to_vec(message).unwrap_or_default();
        line.push(b'\n');
        self.socket.write_all(&line).map_err(|error| self.gone(&error))
    }

    /// A failure here shows at the next read.
    pub fn say_still_here(&mut self) {
        let _ = self.socket.send_with_flags(b"\n", libc::MSG_DONTWAIT);
    }

    /// A message, if a whole one has come. A `Farewell` is kept, and is an error here.
    pub fn poll(&mut self) -> Result<Option<Message>, Failure> {
        let mut chunk = [0; 4096];
        // Bounded, so that a peer that never stops talking cannot keep us here.
        for _ in 0..=LONGEST_MESSAGE / chunk.len() {
            let blank = self.unread.iter().take_while(|&&byte| byte == b'\n').count();
            self.unread.drain(..blank);
            if let Some(length) = self.unread.iter().position(|&byte| byte == b'\n') {
                return self.take(length);
            } else if self.unread.len() > LONGEST_MESSAGE {
                return Err(self.broken("sent a message longer than 1 MiB"));
            } else if !wait::readable(&self.socket, Instant::now()) {
                break;
            }
            match self.socket.read(&mut chunk) {
                Ok(0) => return Err(self.broken("is gone: it closed the connection")),
                Ok(length) => self.unread.extend(&chunk[..length]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(self.gone(&error)),
            }
            self.last_heard = Instant::now();
        }
        Ok(None)
    }

    fn take(&mut self, length: usize) -> Result<Option<Message>, Failure> {
        let parsed = serde_json::from_slice(self.unread.drain(..=length).as_slice());
        match parsed {
            Ok(Message::Farewell(farewell)) => {
                self.farewell = Some(farewell);
                Err(self.broken("stopped before the end"))
            }
            Ok(message) => Ok(Some(message)),
            Err(_) => Err(self.unexpected()),
        }
    }

    pub fn unexpected(&self) -> Failure {
        self.broken("does not speak this protocol")
    }

    pub fn receive(&mut self, patience: Duration) -> Result<Message, Failure> {
        let deadline = Instant::now() + patience;
        loop {
            if let Some(message) = self.poll()? {
                return Ok(message);
            } else if wait::stop_requested() {
                return Err(super::interrupted());
            } else if Instant::now() >= deadline {
                return Err(self.broken(format_args!(
                    "did not answer in {}",
                    humantime::format_duration(patience)
                )));
            }
            wait::any_readable(&[self.socket.as_fd()], Some(deadline));
        }
    }

    /// Sends ours and waits for the peer's, even after Ctrl-C.
    pub fn part(&mut self, own: Farewell, patience: Duration) {
        let deadline = Instant::now() + patience;
        let _ = self.send(&Message::Farewell(Box::new(own)));
        while self.farewell.is_none() && Instant::now() < deadline {
            match self.poll() {
                Ok(None) => _ = wait::readable(&self.socket, deadline),
                Ok(Some(_)) => {}
                Err(_) => break,
            }
        }
    }
}
