//! Moving messages over connected queues, whatever the transport and the operation.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::notice::WriteNotice;
use super::queues::{Queues, SEND_DEPTH};
use crate::model::{
    Cause, Failure, GRH_BYTES, Operation, Protocol, SendFlags, Stage, Transport, WcStatus,
};
use crate::sys;
use crate::sys::cancel::Cancel;
use crate::sys::verbs::{Action, AddressHandle, Completion, Datagram, Work};
use crate::traffic::{Arrival, Card, Endpoint, Waiting, explain, support};

/// With selective signalling, one send in this many reports its completion.
const SIGNAL_EVERY: u32 = SEND_DEPTH / 2;

/// Past this, an answer is not about to come, and waiting should not cost a CPU.
const BUSY_WAIT: Duration = Duration::from_millis(20);

/// On a device with no completion events, the sleep between two polls.
const NAP: Duration = Duration::from_micros(100);

/// A receive's identifier is its slot. The others have one of these bits, a lane and a count.
const SEND: u64 = 1 << 63;
const READ: u64 = 1 << 62;

#[derive(Clone, Copy, Default)]
struct Lane {
    unreported: u32,
    /// Sends that still hold a place in the queue.
    queued: u32,
}

pub struct Channel {
    /// Before the queues, so that it is dropped before their domain is.
    destination: Option<Destination>,
    queues: Queues,
    peer: Card,
    lanes: Vec<Lane>,
    next_lane: usize,
    loaded: usize,
    writes: usize,
    /// Whether the device has taken a request, and so has nothing against their form.
    has_posted: bool,
    receives_posted: u64,
    receives_taken: u32,
    arrivals: VecDeque<Arrival>,
    armed: bool,
}

/// Where a UD channel sends.
pub enum Destination {
    Known(Datagram),
    /// The connection manager tells a server nothing, so it answers whoever sends first.
    FirstSender {
        qkey: u32,
    },
}

impl Channel {
    /// The receive queue must be full.
    pub fn new(queues: Queues, peer: Card, destination: Option<Destination>) -> Box<Self> {
        let depth = queues.setup.receive_depth;
        Box::new(Self {
            destination,
            peer,
            lanes: vec![Lane::default(); queues.setup.lanes],
            next_lane: 0,
            loaded: 0,
            writes: 0,
            has_posted: false,
            receives_posted: depth.into(),
            receives_taken: 0,
            arrivals: VecDeque::with_capacity(depth as usize + 1),
            armed: false,
            queues,
        })
    }

    fn failed(&self, error: sys::Error) -> Failure {
        explain::verb(Stage::Traffic, &self.queues.setup.end, &error)
    }

    /// A provider answers a flag or an opcode that it lacks with a bare EINVAL.
    fn post_failed(&self, work: &Work, error: sys::Error) -> Failure {
        let setup = &self.queues.setup;
        let device = &setup.end.device;
        if self.has_posted || !(error.errno() == Some(libc::EINVAL) || error.is_unsupported()) {
            self.failed(error)
        } else if work.immediate.is_some() && setup.end.protocol == Protocol::IWARP {
            let hint = "the peer's ibv knows no other write: run this release on both ends";
            support::refusal(device, "RDMA writes with immediate data", hint)
        } else if setup.exact_flags {
            let hint = "choose other send flags, or none";
            support::refusal(device, &format!("these send flags ({error})"), hint)
        } else {
            self.failed(error)
        }
    }

    /// Whether a send follows each write, to tell the peer of it. If not, immediate data does.
    fn sends_notices(&self) -> bool {
        let setup = &self.queues.setup;
        setup.op == Operation::WRITE
            && setup.end.protocol == Protocol::IWARP
            && self.peer.takes_write_notices
    }

    /// Moves a message by the setup's operation.
    fn transfer(&mut self, lane: usize, offset: usize, length: usize) -> Result<(), Failure> {
        self.post(lane, self.queues.setup.op, offset, length)?;
        if self.sends_notices() {
            let notice = WriteNotice { slot: self.writes as u32, length: length as u32 };
            let notice_offset = self.queues.outgoing_notice();
            self.queues.region.buffer().write(notice_offset, &notice.to_bytes());
            self.post(lane, Operation::SEND, notice_offset, WriteNotice::BYTES)?;
        }
        Ok(())
    }

