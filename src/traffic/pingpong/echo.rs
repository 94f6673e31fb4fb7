//! The server's half of the loop. It sends back what it gets, so the client's one check of each
//! reply covers both directions.

use std::time::Duration;

use crate::connect::{Endpoint, Setup, explain};
use crate::model::traffic::Tally;
use crate::model::{Cause, Failure, Result, Stage, text};
use crate::sys::cancel::Cancel;
use crate::traffic::CHECK_INTERVAL;

/// While messages keep coming, the clock is read once in this many.
const MESSAGES_PER_CLOCK_READ: u64 = 256;

pub struct EchoState {
    pub received: u64,
    pub silent_for: Duration,
}

impl EchoState {
    /// Fails once a stock client has been silent for too long. `noun` is its word for a message.
    pub fn require_traffic(&self, setup: &Setup, noun: &str, hint: &str) -> Result<()> {
        if self.silent_for <= setup.timeout {
            return Ok(());
        }
        let received = text::count(self.received as usize, noun);
        let message = format!("the client went silent after {received}");
        let hint = format!("{hint}{}", explain::silence(&setup.local));
        Err(Failure::new(Stage::Traffic, Cause::Timeout, message, hint)
            .about(setup.local.subject()))
    }
}

/// Sends back what comes, until `limit` messages have or `is_finished` says so.
pub fn run(
    endpoint: &mut dyn Endpoint,
    cancel: &Cancel,
    limit: Option<u64>,
    tally: &mut Tally,
    mut is_finished: impl FnMut(EchoState) -> Result<bool>,
) -> Result<()> {
    let mut last_heard = endpoint.now();
    let mut next_check = last_heard + CHECK_INTERVAL;
    let mut received_at_last_check = 0;
    while Some(tally.received) != limit && !cancel.is_requested() {
        if let Some(arrival) = endpoint.receive(next_check)? {
            endpoint.echo(arrival)?;
            tally.size = arrival.length as u32;
            tally.received += 1;
            tally.sent += 1;
            let reads_clock = tally.received.is_multiple_of(MESSAGES_PER_CLOCK_READ);
            if !reads_clock || endpoint.now() < next_check {
                continue;
            }
        }
        let now = endpoint.now();
        if tally.received != received_at_last_check {
            received_at_last_check = tally.received;
            last_heard = now;
        }
        if is_finished(EchoState { received: tally.received, silent_for: now - last_heard })? {
            break;
        }
        next_check = now + CHECK_INTERVAL;
    }
    Ok(())
}
