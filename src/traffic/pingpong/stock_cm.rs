//! Runs with librdmacm's own test programs, which need no TCP: `rping` on RC and `udaddy` on UD.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use super::pinger::Pinger;
use super::rping::{self, Rping};
use super::run::Run;
use super::{Plan, Test, echo};
use crate::connect::verbs::{ConnectedQueues, cm};
use crate::connect::{Connection, Endpoint, Setup, Side, path};
use crate::control::{ServerAddress, TcpRoute};
use crate::model::traffic::{Operation, PingpongResult, PortAddress, Tally, Transport};
use crate::model::{Cause, CmEventKind, Failure, Result, Stage};
use crate::sys::cm::CmId;
use crate::traffic::{CHECK_INTERVAL, Observer, Progress, unused};
use crate::wire::payload::Pattern;

pub const PORT: u16 = 7174;

const UDADDY_COUNT: u64 = 10;
const UDADDY_SIZE: u32 = 100;
const RPING_SIZE: u32 = 64;
const MAX_RPING_SIZE: u32 = 64 << 10;

fn is_udaddy(plan: &Plan) -> bool {
    plan.connection.transport() == Transport::Ud
}

/// With the two programs' defaults. Our server takes whatever size a client can send.
fn settle(run: &mut Run, plan: &Plan, local: &PortAddress, side: Side) -> Result<Setup> {
    let mut plan = plan.clone();
    if is_udaddy(&plan) {
        let count = plan.count.unwrap_or(UDADDY_COUNT);
        plan.connection.receive_depth = Some(count.try_into().unwrap_or(u32::MAX));
        plan.size = plan.size.or((side == Side::Client).then_some(UDADDY_SIZE));
        return run.settle(&plan, local, local.mtu);
    }
    plan.size = Some(match side {
        Side::Client => plan.size.unwrap_or(RPING_SIZE).max(rping::MIN_TEXT_BYTES),
        Side::Server => MAX_RPING_SIZE,
    });
    plan.connection.op = Some(Operation::Read);
    plan.connection.flags = None;
    let setup = run.settle(&plan, local, local.mtu)?;
    Ok(Setup { slots: rping::SLOTS, receive_depth: 1, ..setup })
}

fn unused_options(plan: &Plan, side: Side) -> Option<String> {
    let options = &plan.connection;
    let depth = ("--rx-depth", options.receive_depth.is_some());
    if is_udaddy(plan) {
        return unused::note(&[depth], "udaddy needs a receive for each message");
    }
    let is_size_unused = |size| side == Side::Server || size < rping::MIN_TEXT_BYTES;
    let flags = [
        ("--size", plan.size.is_some_and(is_size_unused)),
        ("--transport", options.transport() != Transport::Rc),
        ("--send-flags", options.flags.is_some()),
        depth,
    ];
    unused::note(&flags, "rping's exchange is fixed, and its client chooses a size of 16 B or more")
}

pub fn client(test: &Test, server: &ServerAddress, observer: Observer) -> Result<PingpongResult> {
    let plan = test.plan;
    let address = server.first();
    let local = path::toward_stock_peer(test.ports, Some(address.ip().into()), server.route())?;
    let mut run = Run::new(test.cancel);
    let setup = settle(&mut run, plan, &local, Side::Client)?;
    run.result.notes.extend(unused_options(plan, Side::Client));
    let outcome = cm::dial(&setup, address).and_then(|(id, connected)| {
        if is_udaddy(plan) {
            return run_udaddy(&mut run, connected, plan, Side::Client);
        }
        let endpoint = Box::new(Rping::new(connected.queues, Side::Client));
        let outcome = run.time_on(endpoint, |endpoint, result| {
            let pinger = Pinger::new(endpoint, &setup, Pattern::Text, None, observer);
            pinger.run(&[setup.largest_message], plan.count(), &mut result.sizes)
        });
        // It fails if the server has left first.
        let _ = id.disconnect();
        outcome
    });
    Ok(run.finish(outcome))
}

