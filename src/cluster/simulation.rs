//! An invented cluster that answers the real schedule, for the demo, the tests and the benchmark.

use std::collections::HashMap;

use super::schedule::{Round, Schedule};
use super::{Rounds, rails};
use crate::model::cluster::{
    ClusterHost, ClusterPort, ClusterRun, HostFinding, HostState, PairFigures, PortId,
};
use crate::model::{Cause, Failure, Protocol, Result, Stage, Status};

const LINE_RATE_GBPS: f64 = 400.0;
const SOUND_GBPS: f64 = 392.0;
const PACKETS: u64 = 12_000_000;
const VERIFIED_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(test), allow(dead_code, reason = "the demo has only some of them"))]
pub enum Fault {
    /// The most that gets through.
    Slow(f64),
    /// The share of packets that are sent again.
    Lossy(f64),
    Dead,
    /// It changes the data.
    Corrupt,
}

pub struct Simulation {
    pub run: ClusterRun,
    /// The standard deviation of a figure, as a share of it.
    pub noise: f64,
    /// The share of pairs that count a few retransmissions for no reason.
    pub strays: f64,
    /// How many each pair sends.
    pub packets: u64,
    pub bad_ports: HashMap<PortId, Fault>,
    /// The fault of the way between two hosts, given the other pairs of the round.
    pub path_fault: fn([usize; 2], &[[PortId; 2]]) -> Option<Fault>,
    /// The chance that a pair's queue pairs take the route which has that fault.
    pub path_fault_share: f64,
    random: fastrand::Rng,
}

impl Simulation {
    pub fn sound(host_count: usize, rail_count: usize, seed: u64) -> Self {
        let port = |rail| ClusterPort {
            device: format!("mlx5_{rail}"),
            port: 1,
            protocol: Some(Protocol::Infiniband),
            model: Some("15b3:1021 MT_0000000838".into()),
            rate_gbps: Some(LINE_RATE_GBPS),
            ..ClusterPort::default()
        };
        let digits = host_count.to_string().len().max(3);
        let host = |rank| ClusterHost {
            state: HostState::Present,
            ports: (0..rail_count).map(port).collect(),
            ..ClusterHost::absent(rank, Some(format!("gpu-{:0digits$}", rank + 1)))
        };
        let hosts = (0..host_count).map(host).collect();
        Self {
            run: ClusterRun { hosts, message_size: 64 << 10, ..ClusterRun::default() },
            noise: 0.003,
            strays: 0.0,
            packets: PACKETS,
            bad_ports: HashMap::new(),
            path_fault: |_, _| None,
            path_fault_share: 1.0,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    /// A slow port and, where there is room, a lossy one, a dead one and a host that never came.
    pub fn demo(host_count: usize) -> Self {
        let mut demo = Self::sound(host_count, 8, 4791);
        let slow = PortId { host: (host_count * 617 / 1000).max(1) - 1, port: 5 };
        demo.bad_ports.insert(slow, Fault::Slow(190.0));
        demo.run.hosts[slow.host].findings.push(HostFinding {
            rule: "port.pcie".into(),
            status: Status::Warning,
            devices: vec!["mlx5_5".into()],
            message: "PCIe runs at 32 GT/s x8 at 0000:9a:00.0, and both ends can do x16".into(),
            fix: Some("reseat the card, and check its riser".into()),
        });
        if host_count >= 8 {
            demo.bad_ports.insert(PortId { host: host_count / 5, port: 2 }, Fault::Lossy(0.004));
            let rank = host_count * 7 / 8;
            demo.run.hosts[rank] = ClusterHost::absent(rank, demo.run.hosts[rank].node.clone());
        }
        if host_count > 100 {
            demo.bad_ports.insert(PortId { host: host_count / 3, port: 7 }, Fault::Dead);
        }
        demo
    }

    pub fn play(mut self, rounds: Rounds) -> Result<ClusterRun> {
        rails::assign(&mut self.run.hosts);
        let schedule = Schedule::new(&self.run, rounds)?;
        while let Some(round) = schedule.next(&self.run) {
            let figures: Vec<_> =
                round.pairs.iter().map(|&ends| self.measure(ends, &round)).collect();
            round.record(figures.into_iter().map(Some), &mut self.run);
        }
        Ok(self.run)
    }

    fn measure(&mut self, ends: [PortId; 2], round: &Round) -> PairFigures {
        let rates = ends.iter().filter_map(|&end| self.run.port(end).rate_gbps);
        let mut gbps = rates.fold(f64::MAX, f64::min) * SOUND_GBPS / LINE_RATE_GBPS;
        let mut loss = 0.0;
        let on_the_way = (self.path_fault)(ends.map(|end| end.host), &round.pairs)
            .filter(|_| self.random.f64() < self.path_fault_share);
        let mut corrupt = 0;
        for fault in ends.iter().filter_map(|end| self.bad_ports.get(end)).chain(&on_the_way) {
            match *fault {
                Fault::Slow(most) => gbps = gbps.min(most),
                Fault::Lossy(share) => loss += share,
                Fault::Dead => return unreachable(),
                Fault::Corrupt => corrupt += 1,
            }
        }
        let gbps = gbps / (1.0 + 250.0 * loss);
        let is_stray = self.strays > 0.0 && self.random.f64() < self.strays;
        let strays = if is_stray { self.random.u64(1..24) } else { 0 };
        PairFigures {
            gbps_each_way: [(); 2].map(|()| Some(self.noisy(gbps))),
            rtt_us: Some(self.noisy(4.2)),
            packets: self.packets,
            retransmissions: Some((self.packets as f64 * loss) as u64 + strays),
            verified_bytes: Some(VERIFIED_BYTES),
            corrupt,
            error: None,
        }
    }

    /// The sum of twelve uniform numbers is close to a normal one.
    fn noisy(&mut self, figure: f64) -> f64 {
        let normal = (0..12).map(|_| self.random.f64()).sum::<f64>() - 6.0;
        (figure * (1.0 + self.noise * normal) * 100.0).round() / 100.0
    }
}

fn unreachable() -> PairFigures {
    let message = "a send failed with status transport retry counter exceeded (12)";
    let hint = "check that the port is in its partners' partition, and ask ibv trace for its path";
    let failure = Failure::new(Stage::Completion, Cause::RetriesExceeded, message, hint);
    PairFigures { error: Some(Box::new(failure)), ..PairFigures::default() }
}
