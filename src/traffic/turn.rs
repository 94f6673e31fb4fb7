//! One client's turn at a server that stays. It may last for any time while no other client waits.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{CHECK_INTERVAL, cannot_start};
use crate::connect::rendezvous::Reception;
use crate::model::{Cause, Failure, Result, Stage};
use crate::sys::cancel::Cancel;

/// Runs `serve` with a `Cancel` of its own. That is requested when the server's is, or when the
/// turn has lasted `limit` and another client waits.
pub fn take<T>(
    reception: &mut Reception,
    limit: Duration,
    server: &Cancel,
    serve: impl FnOnce(&mut Reception, &Cancel) -> T,
) -> Result<T> {
    let turn = &Cancel::new().map_err(cannot_start)?;
    let mut lent = reception.listener.lend().map_err(cannot_start)?;
    let (running, has_ended) = mpsc::channel::<()>();
    let start = Instant::now();
    let watched = &mut lent;
    let watch = move || {
        while has_ended.recv_timeout(CHECK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if server.is_requested() {
                return turn.request();
            } else if start.elapsed() > limit && watched.has_waiting_caller() {
                return turn.request_because(overstayed(limit));
            }
        }
    };
    let served = std::thread::scope(|scope| {
        let _running = running;
        std::thread::Builder::new().spawn_scoped(scope, watch).map_err(cannot_start)?;
        Ok(serve(reception, turn))
    });
    reception.listener.take_back(lent);
    // The removal of its device ends the server too.
    if turn.is_requested() && turn.reason().is_none() {
        server.request();
    }
    served
}

fn overstayed(limit: Duration) -> Failure {
    let limit = humantime::format_duration(limit);
    let message = format!("the run was ended after more than {limit}, since another client waits");
    let hint = "run a shorter test, or give the server a longer --turn";
    Failure::new(Stage::Rendezvous, Cause::InUse, message, hint)
}
