//! `rping`'s exchange as an endpoint. The client names a buffer and the server reads it; the client
//! names another and the server writes the text back. Each step ends with a go-ahead.

use std::time::Instant;

use crate::connect::explain::{self, Request};
use crate::connect::verbs::Queues;
use crate::connect::{Arrival, Endpoint, Side};
use crate::model::{Failure, Protocol, Result, Stage, WcStatus};
use crate::sys;
use crate::sys::verbs::{Action, Completion, RemoteMemory, Work};

pub const MIN_TEXT_BYTES: u32 = 16;

/// Every send is a buffer's address and key, and then its length.
const NOTE_BYTES: usize = 16;
const NOTE_LENGTH_OFFSET: usize = 12;

/// One receive is posted, for the first slot.
pub const SLOTS: usize = 3;
const INCOMING_NOTE_SLOT: usize = 0;
const TEXT_SLOT: usize = 1;
const OUTGOING_NOTE_SLOT: usize = 2;

const RECEIVE_ID: u64 = 0;
const SEND_ID: u64 = 1;

/// A buffer of the peer's.
#[derive(Clone, Copy, Default)]
struct Note {
    memory: RemoteMemory,
    length: usize,
}

pub struct Rping {
    queues: Queues,
    side: Side,
    text_length: usize,
    /// The peer's latest note, until it is taken.
    note: Option<Note>,
    /// Where a server writes the text back to.
    sink: Note,
    /// Whether the first half of the exchange is over.
    is_halfway: bool,
    unfinished_sends: u32,
}

impl Rping {
    pub fn new(queues: Queues, side: Side) -> Self {
        Self {
            queues,
            side,
            text_length: 0,
            note: None,
            sink: Note::default(),
            is_halfway: false,
            unfinished_sends: 0,
        }
    }

    fn failed(&self, error: sys::Error) -> Failure {
        explain::verb(Stage::Traffic, &self.queues.setup.local, &error)
    }

    fn post(&mut self, action: Action, offset: usize, length: usize) -> Result<()> {
        self.unfinished_sends += 1;
        let work = Work::new(SEND_ID, action, self.queues.region.span(offset, length));
        self.queues.qps[0].post(&work).map_err(|error| self.failed(error))
    }

    /// Names our buffer at `offset`. A server's go-ahead is a note whose content is ignored.
    fn send_note(&mut self, offset: usize) -> Result<()> {
        let region = &self.queues.region;
        let note_offset = self.queues.offset(OUTGOING_NOTE_SLOT);
        if self.side == Side::Client {
            let length = (self.text_length as u32).to_be_bytes();
            region.buffer().write(note_offset, &region.remote().offset(offset).to_bytes());
            region.buffer().write(note_offset + NOTE_LENGTH_OFFSET, &length);
        }
        self.post(Action::Send, note_offset, NOTE_BYTES)
    }

    fn take_note(&mut self) -> Result<()> {
        let mut bytes = [0; NOTE_BYTES];
        self.queues.region.buffer().read(self.queues.offset(INCOMING_NOTE_SLOT), &mut bytes);
        self.queues.post_receive(0, RECEIVE_ID).map_err(|error| self.failed(error))?;
        let length = bytes.last_chunk().copied().map_or(0, u32::from_be_bytes) as usize;
        self.note = RemoteMemory::from_bytes(&bytes).map(|memory| Note { memory, length });
        Ok(())
    }

    fn handle(&mut self, done: &Completion) -> Result<()> {
        let setup = &self.queues.setup;
        let request = if done.id() == RECEIVE_ID { Request::Receive } else { Request::Send };
        let is_iwarp_server = self.side == Side::Server && setup.local.protocol == Protocol::Iwarp;
        match (done.status(), request) {
            (WcStatus::SUCCESS, Request::Receive) => self.take_note()?,
            (WcStatus::SUCCESS, Request::Send) => self.unfinished_sends -= 1,
            // A client's disconnection flushes our receive there. Its event tells the rest.
            (WcStatus::WR_FLUSH_ERR, Request::Receive) if is_iwarp_server => {}
            (status, _) => {
                return Err(explain::completion(setup, request, status, done.vendor_error()));
            }
        }
        Ok(())
    }

    /// False at the deadline, or once the run is cancelled.
    fn wait_until(&mut self, deadline: Instant, holds: impl Fn(&Self) -> bool) -> Result<bool> {
        while !holds(self) {
            if let Some(done) = self.queues.completions.poll().map_err(|it| self.failed(it))? {
                self.handle(&done)?;
            } else if Instant::now() >= deadline || self.queues.setup.cancel.is_requested() {
                return Ok(false);
            } else {
                self.queues.sleep(deadline, false).map_err(|error| self.failed(error))?;
            }
        }
        Ok(true)
    }
}

impl Endpoint for Rping {
    fn load(&mut self, message: &[u8]) -> Result<()> {
        self.text_length = message.len();
        self.queues.region.buffer().write(0, message);
        self.flush()
    }

    fn send(&mut self) -> Result<()> {
        self.send_note(0)
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Arrival>> {
        let text_offset = self.queues.offset(TEXT_SLOT);
        while self.wait_until(deadline, |rping| rping.note.is_some())? {
            let note = self.note.take().unwrap_or_default();
            if std::mem::take(&mut self.is_halfway) {
                self.sink = note;
                let length = self.text_length;
                return Ok(Some(Arrival { slot: TEXT_SLOT, length, ..Arrival::default() }));
            }
            self.is_halfway = true;
            if self.side == Side::Server {
                self.text_length = note.length.min(self.queues.setup.largest_message);
                self.post(Action::Read(note.memory), text_offset, self.text_length)?;
                self.flush()?;
            }
            self.send_note(text_offset)?;
        }
        Ok(None)
    }

    fn echo(&mut self, arrival: Arrival) -> Result<()> {
        let length = arrival.length.min(self.sink.length);
        self.post(Action::Write(self.sink.memory), self.queues.offset(TEXT_SLOT), length)?;
        self.send_note(0)
    }

    fn read(&self, _: Arrival, into: &mut [u8]) {
        self.queues.region.buffer().read(self.queues.offset(TEXT_SLOT), into);
    }

    /// A cancelled run has nothing more to send, and so need not wait.
    fn flush(&mut self) -> Result<()> {
        let deadline = Instant::now() + self.queues.setup.timeout;
        let is_flushed = self.wait_until(deadline, |rping| rping.unfinished_sends == 0)?;
        if is_flushed || self.queues.setup.cancel.is_requested() {
            return Ok(());
        }
        Err(explain::send_timeout(&self.queues.setup))
    }
}
