//! The TCP connection to perftest. In each step the client writes, and the server answers with as
//! many bytes. A message must go in one write: perftest dies of a split one.

use std::io::{self, ErrorKind, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::connect::Side;
use crate::control::{TcpRoute, read_exactly};
use crate::model::{Cause, Failure, Mtu, Result, Stage, Subject, text};
use crate::sys::cancel::Cancel;
use crate::wire::perftest::{self, Keys};

const CYCLE_BUFFER: u32 = 4096;
const CACHE_LINE: u32 = 64;

const SAME_FLAGS: &str = "perftest tells its peer none of its settings: give both ends the same \
                          operation, -s, -n or -D, -q, -b and -a; and see what it printed";

/// What a client of a test one way is about to say.
pub enum NextMessage {
    Keys,
    Report,
    End,
}

pub struct PerftestSocket {
    stream: TcpStream,
    pub side: Side,
    pub timeout: Duration,
    pub cancel: Cancel,
}

impl PerftestSocket {
    pub fn new(stream: TcpStream, side: Side, timeout: Duration, cancel: &Cancel) -> Self {
        let _ = stream.set_nodelay(true);
        let _ = stream.set_write_timeout(Some(timeout));
        Self { stream, side, timeout, cancel: cancel.clone() }
    }

    pub fn route(&self) -> TcpRoute {
        TcpRoute::of(&self.stream)
    }

    /// `what` follows "perftest".
    pub fn failure(&self, cause: Cause, what: &str) -> Failure {
        let subject = self.route().peer.map(|ip| Subject::Peer(ip.to_string()));
        let stage = if cause == Cause::Interrupted { Stage::Interrupted } else { Stage::Peer };
        Failure { subject, ..Failure::new(stage, cause, format!("perftest {what}"), SAME_FLAGS) }
    }

    fn gone(&self, error: &io::Error) -> Failure {
        self.failure(Cause::PeerLeft, &format!("is gone: {}", text::cause(error)))
    }

    pub fn hung_up(&self) -> Failure {
        self.failure(Cause::PeerLeft, "is gone: it closed the connection")
    }

    pub fn silence(&self) -> Failure {
        if self.cancel.is_requested() {
            return self
                .failure(Cause::Interrupted, "had not finished when the test was interrupted");
        }
        let waited = humantime::format_duration(self.timeout);
        self.failure(Cause::Timeout, &format!("has sent nothing for {waited}"))
    }

    pub fn out_of_step(&self) -> Failure {
        let what = "is running another test: it sent what this one has no place for";
        self.failure(Cause::Mismatch, what)
    }

    /// Whether the peer has written or hung up, by the deadline.
    pub fn has_spoken(&self, deadline: Instant) -> bool {
        self.cancel.readable(&self.stream, deadline)
    }

    /// Fails if the user has called a stop or the peer has hung up. It does not wait.
    pub fn attend(&self) -> Result<()> {
        if self.cancel.is_requested() {
            return Err(self.silence());
        }
        if !self.has_spoken(Instant::now()) {
            return Ok(());
        }
        match self.stream.peek(&mut [0]) {
            Ok(0) => Err(self.hung_up()),
            Ok(_) => Ok(()),
            Err(error) => Err(self.gone(&error)),
        }
    }

    /// The peer must have spoken. Keys start with hex digits, and a report with a size's zeroes.
    pub fn next_message(&self) -> Result<NextMessage> {
        let mut start = [0; 2];
        let length = self.stream.peek(&mut start).map_err(|error| self.gone(&error))?;
        Ok(match &start[..length] {
            // Older versions write "done" before they hang up.
            [] | b"do" => NextMessage::End,
            [0, ..] => NextMessage::Report,
            _ => NextMessage::Keys,
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.stream.write_all(bytes).map_err(|error| self.gone(&error))
    }

    /// A client writes before it reads, and a server after.
    pub fn write_if(&mut self, side: Side, bytes: &[u8]) -> Result<()> {
        if self.side == side { self.write(bytes) } else { Ok(()) }
    }

    fn read(&mut self, length: usize) -> Result<Vec<u8>> {
        let bytes = read_exactly(&self.stream, length, self.timeout, &self.cancel);
        bytes.map_err(|error| match error.kind() {
            ErrorKind::TimedOut | ErrorKind::Interrupted => self.silence(),
            ErrorKind::UnexpectedEof => self.hung_up(),
            _ => self.gone(&error),
        })
    }

    pub fn read_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.read(N)?.try_into().map_err(|_| self.out_of_step())
    }

    pub fn read_keys(&mut self) -> Result<Keys> {
        let mut message = self.read(Keys::SHORT_BYTES)?;
        message.extend(self.read(Keys::length(&message) - Keys::SHORT_BYTES)?);
        Keys::parse(&message).ok_or_else(|| self.out_of_step())
    }

    /// One step. A server's `own` is given what the client wrote.
    pub fn trade<const N: usize>(
        &mut self,
        own: impl FnOnce(Option<[u8; N]>) -> [u8; N],
    ) -> Result<[u8; N]> {
        if self.side == Side::Client {
            self.write(&own(None))?;
            return self.read_array();
        }
        let theirs = self.read_array()?;
        self.write(&own(Some(theirs)))?;
        Ok(theirs)
    }

    /// The steps before the keys. The answer is the MTU that both ends will use.
    pub fn greet(&mut self, own_mtu: Mtu) -> Result<Mtu> {
        match perftest::parse_version(&self.trade(|_| perftest::OUR_VERSION)?) {
            Some(version) if version >= perftest::OLDEST_VERSION => {}
            Some(version) => {
                let failure = self.failure(Cause::Protocol, &format!("is version {version}"));
                let hint = "use version 5.70 or later, or ibv".into();
                return Err(Failure { hint, ..failure });
            }
            None => return Err(self.out_of_step()),
        }
        self.trade(|_| CYCLE_BUFFER.to_be_bytes())?;
        self.trade(|_| CACHE_LINE.to_be_bytes())?;
        let theirs = perftest::parse_mtu(self.trade(|_| perftest::mtu_to_bytes(own_mtu))?);
        Ok(theirs.ok_or_else(|| self.out_of_step())?.min(own_mtu))
    }
}
