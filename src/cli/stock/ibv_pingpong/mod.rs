//! `ibv_rc_pingpong`, `ibv_uc_pingpong`, `ibv_ud_pingpong` and `ibv_srq_pingpong`.

mod options;
mod text;

use super::{Call, Exit};
use crate::cli::pingpong::WAIT_FOR_CLIENT;
use crate::doctor::verdict;
use crate::model::{Failure, PingpongResult, Tally, Transport};
use crate::traffic::pingpong::{Server, stock};
use crate::traffic::{Progress, ends};
use options::Options;

pub fn run(call: &mut Call, transport: Transport) -> Result<Exit, Failure> {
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
        return Ok(call.fail(
            Exit(1),
            wanted
                .map_or("No IB devices found".into(), |name| format!("IB device {name} not found")),
        ));
    };
    if let Some(refusal) = options.refusal(&device) {
        return Ok(call.fail(Exit(1), refusal));
    }
    if options.features.contains(['t', 'j']) {
        call.warn("-t and -j change nothing on the wire; running without them");
    }
    options.constraints.selector.device = Some(device.name);

    let mut printed = Ok(());
    let result = play(&options, &mut |progress| {
        let (label, card, separator) = match progress {
            Progress::LocalCard(card) => {
                ("local address: ", card, if transport == Transport::UD { ':' } else { ',' })
            }
            Progress::PeerCard(card) => ("remote address:", card, ','),
            _ => return,
        };
        let lines =
            card.qps.iter().map(|&qp| text::address(label, card.lid, qp, separator, card.gid));
        printed = call.print(&lines.collect::<String>());
    });
    printed?;
    match result.and_then(|result| result.error.clone().map_or(Ok(result), Err)) {
        Ok(result) if verdict::pingpong(&result).is_pass() => {
            let size = options.plan.size.unwrap_or_default();
            call.print_and_exit(
                Exit::FINE,
                &text::timing(size, options.plan.count(), result.seconds),
            )
        }
        Ok(result) => {
            let Tally { lost, corrupt, .. } = result.sizes.into_iter().next().unwrap_or_default();
            Ok(call.fail(Exit(1), format!("{lost} messages were lost and {corrupt} corrupt")))
        }
        Err(failure) => {
            if let Some(phrase) = text::failure_phrase(&failure, &options) {
                call.warn(phrase);
            }
            Ok(call.fail(Exit(1), failure.message))
        }
    }
}

fn play(options: &Options, observer: crate::traffic::Observer) -> Result<PingpongResult, Failure> {
    let plan = &options.plan;
    plan.check()?;
    let ends = ends::find(&options.constraints)?;
    let Some(host) = &options.host else {
        return stock::server(options.port, plan, &ends, WAIT_FOR_CLIENT, observer);
    };
    let mut server = Server::resolve(host, options.port, plan.timeout())?;
    server.patient = false;
    stock::client(&server, plan, &ends, observer)
}
