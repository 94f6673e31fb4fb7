//! Runs with rdma-core's pingpongs, which trade addresses, hang up, and agree on nothing else.

use std::io::{self, Read, Write};
use std::net::{IpAddr, TcpStream};
use std::time::{Duration, Instant};

use super::exchange::{self, Pinger};
use super::lobby::{Greeting, TIME_TO_GREET};
use super::session::Run;
use super::{Lobby, Plan, Server};
use crate::model::{
    Cause, End, Failure, Gid, Mtu, Operation, PingpongResult, Protocol, SendFlags, Stage, Tally,
    Transport, text,
};
use crate::sys::wait;
use crate::traffic::{Card, HalfOpen, Observer, Progress, Role, Setup, explain, pairing, support};
use crate::wire::payload;
use crate::wire::stock::{DONE, Record, SRQ_RECORDS};

pub const PORT: u16 = 18515;

/// Refuses what the stock tools have no way to agree to.
pub fn check(plan: &Plan) -> Result<(), Failure> {
    let problem = match plan.transport {
        Some(Transport::XRC) => "--transport xrc",
        _ if plan.op.is_some_and(|op| op != Operation::SEND) => "--op write or read",
        _ if plan.sweep => "--sweep",

        _ => return Ok(()),
    };
    Err(Failure::of_arguments(
        format!("a stock pingpong cannot take part in {problem}"),
        "run ibv on both ends",
    ))
}

/// An endpoint with the stock tools' defaults, waiting for its peer.
pub struct Prepared {
    run: Run,
    setup: Setup,
    half: HalfOpen,
}

fn prepare(plan: &Plan, end: &End, role: Role, observer: Observer) -> Result<Prepared, Failure> {
    if end.protocol == Protocol::IWARP {
        let hint = "test against rping: iWARP connects only through the connection manager";
        return Err(support::refusal(&end.device, "the stock pingpongs", hint));
    }
    let mut prepared = support::with_usable_transport(plan, end, |plan| open(plan, end, role))?;
    if !end.needs_grh {
        prepared.half.card.gid = Gid::default();
    }
    observer(Progress::LocalCard(&prepared.half.card));
    Ok(prepared)
}

fn open(plan: &Plan, end: &End, role: Role) -> Result<Prepared, Failure> {
    let is_ud = plan.transport == Some(Transport::UD);
    let mtu = plan.mtu.or(Mtu::from_bytes(1024)).filter(|_| !is_ud);
    let size = plan.size.or(end.mtu.bytes().filter(|_| is_ud).map(|mtu| mtu.min(1024)));
    let mut run = Run::default();
    let mut setup = run.settle(&Plan { mtu, size, ..plan.clone() }, end, end.mtu)?;
    // With no farewell, only its completion tells that the last message has left.
    setup.flags |= SendFlags::SIGNALED;
    let half = HalfOpen::new(&setup, role)?;
    Ok(Prepared { run, setup, half })
}

fn send_card(stream: &mut TcpStream, card: &Card, transport: Transport) -> io::Result<()> {
    let records =
        card.qps.iter().map(|&(qpn, psn)| Record { lid: card.lid, qpn, psn, gid: card.gid });
    let count = if transport == Transport::SRQ { SRQ_RECORDS } else { 1 };
    let padded = records.chain(std::iter::repeat(Record::default())).take(count);
    stream.write_all(&padded.flat_map(Record::to_bytes).collect::<Vec<_>>())
}

fn read_by(stream: &mut TcpStream, length: usize, deadline: Instant) -> io::Result<Vec<u8>> {
    let (mut bytes, mut filled) = (vec![0; length], 0);
    while filled < length {
        if !wait::readable(&*stream, deadline) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        match stream.read(&mut bytes[filled..])? {
            0 => return Err(io::Error::other("it hung up")),
            count => filled += count,
        }
    }
    Ok(bytes)
}

