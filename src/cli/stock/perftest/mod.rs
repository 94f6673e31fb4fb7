//! perftest's `ib_write_bw`, `ib_read_bw` and `ib_send_bw`: the flags that scripts use, and the
//! table that they parse.

mod options;
mod text;

use super::{Call, Exit};
use crate::model::Result;
use crate::model::traffic::Operation;
use crate::sys::cancel::Cancel;
use crate::traffic::{Mode, Progress, bandwidth};
use options::Parsed;

pub fn run(call: &mut Call, op: Operation) -> Result<Exit> {
    let (request, unit) = match options::parse(call, op) {
        Ok(Parsed::Test(request, unit)) => (request, unit),
        Ok(Parsed::Help) => {
            return call.print_and_exit(Exit::FINE, &options::usage(&call.program()));
        }
        Ok(Parsed::Version) => return call.print_and_exit(Exit::FINE, "Version: 6.06\n"),
        Err(refusal) => return Ok(call.fail(Exit(1), refusal)),
    };
    let is_server = matches!(request.ends.mode, Mode::Server);
    let mut printed = Ok(());
    let mut print_progress = |progress: Progress| match progress {
        Progress::Listening(_) => printed = call.print(text::WAITING),
        Progress::PerftestKeys { setup, own, peer } => {
            let settings = text::settings(&request.plan, setup, is_server);
            printed =
                call.print(&(settings + &text::addresses(op, own, peer) + &text::titles(unit)));
        }
        _ => {}
    };
    // A signal kills us, as it does the stock tool. Only a device's removal makes this request.
    let cancel = Cancel::new().unwrap_or_default();
    let result = bandwidth::run(&request, &cancel, &mut print_progress);
    printed?;
    let run = match result {
        Ok(result) => result.runs.into_iter().next().unwrap_or_default(),
        Err(failure) => return Ok(call.fail(Exit(1), failure.message)),
    };
    if let Some(failure) = run.error {
        return Ok(call.fail(Exit(1), failure.message));
    }
    call.print_and_exit(Exit::FINE, &text::rows(&run.sizes, unit, is_server))
}
