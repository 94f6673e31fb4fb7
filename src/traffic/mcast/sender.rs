//! Sends numbered messages at a steady rate.

use std::time::Instant;

use super::Settings;
use crate::connect::Endpoint;
use crate::model::Result;
use crate::sys::cancel::Cancel;
use crate::traffic::{Observer, Progress};
use crate::wire::payload::Numbered;

/// An interrupted sender lowers its total to this many more messages, and sends them. That tells
/// its receivers where it stopped, even if some are lost.
const CLOSING_MESSAGES: u32 = 3;

pub struct Sender<'a> {
    settings: &'a Settings,
    cancel: &'a Cancel,
    pub sent: u32,
}

impl<'a> Sender<'a> {
    pub fn new(settings: &'a Settings, cancel: &'a Cancel) -> Self {
        Self { settings, cancel, sent: 0 }
    }

    /// `wait_until` passes the time between two messages.
    pub fn run(
        &mut self,
        endpoint: &mut dyn Endpoint,
        mut wait_until: impl FnMut(&mut dyn Endpoint, Instant) -> Result<()>,
        observer: Observer,
    ) -> Result<()> {
        let sender = fastrand::u64(..);
        let interval = self.settings.interval();
        let mut total = self.settings.total();
        let mut message = vec![0; self.settings.size() as usize];
        let mut due = endpoint.now();
        while self.sent < total {
            if self.cancel.is_requested() {
                if self.sent == 0 || self.settings.stock {
                    break;
                }
                total = total.min(self.sent.saturating_add(CLOSING_MESSAGES));
            }
            Numbered { sender, sequence: self.sent, total }.write(&mut message);
            endpoint.load(&message)?;
            endpoint.send()?;
            self.sent += 1;
            observer(Progress::Advanced { done: self.sent.into(), total: total.into() });
            // After a stall the rate resumes; it does not catch up in a burst.
            due = endpoint.now().max(due + interval);
            if !self.cancel.is_requested() {
                wait_until(endpoint, due)?;
            }
        }
        endpoint.flush()
    }
}