pub fn server(
    test: &Test,
    bind: Option<IpAddr>,
    port: u16,
    timeout: Duration,
    observer: Observer,
) -> Result<PingpongResult> {
    let plan = test.plan;
    let mut run = Run::new(test.cancel);
    let best = path::toward_stock_peer(test.ports, None, TcpRoute::default())?;
    let listening = settle(&mut run, plan, &best, Side::Server)?;
    let address = SocketAddr::new(bind.unwrap_or(Ipv4Addr::UNSPECIFIED.into()), port);
    let listener = cm::listen(&listening, address)?;
    observer(Progress::Listening(address));
    let (id, request) = listener
        .next_request(timeout)
        .map_err(|error| run.removal().unwrap_or_else(|| cm::failed(&listening)(error)))?;

    let reached = id.local_address().map(|address| address.ip());
    let local = test.ports.iter().find(|port| port.ip == reached).unwrap_or(&best);
    let setup = settle(&mut run, plan, local, Side::Server)?;
    run.result.notes.extend(unused_options(plan, Side::Server));
    let outcome = cm::accept(&setup, &id, &request).and_then(|connected| {
        if is_udaddy(plan) {
            return run_udaddy(&mut run, connected, plan, Side::Server);
        }
        let endpoint = Box::new(Rping::new(connected.queues, Side::Server));
        run.time_on(endpoint, |endpoint, result| {
            let mut seen = Tally::default();
            let outcome = echo_until_disconnected(endpoint, &id, &setup, &mut seen);
            if !test.cancel.is_requested() {
                seen.lost = plan.count.unwrap_or(0).saturating_sub(seen.received);
            }
            result.sizes.push(seen);
            outcome
        })
    });
    Ok(run.finish(outcome))
}

fn echo_until_disconnected(
    endpoint: &mut dyn Endpoint,
    id: &CmId,
    setup: &Setup,
    seen: &mut Tally,
) -> Result<()> {
    let outcome = echo::run(endpoint, &setup.cancel, None, seen, |state| {
        let event = id.next_event(Instant::now()).ok().flatten();
        if event.is_some_and(|event| event.kind == CmEventKind::DISCONNECTED) {
            return Ok(true);
        }
        state.require_traffic(setup, "ping", "").map(|()| false)
    });
    // It fails if the client has left first.
    let _ = id.disconnect();
    outcome
}

fn run_udaddy(run: &mut Run, connected: ConnectedQueues, plan: &Plan, side: Side) -> Result<()> {
    let setup = connected.queues.setup.clone();
    let count = plan.count.unwrap_or(UDADDY_COUNT);
    run.time_over(Connection::Verbs(Box::new(connected)), |endpoint, result| {
        let tally = Tally { size: setup.largest_message as u32, ..Tally::default() };
        let mut udaddy = Udaddy { endpoint, setup: &setup, count, tally };
        let outcome = udaddy.exchange(side);
        result.sizes.push(Tally { lost: count - udaddy.tally.received, ..udaddy.tally });
        let note = "udaddy does not echo, so nothing is timed and no byte is checked.";
        result.notes.push(note.into());
        outcome
    })
}

struct Udaddy<'a> {
    endpoint: &'a mut dyn Endpoint,
    setup: &'a Setup,
    count: u64,
    tally: Tally,
}

impl Udaddy<'_> {
    /// The client sends all its messages, and then the server sends as many.
    fn exchange(&mut self, side: Side) -> Result<()> {
        if side == Side::Client {
            self.send_all()?;
        }
        self.receive_all()?;
        if side == Side::Server && self.tally.received == self.count {
            self.send_all()?;
        }
        Ok(())
    }

    fn send_all(&mut self) -> Result<()> {
        let message = vec![0; self.tally.size as usize];
        for _ in 0..self.count {
            self.endpoint.load(&message)?;
            self.endpoint.send()?;
            self.tally.sent += 1;
        }
        self.endpoint.flush()
    }

    fn receive_all(&mut self) -> Result<()> {
        let mut last_heard = Instant::now();
        while self.tally.received < self.count && !self.setup.cancel.is_requested() {
            if let Some(arrival) = self.endpoint.receive(Instant::now() + CHECK_INTERVAL)? {
                self.tally.size = arrival.length as u32;
                self.tally.received += 1;
                last_heard = Instant::now();
            } else if last_heard.elapsed() >= self.setup.timeout {
                let Self { count, tally: Tally { received, .. }, .. } = self;
                let message = format!("only {received} of {count} messages came from udaddy");
                let hint = "give both ends the same count (-n, -C) and size (-s, -S)";
                return Err(Failure::new(Stage::Traffic, Cause::Timeout, message, hint));
            }
        }
        Ok(())
    }
}
