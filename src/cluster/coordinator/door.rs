//! The coordinator's listening socket, and the callers that have not yet said who they are.

use std::collections::VecDeque;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use crate::cluster::channel::Channel;
use crate::cluster::message::{FromRank, Join};
use crate::cluster::{Observer, Place, Progress};
use crate::connect::rendezvous;
use crate::model::{Cause, Failure, Stage, text};
use crate::sys::limits;

/// A rank speaks as it connects, so few are ever waiting. The oldest makes room for the next.
const MOST_WAITING: usize = 256;
const ACCEPTS_AT_ONCE: usize = 64;
const TIME_TO_JOIN: Duration = Duration::from_secs(10);

/// For rank 0's own tests.
const SPARE_FILES: usize = 256;

pub struct Door {
    listener: TcpListener,
    waiting: VecDeque<Waiting>,
}

struct Waiting {
    channel: Channel,
    address: SocketAddr,
    since: Instant,
}

pub struct Caller {
    pub channel: Channel,
    pub address: SocketAddr,
    pub join: Box<Join>,
}

impl Door {
    pub fn open(place: &Place) -> Result<Self, Failure> {
        let listener = rendezvous::listen(place.loopback(), place.coordinator.1)?;
        let needed = place.size + MOST_WAITING + ACCEPTS_AT_ONCE + SPARE_FILES;
        limits::reserve_files(needed, listener.as_fd()).map_err(|error| {
            let message = format!(
                "the coordinator of {} ranks needs {needed} open files: {}",
                place.size,
                text::cause(&error)
            );
            let hint = "raise the hard limit on rank 0's host, which ulimit -Hn shows";
            Failure::new(Stage::Setup, Cause::Resources, message, hint)
        })?;
        Ok(Self { listener, waiting: VecDeque::new() })
    }

    pub fn sockets(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let waiting = self.waiting.iter().map(|caller| caller.channel.socket.as_fd());
        waiting.chain([self.listener.as_fd()])
    }

    /// Those that have now asked to join. `readable` says which of `sockets` have something.
    pub fn callers(
        &mut self,
        mut readable: impl Iterator<Item = bool>,
        observer: Observer,
    ) -> Vec<Caller> {
        let mut callers = Vec::new();
        for mut caller in std::mem::take(&mut self.waiting) {
            let polled =
                if readable.next() == Some(true) { caller.channel.poll() } else { Ok(None) };
            let reason = match polled {
                Ok(Some(FromRank::Join(join))) => {
                    callers.push(Caller { channel: caller.channel, address: caller.address, join });
                    continue;
                }
                Ok(None) if caller.since.elapsed() < TIME_TO_JOIN => {
                    self.waiting.push_back(caller);
                    continue;
                }
                Ok(_) => "did not ask to join".to_owned(),
                Err(broken) => broken,
            };
            observer(Progress::Dropped(caller.address, &format!("it {reason}")));
        }
        self.accept(observer);
        callers
    }

    fn accept(&mut self, observer: Observer) {
        let accepted = std::iter::from_fn(|| self.listener.accept().ok());
        for (socket, mut address) in accepted.take(ACCEPTS_AT_ONCE) {
            address.set_ip(address.ip().to_canonical());
            let channel = Channel::new(socket);
            self.waiting.push_back(Waiting { channel, address, since: Instant::now() });
        }
        for oldest in self.waiting.drain(..self.waiting.len().saturating_sub(MOST_WAITING)) {
            observer(Progress::Dropped(oldest.address, "too many later callers are waiting"));
        }
    }
}
