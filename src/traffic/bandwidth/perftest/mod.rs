//! Runs with perftest's `ib_write_bw`, `ib_read_bw` and `ib_send_bw`, on RC and without `-R`.
//! They trade addresses and keep in step, but agree on no settings.

mod socket;
mod steps;
mod waiting;

use std::net::TcpStream;

use super::layout::Layout;
use super::run::Run;
use super::{Plan, Request, Test};
use crate::connect::{Connection, QpAddress, Setup, Side, explain, path};
use crate::control::ServerAddress;
use crate::host;
use crate::model::traffic::{BandwidthRun, Operation, PortAddress};
use crate::model::{Failure, Mtu, Protocol, Result};
use crate::sys::verbs::{Access, RemoteMemory};
use crate::traffic::{Observer, Progress};
use crate::wire::perftest::{Keys, Unit};
use socket::PerftestSocket;
use steps::Steps;

/// Where `-a` ends.
const MAX_SIZE_IN_SWEEP: u32 = 8 << 20;

/// Refuses what perftest has no way to agree to.
pub fn check(request: &Request) -> Result<()> {
    let plan = &request.plan;
    let option = if plan.connection.cm {
        "--cm"
    } else if request.all_ports {
        "--all-ports"
    } else if plan.sweep && plan.duration.is_some() {
        "a sweep by duration"
    } else if plan.sweep && plan.size.is_some_and(|size| size != MAX_SIZE_IN_SWEEP) {
        "a sweep that does not end at 8 MiB"
    } else {
        return Ok(());
    };
    let message = format!("a test against perftest cannot have {option}");
    Err(Failure::of_arguments(message, "run ibv on both ends"))
}

fn with_perftest_defaults(plan: &Plan, local: &PortAddress) -> Plan {
    let mut plan = plan.clone();
    if local.is_soft() {
        plan.connection.op.get_or_insert(Operation::Send);
    }
    if plan.sweep {
        plan.size = Some(MAX_SIZE_IN_SWEEP);
    }
    if plan.duration.is_none() {
        let usual = if plan.op() == Operation::Write { 5000 } else { 1000 };
        plan.count.get_or_insert(usual);
    }
    plan
}

/// A server one way that was told no size allows perftest's largest, if that much may be locked.
fn with_room_for_any_size(plan: Plan) -> Plan {
    let roomy = Plan { size: plan.size.or(Some(MAX_SIZE_IN_SWEEP)), ..plan.clone() };
    let needed = roomy.layout(true).with_perftest().bytes() as u64;
    let fits = host::lockable_bytes().is_none_or(|most| needed <= most / 2);
    if fits && !plan.both_ways { roomy } else { plan }
}

fn own_mtu(plan: &Plan, local: &PortAddress) -> Mtu {
    plan.connection.mtu.map_or(local.mtu, |asked| asked.min(local.mtu))
}

fn require_direct_connections(local: &PortAddress) -> Result<()> {
    if local.protocol != Protocol::Iwarp {
        return Ok(());
    }
    let hint = "run ibv on both ends: on iWARP perftest needs -R, which ibv does not speak";
    Err(explain::refusal(&local.device, "a test against perftest", hint))
}

pub fn client(
    test: &Test,
    server: &ServerAddress,
    unit: Option<Unit>,
    observer: Observer,
) -> Result<BandwidthRun> {
    let local = path::toward_stock_peer(test.ports, None, server.route())?;
    require_direct_connections(&local)?;
    let plan = with_perftest_defaults(test.plan, &local);
    let timeout = plan.connection.timeout();
    let mut socket =
        PerftestSocket::new(server.dial(timeout, test.cancel)?, Side::Client, timeout, test.cancel);
    let mut run = Run::new(test.cancel);
    let outcome = socket.greet(own_mtu(&plan, &local)).and_then(|mtu| {
        let handshake = Handshake { test: &Test { plan: &plan, ..*test }, socket, unit, observer };
        handshake.run(&mut run, &local, mtu, None)
    });
    Ok(finish(run, outcome))
}

pub fn server(
    test: &Test,
    stream: TcpStream,
    unit: Option<Unit>,
    observer: Observer,
) -> BandwidthRun {
    let socket =
        PerftestSocket::new(stream, Side::Server, test.plan.connection.timeout(), test.cancel);
    let mut run = Run::new(test.cancel);
    let outcome = answer(&mut run, test, socket, unit, observer);
    finish(run, outcome)
}

