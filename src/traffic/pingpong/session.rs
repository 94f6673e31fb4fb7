//! A run between two `ibv`s, from the greeting to the farewell.

use std::time::{Duration, Instant};

use super::Plan;
use super::control::{Accept, Control, Farewell, Hello, Message, VERSION};
use super::exchange::{self, Pinger};
use crate::model::{Cause, End, Failure, Mtu, Operation, PingpongResult, Stage, Tally};
use crate::sys::wait;
use crate::traffic::counters::CounterBaseline;
use crate::traffic::{
    Endpoint, HalfOpen, Observer, Progress, Role, Setup, explain, pairing, support,
};
use crate::wire::payload;

/// A run's result as it grows, and what must stay alive until the peer has finished too.
#[derive(Default)]
pub struct Run {
    pub result: PingpongResult,
    pub endpoint: Option<Box<dyn Endpoint>>,
    baseline: Option<CounterBaseline>,
}

impl Run {
    pub fn settle(&mut self, plan: &Plan, end: &End, mtu: Mtu) -> Result<Setup, Failure> {
        let result = &mut self.result;
        result.local = Some(end.clone());
        let mut setup = plan.settle(end, mtu)?;
        // A stock peer tells its GID only if it wants it used.
        setup.peer_needs_grh = result.peer.as_ref().is_none_or(|peer| peer.needs_grh);
        if result.peer.as_ref().is_some_and(End::is_soft) && end.is_soft() {
            setup.udp_port = 0;
        }
        (result.transport, result.op, result.cm, result.mtu) =
            (Some(setup.transport), Some(setup.op), setup.cm, Some(setup.mtu));
        if !self.baseline.as_ref().is_some_and(|baseline| baseline.is_of(end)) {
            self.baseline = CounterBaseline::of(end);
        }
        Ok(setup)
    }

    fn open(
        &mut self,
        plan: &Plan,
        end: &End,
        mtu: Mtu,
        role: Role,
    ) -> Result<(Setup, HalfOpen), Failure> {
        support::with_usable_transport(plan, end, |plan| {
            let setup = self.settle(plan, end, mtu)?;
            let half = HalfOpen::new(&setup, role)?;
            Ok((setup, half))
        })
    }

    /// Records how this end fared.
    pub fn close(&mut self, outcome: Result<(), Failure>) {
        let result = &mut self.result;
        result.interrupted = wait::stop_requested();
        result.error = outcome.err().map(|failure| match &result.local {
            Some(end) => explain::with_port_state(end, failure),
            None => failure,
        });
        if let Some(baseline) = &self.baseline {
            let changes = baseline.changes();
            result.counters = changes.moved;
            result.retransmissions = changes.retransmissions;
        }
        if let Some(endpoint) = &self.endpoint {
            result.soft_counters = endpoint.own_counters();
            result.retransmissions = result.retransmissions.or(endpoint.own_retransmissions());
        }
    }

    pub fn into_result(mut self) -> PingpongResult {
        if self.result.is_clean() {
            (self.result.counters, self.result.peer_counters) = Default::default();
        }
        self.result
    }

    /// Trades results with the peer. Where it stopped first, its reason is the run's.
    fn part(
        mut self,
        mut control: Control,
        outcome: Result<(), Failure>,
        patience: Duration,
    ) -> PingpongResult {
        let peer_stopped = control.farewell.is_some();
        let unfinished = outcome.clone().err().filter(|_| peer_stopped);
        self.close(if peer_stopped { Ok(()) } else { outcome });
        let result = &mut self.result;
        let own = Farewell {
            error: result.error.clone(),
            counters: [&result.counters[..], &result.soft_counters].concat(),
            retransmissions: result.retransmissions,
            sizes: result.sizes.clone(),
            server_received: result.server_received,
            interrupted: result.interrupted,
        };
        control.part(own, patience.min(Duration::from_secs(3)));
        if let Some(peer) = control.farewell {
            result.peer_counters = peer.counters;
            result.peer_retransmissions = peer.retransmissions;
            result.server_received = result.server_received.or(peer.server_received);
            if control.peer == "client" {
                result.sizes = peer.sizes;
            }
            result.interrupted |= peer.interrupted;
            match (&result.error, peer.error) {
                (None, Some(theirs)) => {
                    let message = format!("on the {}: {}", control.peer, theirs.message);
                    result.error = Some(Failure { message, ..theirs });
                }
                (None, None) => result.error = unfinished,
                (Some(_), theirs) => result.peer_error = theirs,
            }
        }
        self.into_result()
    }
}