fn card_of(bytes: &[u8]) -> io::Result<Card> {
    let records: Option<Vec<_>> = bytes.chunks(Record::BYTES).map(Record::parse).collect();
    let records = records.filter(|records| records.first().is_some_and(|first| first.qpn != 0));
    let records = records.ok_or_else(|| io::Error::other("what it sent is no address"))?;
    let qps = records
        .iter()
        .take_while(|record| record.qpn != 0)
        .map(|record| (record.qpn, record.psn))
        .collect();
    Ok(Card { lid: records[0].lid, gid: records[0].gid, qps, ..Card::default() })
}

fn why_a_server_hangs_up(end: &End) -> String {
    let cause = "a stock server hangs up when it cannot reach";
    if end.has_lid() {
        format!("{cause} us: if either end is a virtual function, give both -g 0")
    } else {
        format!("{cause} our GID, {}: give it a -g of that family", end.gid)
    }
}

pub fn client(
    server: &Server,
    plan: &Plan,
    ends: &[End],
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let end = pairing::toward(ends, None, &server.route())?;
    let Prepared { mut run, setup, half } = prepare(plan, &end, Role::Client, observer)?;
    let mut stream = server.dial(plan.timeout())?;
    let mut ping = || {
        let records = if setup.transport == Transport::SRQ { SRQ_RECORDS } else { 1 };
        let answer = send_card(&mut stream, &half.card, setup.transport)
            .and_then(|()| {
                read_by(&mut stream, records * Record::BYTES, Instant::now() + setup.timeout)
            })
            .and_then(|bytes| stream.write_all(DONE).and_then(|()| card_of(&bytes)));
        answer.map_err(|error| {
            let message = format!("the server gave no address: {}", text::cause(&error));
            Failure::new(
                Stage::Rendezvous,
                Cause::of_io(&error),
                message,
                why_a_server_hangs_up(&end),
            )
        })
    };
    let outcome = ping().and_then(|peer| {
        observer(Progress::PeerCard(&peer));
        pairing::toward(std::slice::from_ref(&end), Some(peer.gid), &[])?;
        let endpoint = run.endpoint.insert((half.connect)(&peer)?).as_mut();
        let start = Instant::now();
        let mut pinger = Pinger {
            endpoint,
            setup: &setup,
            fill: payload::fill_for_stock,
            control: None,
            observer,
        };
        let outcome = pinger.run(&[setup.largest], plan.count(), &mut run.result.sizes);
        run.result.seconds = start.elapsed().as_secs_f64();
        outcome
    });
    run.close(outcome);
    Ok(run.into_result())
}

/// A server under a stock name, which takes stock clients only. As the stock tool does, it opens
/// its device before it listens, unless it needs the client's GID to choose its own.
pub fn server(
    port: u16,
    plan: &Plan,
    ends: &[End],
    patience: Duration,
    observer: Observer,
) -> Result<PingpongResult, Failure> {
    let mut early = match ends {
        [only] => Some(prepare(
            plan,
            &pairing::toward(std::slice::from_ref(only), None, &[])?,
            Role::Server,
            observer,
        )?),
        _ => None,
    };
    let (mut lobby, deadline) = (Lobby::open(None, port)?, Instant::now() + patience);
    loop {
        if let Greeting::Stock(stream) = lobby.next(deadline, observer)?
            && let Some(result) = serve(stream, plan, ends, early.take(), observer)
        {
            return Ok(result);
        }
    }
}

