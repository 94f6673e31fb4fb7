//! A connection between two `ibv`s: a line of JSON a message. An empty line is a heartbeat.
//! Reading never waits, so that one thread can serve thousands of these.

use std::io::{self, Write};
use std::net::IpAddr;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;
use socket2::{SockAddr, SockRef, Socket};

use super::Limits;
use crate::model::{Cause, text};

const CHUNK: usize = 4096;

pub struct Channel {
    pub(super) socket: Socket,
    route: TcpRoute,
    max_message_bytes: usize,
    unread: Vec<u8>,
    last_heard: Instant,
}

/// The addresses by which the two hosts met, as far as they are known.
#[derive(Clone, Copy, Default)]
pub struct TcpRoute {
    pub local: Option<IpAddr>,
    pub peer: Option<IpAddr>,
}

impl TcpRoute {
    pub fn of(socket: &impl AsFd) -> Self {
        let socket = SockRef::from(socket);
        let ip = |end: io::Result<SockAddr>| Some(end.ok()?.as_socket()?.ip().to_canonical());
        Self { local: ip(socket.local_addr()), peer: ip(socket.peer_addr()) }
    }
}

/// Why a channel is of no more use, in words that follow the peer's name.
#[derive(Debug, thiserror::Error)]
pub enum ChannelError {
    #[error("is gone: it closed the connection")]
    Closed,
    #[error("is gone: {}", text::cause(.0))]
    Io(#[from] io::Error),
    #[error("sent a message longer than {}", text::bytes(*.0 as u64))]
    TooLong(usize),
    #[error("does not speak this protocol")]
    Unexpected,
}

impl ChannelError {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Closed | Self::Io(_) => Cause::PeerLeft,
            Self::TooLong(_) | Self::Unexpected => Cause::Protocol,
        }
    }
}

impl Channel {
    pub fn new(socket: impl Into<Socket>, limits: Limits) -> Self {
        let socket = socket.into();
        // A pair of local sockets has no such option, and needs none.
        let _ = socket.set_tcp_nodelay(true);
        let _ = socket.set_write_timeout(Some(limits.write_timeout));
        Self {
            route: TcpRoute::of(&socket),
            socket,
            max_message_bytes: limits.max_message_bytes,
            unread: Vec::with_capacity(CHUNK),
            last_heard: Instant::now(),
        }
    }

    pub fn route(&self) -> TcpRoute {
        self.route
    }

    pub fn silent_for(&self) -> Duration {
        self.last_heard.elapsed()
    }

    pub fn send(&mut self, message: &impl Serialize) -> Result<(), ChannelError> {
        let mut line = serde_json::to_vec(message).map_err(io::Error::from)?;
        line.push(b'\n');
        Ok(self.socket.write_all(&line)?)
    }

    /// For a sender that goes on reading: a failure shows at the next read, or as silence.
    pub fn tell(&mut self, message: &impl Serialize) {
        let _ = self.send(message);
    }

    /// This never waits. A failure shows at the next read.
    pub fn send_heartbeat(&self) {
        let _ = rustix::net::send(&self.socket, b"\n", SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
    }

    /// The next message, if a whole one has come.
    pub fn poll<T: DeserializeOwned>(&mut self) -> Result<Option<T>, ChannelError> {
        let mut chunk = [0; CHUNK];
        // Bounded, so that a peer that never stops talking cannot keep us here.
        for _ in 0..=self.max_message_bytes / CHUNK {
            if let Some(message) = self.take_message()? {
                return Ok(Some(message));
            }
            match rustix::net::recv(&self.socket, &mut chunk, RecvFlags::DONTWAIT) {
                Ok((0, _)) => return Err(ChannelError::Closed),
                Ok((length, _)) => self.unread.extend(&chunk[..length]),
                Err(Errno::AGAIN | Errno::INTR) => return Ok(None),
                Err(error) => return Err(ChannelError::Io(error.into())),
            }
            self.last_heard = Instant::now();
        }
        self.take_message()
    }

    fn take_message<T: DeserializeOwned>(&mut self) -> Result<Option<T>, ChannelError> {
        let heartbeats = self.unread.iter().take_while(|&&byte| byte == b'\n').count();
        self.unread.drain(..heartbeats);
        let line_end = self.unread.iter().position(|&byte| byte == b'\n');
        if line_end.unwrap_or(self.unread.len()) > self.max_message_bytes {
            return Err(ChannelError::TooLong(self.max_message_bytes));
        }
        let Some(length) = line_end else { return Ok(None) };
        let parsed = serde_json::from_slice(self.unread.drain(..=length).as_slice());
        parsed.map(Some).map_err(|_| ChannelError::Unexpected)
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::net::UnixStream;

    use super::{Channel, ChannelError, Limits};

    fn connected() -> (UnixStream, Channel) {
        let (peer, own) = UnixStream::pair().unwrap();
        (peer, Channel::new(own, Limits::CROWD))
    }

    #[test]
    fn messages_come_whole_and_in_order_however_the_bytes_are_cut() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut peer, mut channel) = connected();
        let sent: Vec<String> = (0..200).map(|_| "x".repeat(random.usize(..9000))).collect();
        let line = |words| format!("\"{words}\"{}", "\n".repeat(random.usize(1..4)));
        let stream: String = sent.iter().map(line).collect();
        let (mut rest, mut heard) = (stream.as_bytes(), Vec::<String>::new());
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(random.usize(1..=rest.len().min(20_000)));
            peer.write_all(piece).unwrap();
            heard.extend(std::iter::from_fn(|| channel.poll::<String>().unwrap()));
            rest = after;
        }
        assert_eq!(heard, sent);
        drop(peer);
        assert!(matches!(channel.poll::<String>(), Err(ChannelError::Closed)));
    }

    #[test]
    fn a_line_without_end_is_refused_at_the_limit() {
        let (mut peer, mut channel) = connected();
        peer.write_all(&[b'x'; 70_000]).unwrap();
        let error = channel.poll::<String>().unwrap_err();
        assert_eq!(error.to_string(), "sent a message longer than 64 KiB");
    }
}