    /// `op` is the setup's, but for the write that prepares a read and the notice of a write.
    fn post(
        &mut self,
        lane: usize,
        op: Operation,
        offset: usize,
        length: usize,
    ) -> Result<(), Failure> {
        if self.lanes[lane].queued >= SEND_DEPTH {
            self.wait_for_sends(|channel| channel.lanes[lane].queued < SEND_DEPTH)?;
        }
        let (setup, pair) = (&self.queues.setup, &self.queues.pairs[lane]);
        let mut flags = setup.flags;
        if length > pair.shape().inline as usize {
            flags.remove(SendFlags::INLINE);
        } else if !setup.exact_flags && op != Operation::READ {
            flags |= SendFlags::INLINE;
        }
        let notice_follows = op == Operation::WRITE && self.sends_notices();
        if notice_follows {
            flags.remove(SendFlags::SOLICITED);
        }
        let state = &mut self.lanes[lane];
        state.queued += 1;
        state.unreported += 1;
        if state.unreported >= SIGNAL_EVERY || setup.op == Operation::READ {
            flags |= SendFlags::SIGNALED;
        }
        let kind = if op == Operation::READ { SEND | READ } else { SEND };
        let id = kind | (lane as u64) << 32 | u64::from(state.unreported);
        if flags.contains(SendFlags::SIGNALED) {
            state.unreported = 0;
        }

        let remote = |slot| self.peer.memory.offset(self.queues.offset(slot));
        let (action, immediate) = match (op, &self.destination) {
            // The stock UD tools take a sender's number from its immediate data.
            (_, Some(Destination::Known(to))) => {
                (Action::SendTo(to), setup.cm.then(|| pair.number()))
            }
            (Operation::READ, _) => (Action::Read(remote(0)), None),
            (Operation::WRITE, _) if setup.op == Operation::READ => {
                (Action::Write(remote(0)), None)
            }
            // A write's immediate data tells the peer that it landed, and where.
            (Operation::WRITE, _) => {
                self.writes = (self.writes + 1) % setup.slots;
                let immediate = (!notice_follows).then_some(self.writes as u32);
                (Action::Write(remote(self.writes)), immediate)
            }
            _ => (Action::Send, None),
        };
        let work = Work::new(id, action, self.queues.region.span(offset, length));
        let work = Work { flags, immediate, remote_srq: self.peer.srq, ..work };
        pair.post(&work).map_err(|error| self.post_failed(&work, error))?;
        self.has_posted = true;
        Ok(())
    }

    /// Takes one completion, if there is one.
    fn reap(&mut self) -> Result<bool, Failure> {
        let Some(done) = self.queues.completions.poll().map_err(|error| self.failed(error))? else {
            return Ok(false);
        };
        let (id, setup) = (done.id(), &self.queues.setup);
        if done.status() != WcStatus::SUCCESS {
            let what = if id & SEND == 0 { "receive" } else { "send" };
            return Err(explain::completion(&setup.end, what, done.status(), done.vendor_error()));
        }
        if id & SEND == 0 {
            self.arrived(&done)?;
        } else if let Some(lane) = self.lanes.get_mut(usize::from((id >> 32) as u16)) {
            lane.queued = lane.queued.saturating_sub(id as u32);
            if id & READ != 0 {
                self.arrivals.push_back(Arrival {
                    slot: 0,
                    length: self.loaded,
                    lane: 0,
                    source_qpn: 0,
                });
            }
        }
        Ok(true)
    }

    /// The slot and the length of the message that a receive tells of. A peer may claim any.
    fn claimed_place(&self, done: &Completion) -> (usize, usize) {
        let setup = &self.queues.setup;
        let receive_slot = done.id() as usize % setup.slots;
        if setup.op != Operation::WRITE {
            let header = if setup.transport == Transport::UD { GRH_BYTES } else { 0 };
            return (receive_slot, done.length().saturating_sub(header));
        }
        if let Some(slot) = done.immediate() {
            return (slot as usize, done.length());
        }
        let mut bytes = [0; WriteNotice::BYTES];
        self.queues.region.buffer().read(self.queues.incoming_notice(receive_slot), &mut bytes);
        let notice = WriteNotice::from_bytes(bytes);
        (notice.slot as usize, notice.length as usize)
    }

    fn arrived(&mut self, done: &Completion) -> Result<(), Failure> {
        let setup = &self.queues.setup;
        let (slot, length) = self.claimed_place(done);
        let slot = slot % setup.slots;
        let length = length.min(setup.largest);
        let lanes = &self.queues.pairs[..setup.lanes];
        let lane = lanes.iter().position(|pair| pair.number() == done.qpn()).unwrap_or(0);
        if let Some(Destination::FirstSender { qkey }) = self.destination {
            let mut header = [0; GRH_BYTES];
            self.queues.region.buffer().read(self.queues.offset(slot) - GRH_BYTES, &mut header);
            let handle =
                AddressHandle::to_sender(&lanes[0].shape().domain, setup.end.port, done, &header);
            let handle = handle.map_err(|error| self.failed(error))?;
            self.destination =
                Some(Destination::Known(Datagram { handle, qpn: done.source_qpn(), qkey }));
        }
        self.arrivals.push_back(Arrival { slot, length, lane, source_qpn: done.source_qpn() });
        Ok(())
    }