pub fn client(
    mut control: Control,
    plan: &Plan,
    ends: &[End],
    observer: Observer,
) -> PingpongResult {
    let mut run = Run::default();
    let outcome = ping(&mut run, &mut control, plan, ends, observer);
    run.part(control, outcome, plan.timeout())
}

fn ping(
    run: &mut Run,
    control: &mut Control,
    plan: &Plan,
    ends: &[End],
    observer: Observer,
) -> Result<(), Failure> {
    control.send(&Message::Hello(Box::new(Hello {
        version: VERSION,
        plan: plan.clone(),
        ends: ends.to_vec(),
    })))?;
    let Message::Accept(accept) = control.receive(plan.timeout())? else {
        return Err(control.unexpected());
    };
    let Accept { client, server, card, transport } = *accept;
    let offered = |end: &End| {
        End { pkeys: end.pkeys.clone(), ..client.clone() } == *end
            && client.pkeys.iter().all(|key| end.pkeys.contains(key))
    };
    if !ends.iter().any(offered) {
        return Err(control.unexpected());
    }
    let mtu = client.mtu.min(server.mtu);
    run.result.peer = Some(server);
    let plan = &Plan { transport: plan.transport.or(transport), ..plan.clone() };
    let (setup, half) = run.open(plan, &client, mtu, Role::Client)?;
    control.send(&Message::Card(half.card))?;
    let endpoint = run.endpoint.insert((half.connect)(&card)?).as_mut();
    let Message::Ready = control.receive(plan.timeout())? else { return Err(control.unexpected()) };

    let start = Instant::now();
    let mut pinger =
        Pinger { endpoint, setup: &setup, fill: payload::fill, control: Some(control), observer };
    let outcome = pinger.run(&plan.sizes(&setup), plan.count(), &mut run.result.sizes);
    run.result.seconds = start.elapsed().as_secs_f64();
    outcome
}

/// The client's plan holds, but for how this end waits and for how long.
pub fn server(
    mut control: Control,
    hello: Hello,
    own: &Plan,
    ends: &[End],
    observer: Observer,
) -> PingpongResult {
    let theirs = hello.plan;
    let plan = Plan {
        events: own.events || theirs.events,
        timeout: own.timeout.or(theirs.timeout),
        ..theirs
    };
    let mut run = Run::default();
    let outcome = pong(&mut run, &mut control, &plan, (&hello.ends, ends), observer);
    run.part(control, outcome, plan.timeout())
}

fn pong(
    run: &mut Run,
    control: &mut Control,
    plan: &Plan,
    (clients, servers): (&[End], &[End]),
    observer: Observer,
) -> Result<(), Failure> {
    let (client, server) = pairing::pair(clients, servers, &control.addresses(), plan.cm)?;
    run.result.peer = Some(client.clone());
    let (setup, half) = run.open(plan, &server, client.mtu.min(server.mtu), Role::Server)?;
    let accept = Accept { client, server, card: half.card, transport: Some(setup.transport) };
    control.send(&Message::Accept(Box::new(accept)))?;
    let Message::Card(card) = control.receive(plan.timeout())? else {
        return Err(control.unexpected());
    };
    let endpoint = run.endpoint.insert((half.connect)(&card)?).as_mut();
    control.send(&Message::Ready)?;

    let (start, mut seen) = (Instant::now(), Tally::default());
    let total = plan.count().saturating_mul(plan.sizes(&setup).len() as u64);
    let outcome = exchange::echo(endpoint, u64::MAX, &mut seen, |done, quiet| {
        observer(Progress::Advanced { done, total });
        match control.poll() {
            Err(_) if control.farewell.is_some() => Ok(true),
            Err(failure) => Err(failure),
            // A second more than the client waits, so that its own account comes first.
            Ok(_)
                if quiet.min(control.last_heard.elapsed())
                    > setup.timeout + Duration::from_secs(1) =>
            {
                Err(Failure::new(
                    Stage::Peer,
                    Cause::Timeout,
                    "the client has gone silent",
                    "see whether its host is up",
                ))
            }
            Ok(_) => Ok(false),
        }
    });
    run.result.seconds = start.elapsed().as_secs_f64();
    run.result.server_received = (setup.op != Operation::READ).then_some(seen.received);
    run.result.sizes = vec![seen];
    outcome
}
