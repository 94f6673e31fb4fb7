//! A run between two `ibv`s, from the greeting to the trade of results.

use std::time::Duration;

use super::pinger::Pinger;
use super::plan::Figures;
use super::run::Run;
use super::{Plan, Test, echo};
use crate::connect::path::{self, Path};
use crate::connect::rendezvous::{ControlChannel, Hello, Outcome, handshake};
use crate::connect::{PendingConnection, Setup, Side, support};
use crate::model::{Cause, Failure, Operation, PingpongResult, PortAddress, Tally};
use crate::traffic::outcome::{LONGEST_WAIT, cause_and_symptom, is_removal, share_blame};
use crate::traffic::{Observer, Progress};
use crate::wire::payload::Pattern;

pub fn client(test: &Test, mut control: ControlChannel, observer: Observer) -> PingpongResult {
    let mut run = Run::new(test.cancel);
    let outcome = ping(&mut run, test, &mut control, observer);
    trade_outcomes(run, control, outcome, test.plan)
}

fn ping(
    run: &mut Run,
    test: &Test,
    control: &mut ControlChannel,
    observer: Observer,
) -> Result<(), Failure> {
    let mut plan = test.plan.clone();
    let agreement = handshake::propose(control, &plan, test.ports, plan.connection.timeout())?;
    plan.connection.transport = plan.connection.transport.or(Some(agreement.transport));
    let (setup, pending) = open(run, &plan, &agreement.path, Side::Client)?;
    let connection = handshake::connect(control, &setup, pending, &agreement.server_address)?;
    run.time_over(connection, |endpoint, result| {
        let pinger = Pinger::new(endpoint, &setup, Pattern::Native, Some(control), observer);
        pinger.run(&plan.sizes(&setup), plan.count(), &mut result.sizes)
    })
}

/// The client's plan holds, but for how this side waits and for how long.
pub fn server(
    test: &Test,
    mut control: ControlChannel,
    hello: Hello<Plan>,
    observer: Observer,
) -> PingpongResult {
    let mut plan = hello.plan;
    plan.connection = plan.connection.with_waits_of(&test.plan.connection);
    let test = Test { plan: &plan, ..*test };
    let mut run = Run::new(test.cancel);
    let outcome = pong(&mut run, &test, &mut control, &hello.ends, observer);
    trade_outcomes(run, control, outcome, &plan)
}

fn pong(
    run: &mut Run,
    test: &Test,
    control: &mut ControlChannel,
    client_ports: &[PortAddress],
    observer: Observer,
) -> Result<(), Failure> {
    let plan = test.plan;
    let path = path::choose(client_ports, test.ports, control.route(), plan.connection.cm)?;
    let (setup, pending) = open(run, plan, &path, Side::Server)?;
    let connection = handshake::accept(control, &setup, pending, path)?;
    let total = plan.count().saturating_mul(plan.sizes(&setup).len() as u64);
    run.time_over(connection, |endpoint, result| {
        let mut seen = Tally::default();
        let outcome = echo::run(endpoint, test.cancel, None, &mut seen, |state| {
            observer(Progress::Advanced { done: state.received, total });
            has_client_finished(control, state.silent_for, setup.timeout)
        });
        result.server_received = (setup.op != Operation::READ).then_some(seen.received);
        result.sizes = vec![seen];
        outcome
    })
}

fn has_client_finished(
    control: &mut ControlChannel,
    no_traffic_for: Duration,
    timeout: Duration,
) -> Result<bool, Failure> {
    if let Err(failure) = control.require_peer() {
        return if control.peer_has_finished() { Ok(true) } else { Err(failure) };
    }
    let silent_for = no_traffic_for.min(control.silent_for());
    // A second more than the client waits, so that its own account comes first.
    if silent_for > timeout + Duration::from_secs(1) {
        let what = format!("has sent nothing for {:.0} s", silent_for.as_secs_f64());
        let hint = "see whether its host is up, and whether its process was stopped";
        return Err(control.peer_failure(Cause::Timeout, &what, hint));
    }
    Ok(false)
}

fn open(
    run: &mut Run,
    plan: &Plan,
    path: &Path,
    side: Side,
) -> Result<(Setup, PendingConnection), Failure> {
    let (local, peer) = path.as_seen_by(side);
    run.result.peer = Some(peer.clone());
    support::with_usable_transport(&plan.connection, local, |options| {
        let setup = run.settle(&plan.with_connection(options.clone()), local, path.mtu())?;
        let pending = PendingConnection::open(&setup, side)?;
        Ok((setup, pending))
    })
}

fn trade_outcomes(
    mut run: Run,
    mut control: ControlChannel,
    outcome: Result<(), Failure>,
    plan: &Plan,
) -> PingpongResult {
    let (own, symptom) = cause_and_symptom(&control, outcome);
    run.close(own);
    let timeout = plan.connection.timeout().min(LONGEST_WAIT);
    if let Some(theirs) = control.trade_outcomes(outcome_of(&run.result), timeout) {
        merge(&mut run.result, theirs, control.peer());
    }
    if run.result.error.is_none() {
        run.result.error = symptom;
    }
    run.into_result()
}

fn outcome_of(result: &PingpongResult) -> Outcome {
    let figures = Figures { sizes: result.sizes.clone(), server_received: result.server_received };
    let mut outcome = Outcome::with_figures(&figures);
    outcome.error = result.error.clone();
    outcome.counters = [&result.counters[..], &result.soft_counters].concat();
    outcome.retransmissions = result.retransmissions;
    outcome.interrupted = result.interrupted;
    outcome
}

fn merge(result: &mut PingpongResult, theirs: Outcome, peer: Side) {
    let figures: Figures = theirs.figures().unwrap_or_default();
    result.server_received = result.server_received.or(figures.server_received);
    if peer == Side::Client {
        result.sizes = figures.sizes;
    }
    result.peer_counters = theirs.counters;
    result.peer_retransmissions = theirs.retransmissions;
    result.interrupted |= theirs.interrupted;

    share_blame(&mut result.error, &mut result.peer_error, theirs.error, peer);
    // In a loopback run a removal cancels both sides, and that is no doing of the user's.
    if is_removal(&result.error) {
        result.interrupted = false;
    }
}
