//! The test of one pair of ports: round trips, and then the bandwidth of each way in turn. Each
//! stage has a TCP connection of its own, on which it runs as `pingpong` or `bw` does.

use std::net::SocketAddr;

use crate::cluster::message::{Call, PAIR_SERVICE};
use crate::connect::rendezvous::{ControlChannel, TestPlan};
use crate::connect::{ConnectionOptions, Side};
use crate::control::{Channel, Greeting, Limits, ServerAddress};
use crate::model::cluster::PairFigures;
use crate::model::traffic::{BandwidthRun, PingpongResult, PortAddress};
use crate::model::{Failure, Result, Stage};
use crate::sys::cancel::Cancel;
use crate::traffic::{bandwidth, cannot_start, pingpong};

pub const STAGES: usize = 3;

const ROUND_TRIPS: u64 = 50;
const ROUND_TRIP_BYTES: u32 = 64;

pub struct Pairing {
    pub plan: bandwidth::Plan,
    /// The addresses of this end's port.
    pub ports: Vec<PortAddress>,
    pub name: String,
    pub partner: String,
    pub ticket: u64,
}

pub fn failed(failure: Failure) -> PairFigures {
    PairFigures { error: Some(Box::new(failure)), ..PairFigures::default() }
}

impl Pairing {
    pub fn call(&self, address: SocketAddr) -> PairFigures {
        match (0..STAGES).map(|stage| self.dial(address, stage)).collect::<Result<Vec<_>, _>>() {
            Ok(channels) => self.run(channels.into_iter(), Side::Client),
            Err(failure) => failed(self.reported(failure, Side::Client)),
        }
    }

    /// The caller reports for both.
    pub fn answer(&self, channels: impl Iterator<Item = Channel>) {
        self.run(channels, Side::Server);
    }

    fn dial(&self, address: SocketAddr, stage: usize) -> Result<Channel> {
        self.plan.check()?;
        let hint = "the ranks call each other over TCP; behind a firewall, open one port on every \
                    host and give it as --peer-port";
        let dialled =
            ServerAddress::at(address).dial(self.plan.connection.timeout(), &Cancel::default());
        let socket = dialled.map_err(|failure| Failure { hint: hint.into(), ..failure })?;
        let mut channel = Channel::new(socket, Limits::PAIR);
        let call = Call { ticket: self.ticket, stage };
        Greeting::send(&mut channel, PAIR_SERVICE.name, &call).map_err(|error| {
            Failure::new(Stage::Rendezvous, error.cause(), format!("{address} {error}"), hint)
        })?;
        Ok(channel)
    }

    /// `side` is this end's in the first two stages. In the last, the two change places.
    fn run(&self, channels: impl Iterator<Item = Channel>, side: Side) -> PairFigures {
        let mut figures = PairFigures::default();
        // A device's removal cancels this pair, and no other.
        let cancel = match Cancel::new() {
            Ok(cancel) => cancel,
            Err(error) => return failed(self.reported(cannot_start(error), side)),
        };
        for (stage, channel) in channels.enumerate() {
            let side = if stage == STAGES - 1 { side.other() } else { side };
            let mut control = ControlChannel::over(channel, side.other(), &cancel);
            control.peer_name.clone_from(&self.partner);
            let (plan, ports, cancel) = (&self.plan, &self.ports[..], &cancel);
            let failure = if let Some(way) = stage.checked_sub(1) {
                let test = bandwidth::Test { plan, ports, gpu: None, cancel };
                add_bandwidth(&mut figures, way, test.over(control))
            } else {
                let test = pingpong::Test { plan: &self.round_trips(), ports, cancel };
                add_round_trips(&mut figures, test.over(control))
            };
            if let Some(failure) = failure {
                figures.error = Some(Box::new(self.reported(failure, side)));
                break;
            }
        }
        figures
    }

    fn round_trips(&self) -> pingpong::Plan {
        let connection =
            ConnectionOptions { op: None, qp_count: None, ..self.plan.connection.clone() };
        let (size, count) = (Some(ROUND_TRIP_BYTES), Some(ROUND_TRIPS));
        pingpong::Plan { connection, size, sweep: false, count }
    }

    /// The choice of a path speaks of a client and a server, so there the reader is told which.
    fn reported(&self, failure: Failure, side: Side) -> Failure {
        let name = match failure.stage {
            Stage::Path => &format!("{}, as the {} of {},", self.name, side.name(), self.partner),
            _ => &self.name,
        };
        Failure { message: format!("{name} reports: {failure}"), ..failure }
    }
}

fn add_retransmissions(figures: &mut PairFigures, counts: impl IntoIterator<Item = Option<u64>>) {
    let known = counts.into_iter().flatten().chain(figures.retransmissions);
    figures.retransmissions = known.reduce(u64::saturating_add);
}

fn add_round_trips(figures: &mut PairFigures, result: PingpongResult) -> Option<Failure> {
    add_retransmissions(figures, [result.retransmissions, result.peer_retransmissions]);
    if let Some(tally) = result.sizes.first() {
        figures.rtt_us = tally.rtt_us.as_ref().map(|times| times.p50);
        figures.packets = result.packets();
        figures.corrupt = tally.corrupt;
        add_retransmissions(figures, [Some(tally.lost).filter(|&lost| lost > 0)]);
    }
    result.error
}

fn add_bandwidth(figures: &mut PairFigures, way: usize, run: BandwidthRun) -> Option<Failure> {
    add_retransmissions(figures, [run.retransmissions()]);
    let corrupt = run.data_check().map_or(0, |check| check.corrupt);
    figures.corrupt = figures.corrupt.saturating_add(corrupt);
    let verified = figures.verified_bytes.get_or_insert(0);
    *verified = verified.saturating_add(run.verified_bytes());
    if let Some(measurement) = run.sizes.last().filter(|_| run.error.is_none()) {
        figures.packets = figures.packets.saturating_add(run.packets());
        figures.gbps_each_way[way] = Some(measurement.gbps());
    }
    run.error
}