/// `None` for a client that turned out not to be one.
pub(super) fn serve(
    mut stream: TcpStream,
    plan: &Plan,
    ends: &[End],
    early: Option<Prepared>,
    observer: Observer,
) -> Option<PingpongResult> {
    let addresses = [stream.local_addr().ok()?, stream.peer_addr().ok()?];
    let route: Vec<IpAddr> = addresses.iter().map(|address| address.ip().to_canonical()).collect();
    let turn_away = |observer: Observer, error: io::Error| {
        observer(Progress::Dropped(addresses[1], &text::cause(&error)))
    };
    let (peer, plan) = hear(&mut stream, plan).map_err(|error| turn_away(observer, error)).ok()?;

    let end = pairing::toward(ends, Some(peer.gid), &route);
    let prepared =
        end.and_then(|end| early.map_or_else(|| prepare(&plan, &end, Role::Server, observer), Ok));
    let Prepared { mut run, setup, mut half } = match prepared {
        Ok(prepared) => prepared,
        Err(failure) => {
            return Some(PingpongResult { error: Some(failure), ..PingpongResult::default() });
        }
    };
    // A stock client adds a global route header if we tell our GID, and can if it told its own.
    half.card.gid = if peer.gid == Gid::default() { peer.gid } else { setup.end.gid };
    let outcome = match (half.connect)(&peer) {
        Ok(endpoint) => {
            let sent = send_card(&mut stream, &half.card, setup.transport);
            let done = sent
                .and_then(|()| read_by(&mut stream, DONE.len(), Instant::now() + TIME_TO_GREET));
            done.map_err(|error| turn_away(observer, error)).ok()?;
            observer(Progress::PeerCard(&peer));
            pong(run.endpoint.insert(endpoint).as_mut(), &setup, plan.count, &mut run.result)
        }
        Err(failure) => Err(failure),
    };
    run.close(outcome);
    Some(run.into_result())
}

/// The client's card, and our plan as that changes it: only the SRQ tool sends many records.
fn hear(stream: &mut TcpStream, plan: &Plan) -> io::Result<(Card, Plan)> {
    let deadline = Instant::now() + TIME_TO_GREET;
    let mut bytes = read_by(stream, Record::BYTES, deadline)?;
    let more = || wait::readable(&*stream, Instant::now() + Duration::from_millis(250));
    if !plan.transport.map_or_else(more, |transport| transport == Transport::SRQ) {
        return Ok((card_of(&bytes)?, plan.clone()));
    }
    bytes.extend(read_by(stream, (SRQ_RECORDS - 1) * Record::BYTES, deadline)?);
    let card = card_of(&bytes)?;
    let lanes = plan.lanes.or(Some(card.qps.len() as u32));
    // The client has a message under way on every queue pair, and sends a few more than it counts.
    let receive_depth = plan.receive_depth.max(Some(2 * card.qps.len() as u32 + 2));
    Ok((card, Plan { transport: Some(Transport::SRQ), lanes, receive_depth, ..plan.clone() }))
}

fn pong(
    endpoint: &mut dyn crate::traffic::Endpoint,
    setup: &Setup,
    count: Option<u64>,
    result: &mut PingpongResult,
) -> Result<(), Failure> {
    const FINISHED_AFTER: Duration = Duration::from_secs(2);
    let (start, mut seen) = (Instant::now(), Tally::default());
    let outcome = exchange::echo(endpoint, count.unwrap_or(u64::MAX), &mut seen, |heard, quiet| {
        if count.is_none() && heard > 0 {
            return Ok(quiet > FINISHED_AFTER);
        } else if quiet > setup.timeout {
            let message = format!("the client went silent after {heard} messages");
            let hint = format!(
                "give both ends the same transport, -s, -m and -n; {}",
                explain::silence(&setup.end)
            );
            return Err(Failure::new(Stage::Traffic, Cause::Timeout, message, hint));
        }
        Ok(false)
    });
    result.seconds = start.elapsed().as_secs_f64();
    seen.lost = count.filter(|_| outcome.is_err()).map_or(0, |count| count - seen.received);
    let heard = seen.received;
    result.sizes.push(seen);
    if count.is_none() {
        result.notes.push(
            "A stock client does not say how many messages it sends: -n here checks the count."
                .into(),
        );
    }
    // With no count to stop at, the end is a client that has gone, perhaps with replies under way.
    let left =
        |failure: &Failure| count.is_none() && heard > 0 && failure.cause == Cause::RetriesExceeded;
    let unacknowledged = match outcome {
        Err(failure) if left(&failure) => true,
        outcome => outcome.map(|()| count.is_some() && endpoint.flush().is_err())?,
    };
    if unacknowledged {
        let note =
            "The last reply was not acknowledged; a stock client leaves as soon as it has enough.";
        result.notes.push(note.into());
    }
    Ok(())
}
