//! The order in a test of all ports: each rail runs alone, and then all run together.

use std::sync::atomic::{AtomicU8, Ordering};
use std::thread;
use std::time::Duration;

use super::peer::Peer;
use crate::model::Result;

const CONNECTED: u8 = 1;
pub const RAN_ALONE: u8 = 2;

/// How often a rail looks whether its turn has come.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// One rail's view of how far each has come. A rail that has ended holds no other up.
pub struct RailOrder<'a> {
    pub position: usize,
    pub stages: &'a [AtomicU8],
}

impl RailOrder<'_> {
    pub fn wait_to_run_alone(&self, peer: &mut Peer) -> Result<()> {
        let needed = |other| if other < self.position { RAN_ALONE } else { CONNECTED };
        self.wait(CONNECTED, peer, needed)
    }

    pub fn wait_to_run_together(&self, peer: &mut Peer) -> Result<()> {
        self.wait(RAN_ALONE, peer, |_| RAN_ALONE)
    }

    /// Each other rail has deadlines of its own, so this wait ends.
    fn wait(&self, own: u8, peer: &mut Peer, needed: impl Fn(usize) -> u8) -> Result<()> {
        self.stages[self.position].store(own, Ordering::SeqCst);
        let is_far_enough =
            |(other, stage): (usize, &AtomicU8)| stage.load(Ordering::SeqCst) >= needed(other);
        while !self.stages.iter().enumerate().all(is_far_enough) {
            peer.attend()?;
            thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }
}

impl Drop for RailOrder<'_> {
    fn drop(&mut self) {
        self.stages[self.position].store(RAN_ALONE, Ordering::SeqCst);
    }
}
