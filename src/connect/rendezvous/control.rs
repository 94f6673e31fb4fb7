//! The channel between the two ends of a test. It stays open during the run, so that each side
//! learns at once of the other's failure or death.

use std::io;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use socket2::{Domain, Socket, Type};

use super::TestPlan;
use super::message::{Hello, Message, Outcome};
use crate::connect::Side;
use crate::control::{self, Channel, ChannelError, Greeting, Limits, TcpRoute};
use crate::model::{Cause, Failure, Result, Stage, Subject};
use crate::sys::cancel::Cancel;
use crate::sys::wait;

pub struct ControlChannel {
    channel: Channel,
    peer: Side,
    /// What messages call the peer.
    pub peer_name: String,
    cancel: Cancel,
    peer_outcome: Option<Box<Outcome>>,
}

impl ControlChannel {
    pub fn new(socket: impl Into<Socket>, peer: Side, cancel: &Cancel) -> Self {
        Self::over(Channel::new(socket, Limits::PAIR), peer, cancel)
    }

    pub fn over(channel: Channel, peer: Side, cancel: &Cancel) -> Self {
        let peer_name = format!("the {}", peer.name());
        Self { channel, peer, peer_name, cancel: cancel.clone(), peer_outcome: None }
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
        self.channel.route()
    }

    pub fn silent_for(&self) -> Duration {
        self.channel.silent_for()
    }

    pub fn peer_has_finished(&self) -> bool {
        self.peer_outcome.is_some()
    }

    pub fn silence(&self, time: Duration) -> Failure {
        let what = format!("has sent nothing for {}", humantime::format_duration(time));
        let hint = "see whether its host is up, and whether its process was stopped";
        self.peer_failure(Cause::Timeout, &what, hint)
    }

    /// `what` follows the peer's name.
    fn peer_failure(&self, cause: Cause, what: &str, hint: &str) -> Failure {
        let message = format!("{} {what}", self.peer_name);
        let subject = self.route().peer.map(|ip| Subject::Peer(ip.to_string()));
        Failure { subject, ..Failure::new(Stage::Peer, cause, message, hint) }
    }

    fn hint(&self) -> &'static str {
        match self.peer {
            Side::Server => "see what it printed; if it is not ibv, give --stock here",
            Side::Client => "see what it printed",
        }
    }

    fn broken(&self, error: &ChannelError) -> Failure {
        self.peer_failure(error.cause(), &error.to_string(), self.hint())
    }

    pub fn unexpected_message(&self) -> Failure {
        self.broken(&ChannelError::Unexpected)
    }

    pub(super) fn greet<P: TestPlan>(&mut self, hello: &Hello<&P>) -> Result<()> {
        let sent = Greeting::send(&mut self.channel, P::SERVICE.name, hello);
        sent.map_err(|error| self.broken(&error))
    }

    pub(super) fn send(&mut self, message: &Message) -> Result<()> {
        self.channel.send(message).map_err(|error| self.broken(&error))
    }

    pub fn send_step(&mut self, step: &impl Serialize) -> Result<()> {
        self.send(&Message::Step(serde_json::to_value(step).unwrap_or_default()))
    }

    /// The peer's next step, if it has come. Fails if the peer has finished or gone.
    pub fn poll_step<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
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
        self.cancel.readable(&self.channel, deadline);
    }

    pub fn send_heartbeat(&self) {
        self.channel.send_heartbeat();
    }

    /// Fails if the peer has finished or gone. It does not wait.
    pub fn require_peer(&mut self) -> Result<()> {
        self.poll().map(drop)
    }

    /// A message, if a whole one has come. A farewell is kept, and is an error here.
    fn poll(&mut self) -> Result<Option<Message>> {
        match self.channel.poll().map_err(|error| self.broken(&error))? {
            Some(Message::Farewell(outcome)) => {
                self.peer_outcome = Some(outcome);
                let what = "stopped before the end of the test";
                Err(self.peer_failure(Cause::PeerLeft, what, "see what it printed"))
            }
            message => Ok(message),
        }
    }

    pub(super) fn receive(&mut self, timeout: Duration) -> Result<Message> {
        self.wait_for(timeout, Self::poll)
    }

    /// For a server that has no listener to do this for it.
    pub(super) fn receive_hello<P: TestPlan>(&mut self, timeout: Duration) -> Result<Hello<P>> {
        let poll =
            |own: &mut Self| Greeting::poll(&mut own.channel).map_err(|error| own.broken(&error));
        Hello::read(self.wait_for(timeout, poll)?)
    }

    fn wait_for<T>(
        &mut self,
        timeout: Duration,
        poll: impl Fn(&mut Self) -> Result<Option<T>>,
    ) -> Result<T> {
        let deadline = Instant::now() + timeout;
        loop {
            if let Some(message) = poll(self)? {
                return Ok(message);
            }
            if self.cancel.is_requested() {
                return Err(control::interrupted());
            }
            if Instant::now() >= deadline {
                let what = format!("did not answer in {}", humantime::format_duration(timeout));
                return Err(self.peer_failure(Cause::Timeout, &what, self.hint()));
            }
            self.wait(deadline);
        }
    }

    /// Sends our outcome and waits for the peer's, even after Ctrl-C.
    pub fn trade_outcomes(&mut self, own: Outcome, timeout: Duration) -> Option<Outcome> {
        let deadline = Instant::now() + timeout;
        // A peer that cannot be told may still have sent its own.
        self.channel.tell(&Message::Farewell(Box::new(own)));
        while self.peer_outcome.is_none() && Instant::now() < deadline {
            match self.poll() {
                Ok(None) => _ = wait::readable(&self.channel, deadline),
                Ok(Some(_)) => {}
                Err(_) => break,
            }
        }
        self.peer_outcome.take().map(|outcome| *outcome)
    }
}
