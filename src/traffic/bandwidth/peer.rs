//! Keeping in step with another `ibv`. Both send heartbeats throughout, because an adapter goes on
//! answering for a process that has been stopped.

use std::mem::discriminant;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::stream::Stream;
use crate::connect::rendezvous::ControlChannel;
use crate::control;
use crate::model::Result;
use crate::model::traffic::{DataCheck, Transfer};
use crate::sys::cancel::Cancel;
use crate::traffic::CHECK_INTERVAL;

/// What the two trade for each size, in this order.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Prepared,
    WarmedUp,
    Sent(Option<Transfer>),
    /// These two make a round of the comparison, which goes on while both want more.
    Loaded {
        wants_more: bool,
    },
    Delivered,
    Checked(DataCheck),
}

pub struct Peer<'a> {
    control: &'a mut ControlChannel,
    timeout: Duration,
    cancel: Cancel,
    /// A step that came before we had taken our own.
    early: Option<Step>,
    next_heartbeat: Instant,
}

impl<'a> Peer<'a> {
    pub fn new(control: &'a mut ControlChannel, timeout: Duration, cancel: &Cancel) -> Self {
        let cancel = cancel.clone();
        Self { control, timeout, cancel, early: None, next_heartbeat: Instant::now() }
    }

    /// Fails if the user or the peer has called a stop, or the peer is gone. It does not wait.
    pub fn attend(&mut self) -> Result<()> {
        if self.cancel.is_requested() {
            return Err(control::interrupted());
        }
        if let Some(step) = self.control.poll_step()?
            && self.early.replace(step).is_some()
        {
            return Err(self.control.unexpected_message());
        }
        let now = Instant::now();
        if now >= self.next_heartbeat {
            self.control.send_heartbeat();
            self.next_heartbeat = now + CHECK_INTERVAL / 2;
        }
        // Heartbeats are an interval apart, which a short timeout must not take for silence.
        if self.control.silent_for() > self.timeout + 2 * CHECK_INTERVAL {
            return Err(self.control.silence(self.timeout));
        }
        Ok(())
    }

    /// Tells our step and waits for the peer's. Given a stream, it takes the peer's messages
    /// meanwhile, and looks for the step after each such slice of time.
    pub fn trade(
        &mut self,
        own: &Step,
        receiver: Option<(&mut (dyn Stream + '_), Duration)>,
    ) -> Result<Step> {
        self.control.send_step(own)?;
        // A peer whose step we hold may take its next as soon as it has ours.
        if self.early.is_none() {
            self.attend()?;
        }
        if let Some((stream, slice)) = receiver
            && stream.must_receive()
            && self.early.is_none()
        {
            stream.receive_until(slice, &mut |_| self.attend().map(|()| self.early.is_some()))?;
        }
        while self.early.is_none() {
            self.control.wait(Instant::now() + CHECK_INTERVAL);
            self.attend()?;
        }
        let is_in_step = |theirs: &Step| discriminant(theirs) == discriminant(own);
        self.early.take().filter(is_in_step).ok_or_else(|| self.control.unexpected_message())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Cancel, ControlChannel, Peer, Step};

    #[test]
    fn a_peer_that_was_early_may_be_quick_with_its_next_step_too() {
        let cancel = Cancel::default();
        let (mut own, mut theirs) = ControlChannel::pair(&cancel).unwrap();
        let mut peer = Peer::new(&mut own, Duration::from_secs(60), &cancel);
        theirs.send_step(&Step::Prepared).unwrap();
        peer.attend().unwrap();
        theirs.send_step(&Step::Sent(None)).unwrap();
        assert!(matches!(peer.trade(&Step::Prepared, None), Ok(Step::Prepared)));
        assert!(matches!(peer.trade(&Step::Sent(None), None), Ok(Step::Sent(None))));

        theirs.send_step(&Step::Prepared).unwrap();
        assert!(peer.trade(&Step::Delivered, None).is_err());
    }
}