fn answer(
    run: &mut Run,
    test: &Test,
    mut socket: PerftestSocket,
    unit: Option<Unit>,
    observer: Observer,
) -> Result<()> {
    let likely = path::toward_stock_peer(test.ports, None, socket.route())?;
    require_direct_connections(&likely)?;
    let plan = with_room_for_any_size(with_perftest_defaults(test.plan, &likely));
    let mtu = socket.greet(own_mtu(&plan, &likely))?;
    let first = socket.read_keys()?;
    // The client's GID comes only now, and may call for another address that carries the MTU.
    let carriers: Vec<_> = test.ports.iter().filter(|port| port.mtu >= mtu).cloned().collect();
    let local =
        path::toward_stock_peer(&carriers, Some(first.gid.unwrap_or_default()), socket.route())?;
    let handshake = Handshake { test: &Test { plan: &plan, ..*test }, socket, unit, observer };
    handshake.run(run, &local, mtu, Some(first))
}

fn finish(mut run: Run, outcome: Result<()>) -> BandwidthRun {
    run.close(outcome);
    run.result.sizes.retain(|measurement| measurement.messages() > 0);
    std::mem::take(&mut run.result)
}

/// From the greeting to a ready connection.
struct Handshake<'a> {
    test: &'a Test<'a>,
    socket: PerftestSocket,
    unit: Option<Unit>,
    observer: Observer<'a>,
}

impl Handshake<'_> {
    /// A server has read the client's `first` keys already.
    fn run(
        mut self,
        run: &mut Run,
        local: &PortAddress,
        mtu: Mtu,
        first: Option<Keys>,
    ) -> Result<()> {
        let plan = self.test.plan;
        let remote_access = match plan.connection.op {
            Some(Operation::Send) => Access::empty(),
            Some(Operation::Read) => Access::REMOTE_READ,
            None if !plan.is_active(self.socket.side) => Access::REMOTE_WRITE | Access::REMOTE_READ,
            _ => Access::REMOTE_WRITE,
        };
        // A server one way always posts receives: without, perftest would retry a send for ever.
        let mut of_queues = plan.clone();
        if !plan.is_active(self.socket.side) {
            of_queues.connection.op = Some(Operation::Send);
            of_queues.connection.events |= plan.connection.op != Some(Operation::Send);
        }
        let layout = of_queues.layout(true).with_perftest();
        let test = Test { plan: &of_queues, ..*self.test };
        let setup = run.settle(&test, local, mtu, layout, remote_access)?;
        let pending = Connection::open(&setup, self.socket.side)?;
        let sends_gid = first.map_or(local.needs_grh, |first| first.gid.is_some());
        let own = own_keys(&setup, &pending.address, layout, sends_gid);
        let theirs = self.trade_keys(&own, first)?;
        (self.observer)(Progress::PerftestKeys { setup: &setup, own: &own, peer: &theirs });

        let peer = address_of(&theirs);
        // The peer's GID may be one that ours cannot reach.
        path::toward_stock_peer(std::slice::from_ref(local), Some(peer.gid), self.socket.route())?;
        let target = |keys: &Keys| RemoteMemory { address: keys.address, rkey: keys.rkey };
        let targets = |_| theirs.iter().map(target).collect();
        let (stream, result) = run.open_stream(pending.connect(&peer)?, layout, targets)?;
        let Self { socket, unit, observer, .. } = self;
        Steps { plan, local, socket, own: &own, theirs: &theirs, stream, unit, observer }
            .run(result)
    }

    fn trade_keys(&mut self, own: &[Keys], mut first: Option<Keys>) -> Result<Vec<Keys>> {
        let socket = &mut self.socket;
        let mut theirs: Vec<Keys> = Vec::new();
        for keys in own {
            socket.write_if(Side::Client, &keys.to_bytes())?;
            let peer = first.take().map_or_else(|| socket.read_keys(), Ok)?;
            // A peer with fewer queue pairs has begun its second round.
            if theirs.iter().any(|known| known.qp == peer.qp) {
                return Err(socket.out_of_step());
            }
            socket.write_if(Side::Server, &keys.to_bytes())?;
            theirs.push(peer);
        }
        Ok(theirs)
    }
}

fn own_keys(setup: &Setup, address: &QpAddress, layout: Layout, sends_gid: bool) -> Vec<Keys> {
    let keys = |(qp_index, &qp)| {
        let memory = address.memory.offset(layout.landing_area(qp_index));
        Keys {
            lid: address.lid,
            read_depth: setup.outstanding_reads.responder.into(),
            qp,
            rkey: memory.rkey,
            address: memory.address,
            gid: sends_gid.then_some(address.gid),
        }
    };
    address.qps.iter().enumerate().map(keys).collect()
}

fn address_of(keys: &[Keys]) -> QpAddress {
    let first = keys.first().copied().unwrap_or_default();
    QpAddress {
        lid: first.lid,
        gid: first.gid.unwrap_or_default(),
        qps: keys.iter().map(|keys| keys.qp).collect(),
        read_depth: first.read_depth.try_into().unwrap_or(u8::MAX),
        ..QpAddress::default()
    }
}
