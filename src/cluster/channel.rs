//! The TCP connection between a rank and its coordinator: a line of JSON a message. An empty line
//! is a heartbeat. Reading never waits, so that one thread can serve thousands of these.

use std::io::Write;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::text;

/// The most that the other end can make this one hold unread.
pub const LONGEST_MESSAGE: usize = 64 << 10;

/// The kernel's buffer takes any message, unless the other end has long stopped reading.
const LONGEST_WRITE: Duration = Duration::from_secs(1);

pub struct Channel {
    pub socket: TcpStream,
    unread: Vec<u8>,
    last_heard: Instant,
}

/// Why a channel is of no more use, in words that follow "it".
pub type Broken = String;

impl Channel {
    pub fn new(socket: TcpStream) -> Self {
        // Without these it is only slower to notice a fault.
        let _ = socket.set_nodelay(true);
        let _ = socket.set_write_timeout(Some(LONGEST_WRITE));
        Self { socket, unread: Vec::new(), last_heard: Instant::now() }
    }

    pub fn silent_for(&self) -> Duration {
        self.last_heard.elapsed()
    }

    /// A failure here shows at the next read, or as silence.
    pub fn send(&mut self, message: &impl Serialize) {
        let mut line = serde_json::to_vec(message).unwrap_or_default();
        line.push(b'\n');
        let _ = self.socket.write_all(&line);
    }

    pub fn send_heartbeat(&self) {
        let _ = rustix::net::send(&self.socket, b"\n", SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
    }

    /// The next message, if a whole one has come.
    pub fn poll<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Broken> {
        let mut chunk = [0; 4096];
        // Bounded, so that one that never stops talking cannot keep us here.
        for _ in 0..=LONGEST_MESSAGE / chunk.len() {
            let heartbeats = self.unread.iter().take_while(|&&byte| byte == b'\n').count();
            self.unread.drain(..heartbeats);
            let line_end = self.unread.iter().position(|&byte| byte == b'\n');
            if line_end.unwrap_or(self.unread.len()) > LONGEST_MESSAGE {
                return Err(format!("sent a message longer than {} KiB", LONGEST_MESSAGE >> 10));
            }
            if let Some(length) = line_end {
                let rest = self.unread.split_off(length);
                let line = std::mem::replace(&mut self.unread, rest);
                let parsed = serde_json::from_slice(&line);
                return parsed.map(Some).map_err(|_| "does not speak this protocol".into());
            }
            match rustix::net::recv(&self.socket, &mut chunk, RecvFlags::DONTWAIT) {
                Ok((0, _)) => return Err("closed the connection".into()),
                Ok((length, _)) => self.unread.extend(&chunk[..length]),
                Err(Errno::AGAIN | Errno::INTR) => break,
                Err(error) => return Err(format!("is gone: {}", text::cause(&error.into()))),
            }
            self.last_heard = Instant::now();
        }
        Ok(None)
    }
}
