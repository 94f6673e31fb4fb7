//! A run between two `ibv`s, from the greeting to the trade of results.

use std::time::Instant;

use super::layout::Layout;
use super::meter::Meter;
use super::peer::{Peer, Step};
use super::plan::Figures;
use super::rails::{self, Turn};
use super::run::{Run, blame_dead_peer};
use super::stream::{Burst, RECEIVING_SLICE, Stream};
use super::verify::Pass;
use super::{Plan, Test, pace};
use crate::connect::path::{self, Path};
use crate::connect::rendezvous::{ControlChannel, Hello, Outcome, handshake};
use crate::connect::{Connection, PendingConnection, Setup, Side};
use crate::model::{
    BandwidthEnd, BandwidthRun, EndFacts, Failure, Measurement, Operation, PortAddress, Stage,
};
use crate::sys::verbs::{Access, RemoteMemory};
use crate::traffic::Observer;
use crate::traffic::outcome::{LONGEST_WAIT, cause_and_symptom, is_removal, share_blame};

/// `turn` is this rail's place in a test of all ports.
pub fn client(
    test: &Test,
    mut control: ControlChannel,
    turn: Option<Turn>,
    observer: Observer,
) -> BandwidthRun {
    let plan = test.plan.completed_for(test.ports);
    let test = Test { plan: &plan, ..*test };
    let mut run = Run::new(test.cancel);
    let outcome = dial(&mut run, &test, &mut control).and_then(|(setup, connection)| {
        let peer = Peer::new(&mut control, setup.timeout, test.cancel);
        Exchange { plan: &plan, side: Side::Client, peer, observer }.run(&mut run, connection, turn)
    });
    trade_outcomes(run, control, outcome, &plan)
}

fn dial(
    run: &mut Run,
    test: &Test,
    control: &mut ControlChannel,
) -> Result<(Setup, Connection), Failure> {
    let timeout = test.plan.connection.timeout();
    let agreement = handshake::propose(control, test.plan, test.ports, timeout)?;
    let (setup, pending) = open(run, test, &agreement.path, Side::Client)?;
    let connection = handshake::connect(control, &setup, pending, &agreement.server_address)?;
    Ok((setup, connection))
}

/// The client's plan holds, but for how this side waits and for how long.
pub fn server(
    test: &Test,
    mut control: ControlChannel,
    hello: Hello<Plan>,
    observer: Observer,
) -> BandwidthRun {
    let mut plan = hello.plan;
    plan.connection = plan.connection.with_waits_of(&test.plan.connection);
    let test = Test { plan: &plan, ..*test };
    let mut run = Run::new(test.cancel);
    let outcome =
        answer(&mut run, &test, &mut control, &hello.ends).and_then(|(setup, connection)| {
            let peer = Peer::new(&mut control, setup.timeout, test.cancel);
            Exchange { plan: &plan, side: Side::Server, peer, observer }
                .run(&mut run, connection, None)
        });
    trade_outcomes(run, control, outcome, &plan)
}

/// The server of a client in this process, which reports for both.
pub fn serve_own_client(test: &Test, mut control: ControlChannel) {
    if let Ok(hello) = control.receive_hello(test.plan.connection.timeout()) {
        server(test, control, hello, &mut |_| ());
    }
}

fn answer(
    run: &mut Run,
    test: &Test,
    control: &mut ControlChannel,
    client_ports: &[PortAddress],
) -> Result<(Setup, Connection), Failure> {
    let own_ports = match test.plan.rail {
        Some(rail) => &rails::partner(client_ports, test.ports, rail)?,
        None => test.ports,
    };
    let path = path::choose(client_ports, own_ports, control.route(), test.plan.connection.cm)?;
    let (setup, pending) = open(run, test, &path, Side::Server)?;
    let connection = handshake::accept(control, &setup, pending, path)?;
    Ok((setup, connection))
}

fn open(
    run: &mut Run,
    test: &Test,
    path: &Path,
    side: Side,
) -> Result<(Setup, PendingConnection), Failure> {
    let plan = test.plan;
    let (local, peer) = path.as_seen_by(side);
    run.result.peer = Some(BandwidthEnd { port: peer.clone(), facts: EndFacts::default() });
    let is_reached = plan.both_ways || side == Side::Server;
    let remote_access = match plan.op() {
        Operation::WRITE if is_reached => Access::REMOTE_WRITE,
        Operation::READ if is_reached => Access::REMOTE_READ,
        _ => Access::empty(),
    };
    let layout = Layout::native(plan, plan.is_receiver(side));
    let setup = run.settle(test, local, path.mtu(), layout, remote_access)?;
    let pending = PendingConnection::open(&setup, side)?;
    Ok((setup, pending))
}

/// The steps that both sides take over a ready connection.
struct Exchange<'a> {
    plan: &'a Plan,
    side: Side,
    peer: Peer<'a>,
    observer: Observer<'a>,
}

