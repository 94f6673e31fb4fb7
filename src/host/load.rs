//! Each port's rates, from one reading of its counters to the next.

use std::path::PathBuf;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Machine;
use super::reader::Reader;
use super::sysfs::{self, code, number};
use crate::model::{
    Cause, Counter, Device, Failure, FlowSignal, Measure, Port, PortLoad, PortState, Reachability,
    Speed,
};
use crate::sys::ethtool;
use crate::wire::mad::performance;

/// What to read of one port.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Probe {
    pub device: String,
    port: u8,
    netdev: Option<String>,
    is_ethernet: bool,
    /// A software device counts no bytes, and its traffic passes through its interface.
    is_software: bool,
    /// `None` until a first reading has shown which counters there are.
    sources: Option<Vec<Source>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Source {
    measure: Measure,
    name: String,
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Place {
    /// InfiniBand's fixed counters, which may stop at their largest value.
    Fixed,
    Wide,
    Hardware,
    Interface,
    Ethtool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sample {
    state: Option<PortState>,
    rate_gbps: Option<f64>,
    /// Those that a probe without any has found.
    found: Option<Vec<Source>>,
    /// One for each source.
    values: Vec<Option<u64>>,
}

impl Probe {
    fn port_folder(&self) -> String {
        format!("class/infiniband/{}/ports/{}", self.device, self.port)
    }

    fn folder(&self, place: Place) -> Option<String> {
        let of_port = |folder| Some(format!("{}/{folder}", self.port_folder()));
        match place {
            Place::Fixed => of_port("counters"),
            Place::Wide => of_port("counters_ext"),
            Place::Hardware => of_port("hw_counters"),
            Place::Interface => Some(format!("class/net/{}/statistics", self.netdev.as_ref()?)),
            Place::Ethtool => None,
        }
    }
}

impl Machine {
    /// This may hang, so only a child calls it. `None` if the port is gone.
    pub(super) fn sample(&self, probe: &Probe) -> Option<Sample> {
        let port = self.root.dir(&probe.port_folder()).ok()?;
        let is_of_ethtool = |source: &Source| source.place == Place::Ethtool;
        let needs_ethtool = probe.sources.as_ref().is_none_or(|all| all.iter().any(is_of_ethtool));
        let interface =
            probe.netdev.as_ref().filter(|_| self.live && probe.is_ethernet && needs_ethtool);
        let statistics = interface.and_then(|name| ethtool::statistics(name)).unwrap_or_default();

        let found = probe.sources.is_none().then(|| self.find_sources(probe, &statistics));
        let read = |Source { name, place, .. }: &Source| match probe.folder(*place) {
            Some(folder) => {
                let value = self.root.get(&format!("{folder}/{name}"), number::<u64>)?;
                (*place != Place::Fixed || value != performance::ceiling(name)).then_some(value)
            }
            None => statistics.iter().find(|(known, _)| known == name).map(|(_, value)| *value),
        };
        let values = probe.sources.iter().chain(&found).flatten().map(read).collect();
        let rate = port.get("rate", sysfs::rate).filter(|_| !probe.is_software);
        let data_share =
            |speed: Option<_>| speed.filter(|_| !probe.is_ethernet).map_or(1.0, Speed::data_share);
        Some(Sample {
            state: port.get("state", |text| code(text).map(PortState)),
            rate_gbps: rate.map(|(gbps, _, speed)| gbps * data_share(speed)),
            found,
            values,
        })
    }

    fn find_sources(&self, probe: &Probe, statistics: &[(String, u64)]) -> Vec<Source> {
        let mut offered: Vec<(String, Place)> = Vec::new();
        for place in [Place::Wide, Place::Fixed, Place::Hardware] {
            let names = probe.folder(place).map(|folder| self.root.list(&folder));
            offered.extend(names.into_iter().flatten().map(|name| (name, place)));
        }
        if probe.is_software && probe.netdev.is_some() {
            offered.extend(["rx_bytes", "tx_bytes"].map(|name| (name.into(), Place::Interface)));
        }
        // An interface's own bytes and errors are not those of RDMA.
        let pauses =
            statistics.iter().filter(|(name, _)| FlowSignal::of(name) == Some(FlowSignal::Pause));
        offered.extend(pauses.map(|(name, _)| (name.clone(), Place::Ethtool)));

        let names: Vec<_> = offered.iter().map(|(name, _)| name.as_str()).collect();
        let mut sources: Vec<Source> = Vec::new();
        for measure in Measure::ALL {
            let chosen = measure.choose(&names, probe.is_ethernet);
            for (name, place) in offered.iter().filter(|(name, _)| chosen.contains(&name.as_str()))
            {
                if sources.iter().all(|source| source.name != *name) {
                    sources.push(Source { measure, name: name.clone(), place: *place });
                }
            }
        }
        sources
    }
}

struct Watched {
    probe: Probe,
    /// The line rate of a bond over that of its one port.
    bond_factor: f64,
    last: Option<(Instant, Sample)>,
}

pub struct LoadMeter {
    reader: Reader,
    /// A tree to read in place of this host's sysfs.
    tree: Option<PathBuf>,
    ports: Vec<Watched>,
}

impl LoadMeter {
    pub fn new(ports: &[(&Device, &Port)], tree: Option<PathBuf>) -> Self {
        let watched = |&(device, port): &(&Device, &Port)| Watched {
            probe: Probe {
                device: device.name.clone(),
                port: port.port,
                netdev: port.netdev_name().map(str::to_owned),
                is_ethernet: port.is_ethernet(),
                is_software: device.is_software(),
                sources: None,
            },
            bond_factor: port
                .usable_gbps()
                .zip(port.link_rate_gbps())
                .map_or(1.0, |(all, one)| all / one),
            last: None,
        };
        Self { reader: Reader::default(), tree, ports: ports.iter().map(watched).collect() }
    }

    /// The rates since the last call. It stops early once `give_up` holds.
    pub fn read(&mut self, give_up: impl Fn() -> bool) -> Result<Vec<PortLoad>, Failure> {
        let mut loads = Vec::new();
        for port in self.ports.iter_mut().take_while(|_| !give_up()) {
            loads.push(match self.reader.sample(self.tree.clone(), &port.probe) {
                Ok(Some(sample)) => port.take(sample),
                Ok(None) => port.lose(Reachability::GONE),
                Err(failure) if matches!(failure.cause, Cause::Hang | Cause::Crash) => {
                    port.lose(Reachability::HUNG)
                }
                Err(failure) => return Err(failure),
            });
        }
        Ok(loads)
    }
}

impl Watched {
    /// A port that comes back may have other counters, which start again.
    fn lose(&mut self, reading: Reachability) -> PortLoad {
        (self.probe.sources, self.last) = (None, None);
        PortLoad { reading, ..PortLoad::unknown(&self.probe.device, self.probe.port) }
    }

    fn take(&mut self, mut sample: Sample) -> PortLoad {
        let now = Instant::now();
        let mut sources = sample.found.take().or(self.probe.sources.take()).unwrap_or_default();
        let rate = |measure| {
            let (then, earlier) = self.last.as_ref()?;
            let pairs = sources.iter().zip(sample.values.iter().zip(&earlier.values));
            let rises = pairs.filter(|(source, _)| source.measure == measure).filter_map(
                |(source, (now, before))| {
                    let bytes_each = if Counter::counts_words(&source.name) { 4.0 } else { 1.0 };
                    Some((*now)?.checked_sub((*before)?)? as f64 * bytes_each)
                },
            );
            Some(rises.reduce(|a, b| a + b)? / (now - *then).as_secs_f64())
        };
        let gbps = |measure| rate(measure).map(|bytes| bytes * 8.0 / 1e9);
        let is_up = sample.state != Some(PortState::DOWN);
        let load = PortLoad {
            state: sample.state,
            line_rate_gbps: sample.rate_gbps.filter(|_| is_up).map(|gbps| gbps * self.bond_factor),
            rx_gbps: gbps(Measure::Received),
            tx_gbps: gbps(Measure::Sent),
            retransmissions_per_s: rate(Measure::Retransmissions),
            pauses_per_s: rate(Measure::Pauses),
            congestion_notices_per_s: rate(Measure::CongestionNotices),
            errors_per_s: rate(Measure::Errors),
            ..PortLoad::unknown(&self.probe.device, self.probe.port)
        };

        // Some firmware logs each read that it refuses, so a counter that fails is left alone
        // until the port's state changes.
        let mut values = sample.values.iter();
        sources.retain(|_| values.next().is_some_and(Option::is_some));
        sample.values.retain(Option::is_some);
        if self.last.as_ref().is_some_and(|(_, earlier)| earlier.state != sample.state) {
            self.last = None;
        } else {
            (self.probe.sources, self.last) = (Some(sources), Some((now, sample)));
        }
        load
    }
}
