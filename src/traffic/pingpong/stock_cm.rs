//! Runs with librdmacm's own test programs, which need no TCP: `rping` on RC and `udaddy` on UD.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use super::exchange::{self, Pinger};
use super::session::Run;
use super::{Plan, Server};
use crate::model::{
    Cause, CmEventKind, End, Failure, Operation, PingpongResult, Stage, Tally, Transport,
};
use crate::sys::cm::CmId;
use crate::sys::wait;
use crate::traffic::verbs::managed;
use crate::traffic::verbs::rping::{self, Rping};
use crate::traffic::{Endpoint, Observer, Progress, Role, Setup, explain, pairing};
use crate::wire::payload;

pub const PORT: u16 = 7174;

fn is_udaddy(plan: &Plan) -> bool {
    plan.transport == Some(Transport::UD)
}

/// With the two programs' defaults. Our server takes whatever size a client can send.
fn settle(run: &mut Run, plan: &Plan, end: &End, role: Role) -> Result<Setup, Failure> {
    if is_udaddy(plan) {
        let receive_depth = Some(plan.count.unwrap_or(10).try_into().unwrap_or(u32::MAX));
        let size = plan.size.or((role == Role::Client).then_some(100));
        return run.settle(&Plan { size, receive_depth, ..plan.clone() }, end, end.mtu);
    }
    let size = if role == Role::Client { plan.size.unwrap_or(64).max(16) } else { 64 << 10 };
    let setup = run.settle(
        &Plan { size: Some(size), op: Some(Operation::READ), flags: None, ..plan.clone() },
        end,
        end.mtu,
    )?;
    Ok(Setup { slots: rping::SLOTS, receive_depth: 1, ..setup })
}

pub fn client(
    server: &Server,
    plan: &Plan,
    ends: &[End],
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let mut run = Run::default();
    let Some(&address) = server.addresses.first() else { return Err(super::interrupted()) };
    let end = pairing::toward(ends, Some(address.ip().into()), &server.route())?;
    let setup = settle(&mut run, plan, &end, Role::Client)?;
    let start = Instant::now();
    let outcome = managed::dial(&setup, address, false).and_then(|(id, queues, event)| {
        if is_udaddy(plan) {
            return volley(
                managed::datagram_channel(queues, &event)?.as_mut(),
                &setup,
                plan,
                Role::Client,
                &mut run.result,
            );
        }
        let endpoint = &mut Rping::new(queues, Role::Client);
        let mut pinger =
            Pinger { endpoint, setup: &setup, fill: payload::fill_text, control: None, observer };
        let outcome = pinger.run(&[setup.largest], plan.count(), &mut run.result.sizes);
        let _ = id.disconnect();
        outcome
    });
    run.result.seconds = start.elapsed().as_secs_f64();
    run.close(outcome);
    Ok(run.into_result())
}

pub fn server(
    bind: Option<IpAddr>,
    port: u16,
    plan: &Plan,
    ends: &[End],
    patience: Duration,
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let mut run = Run::default();
    let first = settle(&mut run, plan, &pairing::toward(ends, None, &[])?, Role::Server)?;
    let address = SocketAddr::new(bind.unwrap_or(Ipv4Addr::UNSPECIFIED.into()), port);
    let listener = managed::listen(&first, address)?;
    observer(Progress::Listening(address));
    let (id, _) = listener.next_request(patience).map_err(managed::failed(&first))?;
    let reached = id.local_address().map(|address| address.ip());
    let setup = settle(
        &mut run,
        plan,
        ends.iter().find(|end| end.ip == reached).unwrap_or(&first.end),
        Role::Server,
    )?;
    let start = Instant::now();
    let outcome = managed::answer(&setup, &id, false).and_then(|queues| match is_udaddy(plan) {
        true => volley(
            managed::replying_channel(queues).as_mut(),
            &setup,
            plan,
            Role::Server,
            &mut run.result,
        ),
        false => echo_until_disconnected(
            &mut Rping::new(queues, Role::Server),
            &id,
            &setup,
            plan,
            &mut run.result,
        ),
    });
    run.result.seconds = start.elapsed().as_secs_f64();
    run.close(outcome);
    Ok(run.into_result())
}

fn echo_until_disconnected(
    endpoint: &mut dyn Endpoint,
    id: &CmId,
    setup: &Setup,
    plan: &Plan,
    result: &mut PingpongResult,
) -> Result<(), Failure> {
    let mut seen = Tally::default();
    let outcome = exchange::echo(endpoint, u64::MAX, &mut seen, |heard, quiet| {
        match id.next_event(Instant::now()) {
            Ok(Some(event)) if event.kind == CmEventKind::DISCONNECTED => Ok(true),
            _ if quiet > setup.timeout => Err(Failure::new(
                Stage::Traffic,
                Cause::Timeout,
                format!("the client went silent after {heard} pings"),
                explain::silence(&setup.end),
            )),
            _ => Ok(false),
        }
    });
    let _ = id.disconnect();
    seen.lost = plan.count.unwrap_or(0).saturating_sub(seen.received);
    result.sizes.push(seen);
    outcome
}

/// `udaddy`'s client sends all its messages, and then its server sends as many.
fn volley(
    endpoint: &mut dyn Endpoint,
    setup: &Setup,
    plan: &Plan,
    role: Role,
    result: &mut PingpongResult,
) -> Result<(), Failure> {
    let count = plan.count.unwrap_or(10);
    let mut tally = Tally { size: setup.largest as u32, ..Tally::default() };
    let send_all = |endpoint: &mut dyn Endpoint, tally: &mut Tally| {
        for _ in 0..count {
            endpoint.load(&vec![0; tally.size as usize])?;
            endpoint.send()?;
            tally.sent += 1;
        }
        endpoint.flush()
    };
    let mut play = || {
        if role == Role::Client {
            send_all(endpoint, &mut tally)?;
        }
        while tally.received < count && !wait::stop_requested() {
            let silence = || {
                Failure::new(
                    Stage::Traffic,
                    Cause::Timeout,
                    "udaddy's messages stopped coming",
                    "give both ends the same count (-n, -C) and size (-s, -S)",
                )
            };
            tally.size =
                endpoint.receive(Instant::now() + setup.timeout)?.ok_or_else(silence)?.length
                    as u32;
            tally.received += 1;
        }
        if role == Role::Server && tally.received == count {
            send_all(endpoint, &mut tally)
        } else {
            Ok(())
        }
    };
    let outcome = play();
    result.sizes.push(Tally { lost: count - tally.received, ..tally });
    result.notes.push("udaddy does not echo, so nothing is timed and no byte is checked.".into());
    outcome
}
