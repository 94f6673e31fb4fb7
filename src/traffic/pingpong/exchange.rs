//! The two halves of the loop. The server sends back what it gets, so the client's one check of
//! each reply covers both directions, and no check falls inside a timed interval.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::control::Control;
use super::statistics::Statistics;
use crate::model::{Cause, Failure, Stage, Tally, text};
use crate::sys::wait;
use crate::traffic::{Arrival, Endpoint, Observer, Progress, Setup, explain};

/// How often the loops look up from the traffic: at the peer, at Ctrl-C, at the progress bar.
const GLANCE: Duration = Duration::from_millis(100);

/// An unreliable message is lost after ten usual round trips, within these bounds.
const SOONEST_LOSS: Duration = Duration::from_millis(50);
const LATEST_LOSS: Duration = Duration::from_millis(900);

/// How many lost messages are remembered, so that a reply that was only late can be known.
const LATE_WINDOW: usize = 32;

pub struct Pinger<'a> {
    pub endpoint: &'a mut dyn Endpoint,
    pub setup: &'a Setup,
    /// Makes the message of a sequence number.
    pub fill: fn(&mut [u8], u64),
    /// `None` with a stock server.
    pub control: Option<&'a mut Control>,
    pub observer: Observer<'a>,
}

/// The messages of one size.
struct Round {
    tally: Tally,
    statistics: Statistics,
    fill: fn(&mut [u8], u64),
    expected: Vec<u8>,
    reply: Vec<u8>,
    scratch: Vec<u8>,
    missing: VecDeque<u64>,
    loss_wait: Duration,
    last_reply: Instant,
    last_loss: Instant,
    next_glance: Instant,
    progress: (u64, u64),
}

impl Pinger<'_> {
    /// Adds a tally for each size tried, also when it ends in a failure.
    pub fn run(
        &mut self,
        sizes: &[usize],
        count: u64,
        tallies: &mut Vec<Tally>,
    ) -> Result<(), Failure> {
        let total = count.saturating_mul(sizes.len() as u64);
        for (&size, position) in sizes.iter().zip(0..).take_while(|_| !wait::stop_requested()) {
            let mut round =
                Round::new(size, self.fill, (count.saturating_mul(position), total), self.setup);
            let outcome = self.play(&mut round, count);
            let (rtt_us, histogram) = (round.statistics.summary(), round.statistics.histogram());
            let lost = round.tally.sent - round.tally.received;
            tallies.push(Tally { lost, rtt_us, histogram, ..round.tally });
            outcome?;
        }
        if self.control.is_none() {
            // The replies prove delivery. A stock server leaves without repeating a lost ACK.
            let _ = self.endpoint.flush();
        }
        Ok(())
    }

    fn play(&mut self, round: &mut Round, count: u64) -> Result<(), Failure> {
        let warm_up = (count / 10).min(100);
        let reliable = self.setup.transport.is_reliable();
        for number in 0..count {
            if number == warm_up {
                round.statistics.clear();
            }
            round.progress.0 += 1;
            let sequence = round.progress.0;
            (round.fill)(&mut round.expected, sequence);
            self.endpoint.load(&round.expected)?;

            let start = Instant::now();
            self.endpoint.send()?;
            round.tally.sent += 1;
            let wait =
                if reliable { self.setup.timeout } else { round.loss_wait.min(self.setup.timeout) };
            match self.await_reply(round, start + wait)? {
                Some(arrived) => round.statistics.add(arrived - start),
                None if wait::stop_requested() => round.tally.sent -= 1,
                None if reliable || round.last_reply.elapsed() >= self.setup.timeout => {
                    return Err(self.silence(round));
                }
                None => round.lose(sequence),
            }
            if round.last_reply > start && !reliable {
                round.loss_wait = ((round.last_reply - start) * 10)
                    .max(round.loss_wait / 2)
                    .clamp(SOONEST_LOSS, LATEST_LOSS);
            }
            if wait::stop_requested() {
                return Ok(());
            } else if start >= round.next_glance {
                self.glance(round)?;
            }
        }
        // A last reply may be only late.
        let deadline = round.last_loss + LATEST_LOSS;
        while let Some(arrival) =
            if round.missing.is_empty() { None } else { self.endpoint.receive(deadline)? }
        {
            self.endpoint.read(arrival, &mut round.reply);
            if !round.take_late(arrival) && Instant::now() >= deadline {
                break;
            }
        }
        if round.tally.received == 0 { Err(self.silence(round)) } else { Ok(()) }
    }

    /// When the reply to the message under way came.
    fn await_reply(
        &mut self,
        round: &mut Round,
        deadline: Instant,
    ) -> Result<Option<Instant>, Failure> {
        loop {
            let arrival = self.endpoint.receive(deadline.min(round.next_glance + GLANCE))?;
            let now = Instant::now();
            if let Some(arrival) = arrival {
                self.endpoint.read(arrival, &mut round.reply);
                let intact =
                    arrival.length == round.expected.len() && round.reply == round.expected;
                if intact || !round.take_late(arrival) {
                    round.tally.received += 1;
                    round.tally.corrupt += u64::from(!intact);
                    round.last_reply = now;
                    return Ok(Some(now));
                }
            }
            self.glance(round)?;
            if now >= deadline || wait::stop_requested() {
                return Ok(None);
            }
        }
    }

    fn glance(&mut self, round: &mut Round) -> Result<(), Failure> {
        round.next_glance = Instant::now() + GLANCE;
        (self.observer)(Progress::Advanced { done: round.progress.0, total: round.progress.1 });
        let Some(control) = self.control.as_mut().filter(|_| !wait::stop_requested()) else {
            return Ok(());
        };
        control.say_still_here();
        control.poll().map(drop)
    }

    fn silence(&self, round: &Round) -> Failure {
        let (size, end) = (text::bytes(round.tally.size.into()), &self.setup.end);
        let waited = round.last_reply.elapsed().as_secs_f64();
        let message =
            format!("no reply to a message of {size} reached {} in {waited:.1} s", end.port_name());
        Failure::new(Stage::Traffic, Cause::Timeout, message, explain::silence(end))
    }
}

