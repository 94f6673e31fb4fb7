//! `rping`'s exchange as an endpoint. The client names a buffer and the server reads it; the client
//! names another and the server writes the text back. Each step ends with a go-ahead.

use std::time::Instant;

use super::queues::Queues;
use crate::model::{Failure, Protocol, Stage, WcStatus};
use crate::sys::cancel::Cancel;
use crate::sys::verbs::{Action, RemoteMemory, Work};
use crate::traffic::{Arrival, Endpoint, Role, explain};

/// Every send is a buffer's address, key and length.
const NOTE_BYTES: usize = 16;

/// The slots: an incoming note, the text, an outgoing note. One receive is posted, for the first.
pub const SLOTS: usize = 3;
const TEXT: usize = 1;
const OUTGOING: usize = 2;

const RECEIVE: u64 = 0;
const OTHER: u64 = 1;

pub struct Rping {
    queues: Queues,
    role: Role,
    length: usize,
    /// The peer's latest note, until it is taken.
    note: Option<(RemoteMemory, usize)>,
    sink: (RemoteMemory, usize),
    /// Whether the first half of the exchange is over.
    halfway: bool,
    unfinished: u32,
}

impl Rping {
    pub fn new(queues: Queues, role: Role) -> Self {
        Self {
            queues,
            role,
            length: 0,
            note: None,
            sink: Default::default(),
            halfway: false,
            unfinished: 0,
        }
    }

    fn post(&mut self, action: Action, offset: usize, length: usize) -> Result<(), Failure> {
        self.unfinished += 1;
        let work = Work::new(OTHER, action, self.queues.region.span(offset, length));
        self.queues.pairs[0]
            .post(&work)
            .map_err(|error| explain::verb(Stage::Traffic, &self.queues.setup.end, &error))
    }

    /// A server's go-ahead is a note whose content is ignored.
    fn send_note(&mut self, about: usize) -> Result<(), Failure> {
        let (buffer, at) = (self.queues.region.buffer(), self.queues.offset(OUTGOING));
        if self.role == Role::Client {
            buffer.write(at, &self.queues.region.remote().offset(about).to_bytes());
            buffer.write(at + 12, &(self.length as u32).to_be_bytes());
        }
        self.post(Action::Send, at, NOTE_BYTES)
    }

    fn wait_until(
        &mut self,
        deadline: Instant,
        done: impl Fn(&Self) -> bool,
    ) -> Result<bool, Failure> {
        while !done(self) {
            let (queues, end) = (&self.queues, &self.queues.setup.end);
            let failed = |error| explain::verb(Stage::Traffic, end, &error);
            queues.completions.arm(false).map_err(failed)?;
            match queues.completions.poll().map_err(failed)? {
                None if queues
                    .completions
                    .sleep(deadline, &Cancel::default())
                    .map_err(failed)? => {}
                None => return Ok(false),
                // On iWARP a client's disconnection flushes our receive. Its event tells the rest.
                Some(flushed)
                    if self.role == Role::Server
                        && flushed.id() == RECEIVE
                        && flushed.status() == WcStatus::WR_FLUSH_ERR
                        && end.protocol == Protocol::IWARP => {}
                Some(bad) if bad.status() != WcStatus::SUCCESS => {
                    return Err(explain::completion(
                        end,
                        "request",
                        bad.status(),
                        bad.vendor_error(),
                    ));
                }
                Some(received) if received.id() == RECEIVE => {
                    let mut note = [0; NOTE_BYTES];
                    queues.region.buffer().read(queues.offset(0), &mut note);
                    queues.post_receive(RECEIVE).map_err(failed)?;
                    let [.., a, b, c, d] = note;
                    self.note = RemoteMemory::from_bytes(&note)
                        .map(|remote| (remote, u32::from_be_bytes([a, b, c, d]) as usize));
                }
                Some(_) => self.unfinished -= 1,
            }
        }
        Ok(true)
    }
}

impl Endpoint for Rping {
    fn load(&mut self, message: &[u8]) -> Result<(), Failure> {
        self.length = message.len();
        self.queues.region.buffer().write(0, message);
        self.flush()
    }

    fn send(&mut self) -> Result<(), Failure> {
        self.send_note(0)
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Arrival>, Failure> {
        let text = self.queues.offset(TEXT);
        while self.wait_until(deadline, |rping| rping.note.is_some())? {
            let (remote, length) = self.note.take().unwrap_or_default();
            self.halfway = !self.halfway;
            if !self.halfway {
                self.sink = (remote, length);
                return Ok(Some(Arrival {
                    slot: TEXT,
                    length: self.length,
                    lane: 0,
                    source_qpn: 0,
                }));
            } else if self.role == Role::Server {
                self.length = length.min(self.queues.setup.largest);
                self.post(Action::Read(remote), text, self.length)?;
                self.flush()?;
            }
            self.send_note(text)?;
        }
        Ok(None)
    }

    fn echo(&mut self, arrival: Arrival) -> Result<(), Failure> {
        self.post(
            Action::Write(self.sink.0),
            self.queues.offset(TEXT),
            arrival.length.min(self.sink.1),
        )?;
        self.send_note(0)
    }

    fn read(&self, _: Arrival, into: &mut [u8]) {
        self.queues.region.buffer().read(self.queues.offset(TEXT), into);
    }

    fn flush(&mut self) -> Result<(), Failure> {
        let finished = self.wait_until(Instant::now() + self.queues.setup.timeout, |rping| {
            rping.unfinished == 0
        })?;
        finished.then_some(()).ok_or_else(|| {
            explain::completion(&self.queues.setup.end, "request", WcStatus::RESP_TIMEOUT_ERR, 0)
        })
    }
}
