//! Whose failure a run between two `ibv`s reports.

use std::time::Duration;

use crate::connect::rendezvous::ControlChannel;
use crate::model::{Cause, Failure, Result};

/// For the peer's outcome, once ours is sent.
pub const MAX_WAIT: Duration = Duration::from_secs(3);

/// Where the peer stopped first, its reason is the run's, and our own failure only a symptom.
pub fn cause_and_symptom(
    control: &ControlChannel,
    outcome: Result<()>,
) -> (Result<()>, Option<Failure>) {
    if control.peer_has_finished() { (Ok(()), outcome.err()) } else { (outcome, None) }
}

pub fn is_removal(error: &Option<Failure>) -> bool {
    error.as_ref().is_some_and(|failure| failure.cause == Cause::DeviceRemoved)
}

/// The peer's failure becomes the run's if we have none, or if it is the cause of ours.
pub fn share_blame(
    error: &mut Option<Failure>,
    peer_error: &mut Option<Failure>,
    interrupted: &mut bool,
    theirs: Option<Failure>,
    control: &ControlChannel,
) {
    let explains_ours = is_removal(&theirs) && !is_removal(error);
    if error.is_some() && !explains_ours {
        *peer_error = theirs;
    } else if let Some(failure) = theirs {
        let message = format!("on {}: {}", control.peer_name, failure.message);
        *error = Some(Failure { message, ..failure });
    }
    // In a loopback run a removal cancels both sides, and that is no doing of the user's.
    *interrupted &= !is_removal(error);
}
