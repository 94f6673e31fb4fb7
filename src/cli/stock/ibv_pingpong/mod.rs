//! `ibv_rc_pingpong`, `ibv_uc_pingpong`, `ibv_ud_pingpong` and `ibv_srq_pingpong`.

mod options;
mod text;

use super::{Call, Exit};
use crate::model::Result;
use crate::model::traffic::{PingpongResult, Tally, Transport};
use crate::sys::cancel::Cancel;
use crate::traffic::Progress;
use crate::traffic::pingpong::stock;
use options::Options;

pub fn run(call: &mut Call, transport: Transport) -> Result<Exit> {
    let Some(mut options) = Options::parse(call, transport) else {
        return call.print_and_exit(Exit(1), &options::usage(&call.program(), transport));
    };
    let wanted = options.constraints.selector.device.clone();
    let is_wanted = |name: &str| wanted.as_ref().is_none_or(|wanted| wanted == name);
    let needs_features = !options.features.is_empty();
    let Some(devices) = call.survey(|name| needs_features && is_wanted(name), false) else {
        return Ok(Exit(1));
    };
    let Some(device) = devices.into_iter().find(|device| is_wanted(&device.name)) else {
        let message = wanted
            .map_or("No IB devices found".into(), |name| format!("IB device {name} not found"));
        return Ok(call.fail(Exit(1), message));
    };
    if let Some(refusal) = options.refusal(&device) {
        return Ok(call.fail(Exit(1), refusal));
    }
    if options.features.contains(['t', 'j']) {
        call.warn("-t and -j change nothing on the wire; running without them");
    }
    options.constraints.selector.device = Some(device.name);

    let mut printed = Ok(());
    let mut print_address = |progress: Progress| {
        if let Some(lines) = text::address_lines(&progress, transport) {
            printed = call.print(&lines);
        }
    };
    // A signal kills us, as it does the stock tool. Only a device's removal makes this request.
    let cancel = Cancel::new().unwrap_or_default();
    let Options { host, port, plan, constraints, .. } = &options;
    let result =
        stock::stand_in(host.as_deref(), *port, plan, constraints, &cancel, &mut print_address);
    printed?;
    print_outcome(call, &options, result)
}

fn print_outcome(
    call: &mut Call,
    options: &Options,
    result: Result<PingpongResult>,
) -> Result<Exit> {
    match result.and_then(|result| result.error.clone().map_or(Ok(result), Err)) {
        Ok(result) if result.has_delivered() => {
            let size = options.plan.size.unwrap_or_default();
            call.print_and_exit(
                Exit::FINE,
                &text::timing(size, options.plan.count(), result.seconds),
            )
        }
        Ok(result) => {
            let Tally { lost, corrupt, .. } = result.sizes.into_iter().next().unwrap_or_default();
            Ok(call.fail(Exit(1), format!("{lost} messages were lost and {corrupt} were corrupt")))
        }
        Err(failure) => {
            if let Some(phrase) = text::failure_phrase(&failure, options) {
                call.warn(phrase);
            }
            Ok(call.fail(Exit(1), failure.message))
        }
    }
}