    /// Replaces the receives whose arrivals have been handed out.
    fn refill(&mut self) -> Result<(), Failure> {
        for _ in 0..std::mem::take(&mut self.receives_taken) {
            self.queues.post_receive(self.receives_posted).map_err(|error| self.failed(error))?;
            self.receives_posted += 1;
        }
        Ok(())
    }

    /// Reaps completions until `done` holds. False at the deadline.
    fn wait_until(
        &mut self,
        deadline: Instant,
        done: impl Fn(&Self) -> bool,
    ) -> Result<bool, Failure> {
        let mut waiting = self.queues.setup.waiting;
        let (mut empty_polls, mut idle_since) = (0u32, None);
        while !done(self) {
            if self.reap()? {
                continue;
            }
            empty_polls = empty_polls.wrapping_add(1);
            // Reading the clock would delay the next poll, so it is done now and then.
            if waiting == Waiting::Sleep || empty_polls % 16 == 0 {
                let now = Instant::now();
                if now >= deadline {
                    return Ok(false);
                } else if now - *idle_since.get_or_insert(now) > BUSY_WAIT {
                    waiting = Waiting::Sleep;
                }
            }
            match waiting {
                Waiting::Spin => std::hint::spin_loop(),
                Waiting::Yield => std::thread::yield_now(),
                Waiting::Sleep => self.sleep(deadline).map_err(|error| self.failed(error))?,
            }
        }
        Ok(true)
    }

    /// Arms the queue or, if it is armed, sleeps. The poll between the two closes the race.
    fn sleep(&mut self, deadline: Instant) -> sys::Result<()> {
        let queue = &self.queues.completions;
        if !queue.has_channel() {
            std::thread::sleep(NAP);
            return Ok(());
        }
        self.armed = if self.armed {
            !queue.sleep(deadline, &Cancel::default())?
        } else {
            queue.arm(false).map(|()| true)?
        };
        Ok(())
    }

    fn wait_for_sends(&mut self, done: impl Fn(&Self) -> bool) -> Result<(), Failure> {
        let timeout = self.queues.setup.timeout;
        if self.wait_until(Instant::now() + timeout, done)? {
            return Ok(());
        }
        let end = &self.queues.setup.end;
        let message = format!(
            "a send on {} did not complete in {}",
            end.port_name(),
            humantime::format_duration(timeout)
        );
        Err(Failure::new(Stage::Traffic, Cause::Timeout, message, explain::silence(end)))
    }
}

impl Endpoint for Channel {
    fn load(&mut self, message: &[u8]) -> Result<(), Failure> {
        // A datagram is read after it is posted, and nothing but its completion says when.
        let setup = &self.queues.setup;
        if setup.transport == Transport::UD && setup.flags.contains(SendFlags::SIGNALED) {
            self.flush()?;
        }
        self.refill()?;
        self.loaded = message.len().min(self.queues.setup.largest);
        self.queues.region.buffer().write(0, &message[..self.loaded]);
        if self.queues.setup.op == Operation::READ {
            // A read can be checked only if we know what is there, so we put it there.
            self.post(self.next_lane, Operation::WRITE, 0, self.loaded)?;
            self.flush()?;
        }
        Ok(())
    }

    fn send(&mut self) -> Result<(), Failure> {
        let (lane, op) = (self.next_lane, self.queues.setup.op);
        self.next_lane = (lane + 1) % self.lanes.len();
        let offset = if op == Operation::READ { self.queues.offset(0) } else { 0 };
        self.transfer(lane, offset, self.loaded)
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Arrival>, Failure> {
        self.refill()?;
        self.wait_until(deadline, |channel| !channel.arrivals.is_empty())?;
        let arrival = self.arrivals.pop_front();
        self.receives_taken +=
            u32::from(arrival.is_some() && self.queues.setup.op != Operation::READ);
        Ok(arrival)
    }

    fn echo(&mut self, arrival: Arrival) -> Result<(), Failure> {
        self.transfer(arrival.lane, self.queues.offset(arrival.slot), arrival.length)
    }

    fn read(&self, arrival: Arrival, into: &mut [u8]) {
        let length = arrival.length.min(into.len());
        self.queues.region.buffer().read(self.queues.offset(arrival.slot), &mut into[..length]);
    }

    fn flush(&mut self) -> Result<(), Failure> {
        self.wait_for_sends(|channel| {
            channel.lanes.iter().all(|lane| lane.queued <= lane.unreported)
        })
    }
}