impl Round {
    fn new(size: usize, fill: fn(&mut [u8], u64), progress: (u64, u64), setup: &Setup) -> Self {
        let now = Instant::now();
        Self {
            tally: Tally { size: size as u32, ..Tally::default() },
            statistics: Statistics::new(),
            fill,
            expected: vec![0; size],
            reply: vec![0; size],
            scratch: vec![0; if setup.transport.is_reliable() { 0 } else { size }],
            missing: VecDeque::with_capacity(LATE_WINDOW),
            loss_wait: LATEST_LOSS,
            last_reply: now,
            last_loss: now,
            next_glance: now,
            progress,
        }
    }

    fn lose(&mut self, sequence: u64) {
        self.missing.truncate(LATE_WINDOW - 1);
        self.missing.push_front(sequence);
        self.last_loss = Instant::now();
    }

    /// Whether `reply` answers an earlier message: a late reply, which now counts, or a copy.
    fn take_late(&mut self, arrival: Arrival) -> bool {
        if self.scratch.is_empty() {
            return false;
        }
        let recent = self.progress.0.saturating_sub(2)..self.progress.0;
        let mut earlier = recent.chain(self.missing.iter().copied());
        let answered = earlier.find(|&sequence| {
            (self.fill)(&mut self.scratch, sequence);
            arrival.length == self.scratch.len() && self.reply == self.scratch
        });
        if let Some(at) = self.missing.iter().position(|&sequence| Some(sequence) == answered) {
            self.missing.remove(at);
            self.tally.received += 1;
            self.last_reply = Instant::now();
        }
        answered.is_some()
    }
}

/// Sends back what comes until `finished` says so. That is given the count so far, and for how
/// long nothing has come.
pub fn echo(
    endpoint: &mut dyn Endpoint,
    most: u64,
    tally: &mut Tally,
    mut finished: impl FnMut(u64, Duration) -> Result<bool, Failure>,
) -> Result<(), Failure> {
    let (mut last_heard, mut heard) = (Instant::now(), 0);
    let mut next_glance = last_heard + GLANCE;
    while tally.received < most && !wait::stop_requested() {
        if let Some(arrival) = endpoint.receive(next_glance)? {
            endpoint.echo(arrival)?;
            (tally.size, tally.received, tally.sent) =
                (arrival.length as u32, tally.received + 1, tally.sent + 1);
            continue;
        }
        let now = Instant::now();
        if std::mem::replace(&mut heard, tally.received) != tally.received {
            last_heard = now;
        }
        if finished(tally.received, now - last_heard)? {
            break;
        }
        next_glance = now + GLANCE;
    }
    Ok(())
}