impl Exchange<'_> {
    fn run(
        mut self,
        run: &mut Run,
        connection: Connection,
        turn: Option<Turn>,
    ) -> Result<(), Failure> {
        let plan = self.plan;
        let layout = Layout::native(plan, plan.is_receiver(self.side));
        let targets = |buffer: RemoteMemory| {
            let target = |qp_index| match plan.op() {
                Operation::WRITE => buffer.offset(layout.landing_area(qp_index)),
                _ => buffer,
            };
            (0..plan.qp_count()).map(target).collect()
        };
        let (stream, result) = run.open_stream(connection, layout, targets)?;

        if let Some(turn) = &turn {
            turn.wait_to_run_alone(&mut self.peer)?;
        }
        for (position, size) in plan.sizes().into_iter().enumerate() {
            let mut measurement = Measurement { size, ..Measurement::default() };
            let outcome = self.measure(stream, &mut measurement, position);
            result.sizes.push(measurement);
            outcome?;
        }
        if let Some(turn) = &turn {
            turn.wait_to_run_together(&mut self.peer)?;
        }
        if plan.rail.is_some() {
            let together = Measurement { size: plan.largest_size(), ..Measurement::default() };
            self.measure(stream, result.together.insert(together), 0)?;
        }
        Ok(())
    }

    fn measure(
        &mut self,
        stream: &mut dyn Stream,
        measurement: &mut Measurement,
        position: usize,
    ) -> Result<(), Failure> {
        let Self { plan, side, peer, observer } = self;
        let size = measurement.size as usize;
        let limit = plan.limit();
        let (own, theirs) = measurement.by_own_side_and_peer(*side == Side::Client);
        stream.prepare(size)?;
        peer.trade(&Step::Prepared, None)?;

        let mut pace = None;
        if plan.is_active(*side) {
            pace = Some(pace::warm_up(stream, size, limit, &mut |_| peer.attend())?);
        }
        if plan.both_ways {
            peer.trade(&Step::WarmedUp, Some((stream, RECEIVING_SLICE)))?;
        }

        if let Some(pace) = pace {
            let burst = Burst { size, limit, pace, drains: true, is_distinct: false };
            let progress = plan.progress(position);
            let mut meter = Meter::starting_at(Instant::now());
            let outcome = stream.transfer(&burst, &mut meter, &mut |meter| {
                observer(progress(meter));
                peer.attend()
            });
            *own = Some(meter.finish());
            outcome?;
        }
        let receiver = plan.is_receiver(*side).then_some((&mut *stream, RECEIVING_SLICE));
        if let Step::Sent(transfer) = peer.trade(&Step::Sent(own.clone()), receiver)? {
            *theirs = transfer;
        }

        let layout = Layout::native(plan, plan.is_receiver(*side));
        let check = Pass { plan, side: *side, layout, peer, stream }.run(measurement)?;
        if let Step::Checked(peers) = peer.trade(&Step::Checked(check), None)? {
            measurement.check = Some(check.plus(peers));
        }
        Ok(())
    }
}

fn trade_outcomes(
    mut run: Run,
    mut control: ControlChannel,
    outcome: Result<(), Failure>,
    plan: &Plan,
) -> BandwidthRun {
    let (own, symptom) = cause_and_symptom(&control, outcome);
    run.close(own);
    let timeout = plan.connection.timeout().min(LONGEST_WAIT);
    if let Some(theirs) = control.trade_outcomes(outcome_of(&run.result), timeout) {
        merge(&mut run.result, theirs, control.peer());
    } else if let Some(error) = run.result.error.take() {
        run.result.error = Some(blame_dead_peer(error, || control.require_peer()));
    }
    let mut result = std::mem::take(&mut run.result);
    result.sizes.retain(|measurement| measurement.messages() > 0);
    result.together.take_if(|measurement| measurement.messages() == 0);
    if result.error.is_none() && !result.interrupted {
        result.error = symptom;
    }
    result
}

fn outcome_of(result: &BandwidthRun) -> Outcome {
    let mut outcome = Outcome::with_figures(&Figures {
        facts: result.local.as_ref().map(|local| local.facts.clone()).unwrap_or_default(),
        unfinished: result.measurements().last().filter(|last| last.check.is_none()).cloned(),
    });
    outcome.error = result.error.clone();
    outcome.interrupted = result.interrupted;
    outcome
}

fn merge(result: &mut BandwidthRun, theirs: Outcome, peer: Side) {
    let Figures { facts, unfinished } = theirs.figures().unwrap_or_default();
    if let Some(end) = &mut result.peer {
        end.facts = facts;
    }
    let last = result.together.as_mut().or(result.sizes.last_mut());
    if let Some((last, mut unfinished)) = last.zip(unfinished)
        && last.size == unfinished.size
    {
        let is_client = peer == Side::Client;
        let known = last.by_own_side_and_peer(is_client).0;
        *known = known.take().or(unfinished.by_own_side_and_peer(is_client).0.take());
    }
    result.interrupted |= theirs.interrupted;
    // A side that was interrupted with no figure of its own may have just been told one.
    if result.measurements().any(|measurement| measurement.messages() > 0) {
        result.error.take_if(|error| error.stage == Stage::Interrupted);
    }
    let their_error = theirs.error.filter(|error| error.stage != Stage::Interrupted);
    share_blame(&mut result.error, &mut result.peer_error, their_error, peer);
    // In a loopback run a removal cancels both sides, and that is no doing of the user's.
    if is_removal(&result.error) {
        result.interrupted = false;
    }
}
