//! A test of all ports: a connection and a thread for each rail. They run one at a time, and then
//! together, which shows what they share.

use std::sync::atomic::{AtomicU8, Ordering};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use super::peer::Peer;
use super::plan::Rail;
use super::{Plan, Request, Test, native};
use crate::connect::rendezvous::{Caller, ControlChannel, Hello, Reception, TestPlan};
use crate::connect::{Side, path, ports};
use crate::model::{BandwidthResult, BandwidthRun, Cause, Failure, PortAddress, Protocol, Stage};
use crate::sys::cancel::Cancel;
use crate::traffic::{CHECK_INTERVAL, Mode, Observer, Progress, loopback};

const CONNECTED: u8 = 1;
const RAN_ALONE: u8 = 2;

/// How often a rail looks whether its turn has come.
const TURN_INTERVAL: Duration = Duration::from_millis(5);

/// One rail's view of how far each has come. A rail that has ended holds no other up.
pub struct Turn<'a> {
    position: usize,
    stages: &'a [AtomicU8],
}

impl Turn<'_> {
    pub fn wait_to_run_alone(&self, peer: &mut Peer) -> Result<(), Failure> {
        self.wait(
            CONNECTED,
            peer,
            |other| if other < self.position { RAN_ALONE } else { CONNECTED },
        )
    }

    pub fn wait_to_run_together(&self, peer: &mut Peer) -> Result<(), Failure> {
        self.wait(RAN_ALONE, peer, |_| RAN_ALONE)
    }

    /// Each other rail has deadlines of its own, so this wait ends.
    fn wait(&self, own: u8, peer: &mut Peer, needed: impl Fn(usize) -> u8) -> Result<(), Failure> {
        self.stages[self.position].store(own, Ordering::SeqCst);
        let is_far_enough =
            |(other, stage): (usize, &AtomicU8)| stage.load(Ordering::SeqCst) >= needed(other);
        while !self.stages.iter().enumerate().all(is_far_enough) {
            peer.attend()?;
            thread::sleep(TURN_INTERVAL);
        }
        Ok(())
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.stages[self.position].store(RAN_ALONE, Ordering::SeqCst);
    }
}

type Thread<'scope> = Result<ScopedJoinHandle<'scope, BandwidthRun>, Failure>;

fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    run: impl FnOnce() -> BandwidthRun + Send + 'scope,
) -> Thread<'scope> {
    thread::Builder::new().spawn_scoped(scope, run).map_err(loopback::cannot_start)
}

fn failed(error: Failure) -> BandwidthRun {
    BandwidthRun { error: Some(error), ..BandwidthRun::default() }
}

fn join(thread: Thread) -> BandwidthRun {
    thread.map_or_else(failed, |handle| handle.join().unwrap_or_default())
}

pub fn client(
    request: &Request,
    cancel: &Cancel,
    observer: Observer,
) -> Result<BandwidthResult, Failure> {
    let (addresses, untested) = ports::find_rails(&request.constraints)?;
    request.require_gpu()?;
    let rails = ports::by_port(&addresses);
    let count = rails.len();
    let plan_at = |position| Plan { rail: Some(Rail { position, count }), ..request.plan.clone() };
    plan_at(0).completed_for(&addresses).check()?;

    let mut controls = Vec::new();
    if let Mode::Client { host } = &request.mode {
        let server = request.resolve(host, cancel)?;
        for _ in &rails {
            let stream = server.dial(request.plan.connection.timeout(), cancel)?;
            controls.push(ControlChannel::new(stream, Side::Server, cancel));
        }
    }
    let mut controls = controls.into_iter();

    let stages: Vec<_> = rails.iter().map(|_| AtomicU8::new(0)).collect();
    let runs = thread::scope(|scope| {
        let start = |(position, ports): (usize, &Vec<PortAddress>)| {
            let (plan, ports, control) = (plan_at(position), ports.clone(), controls.next());
            let turn = Turn { position, stages: &stages };
            let whole_host = request.test(&addresses, cancel);
            spawn(scope, move || {
                let test = Test { plan: &plan, ports: &ports, ..whole_host };
                let client = |control| native::client(&test, control, Some(turn), &mut |_| ());
                let serve = |control| native::serve_own_client(&whole_host, control);
                let mut run = match control {
                    Some(control) => client(control),
                    None => loopback::run(cancel, client, serve).unwrap_or_else(failed),
                };
                run.name_local_port(&ports[0]);
                run
            })
        };
        let threads: Vec<_> = rails.iter().enumerate().map(start).collect();
        while threads.iter().flatten().any(|handle| !handle.is_finished()) {
            let done = stages.iter().filter(|stage| stage.load(Ordering::SeqCst) == RAN_ALONE);
            observer(Progress::Advanced { done: done.count() as u64, total: count as u64 + 1 });
            thread::sleep(CHECK_INTERVAL);
        }
        threads.into_iter().map(join).collect()
    });
    Ok(BandwidthResult { runs, all_ports: true, untested, notes: Vec::new() })
}

/// Serves the rail that has called, and the client's others as they do.
pub fn server(
    test: &Test,
    control: ControlChannel,
    hello: Hello<Plan>,
    reception: &mut Reception,
) -> BandwidthResult {
    let count_of = |hello: &Hello<Plan>| hello.plan.rail.map_or(0, |rail| rail.count);
    let (client, count) = (control.route().peer, count_of(&hello));
    reception.wait_at_most(Some(test.plan.connection.timeout()));
    let runs = thread::scope(|scope| {
        let start = |control, hello: Hello<Plan>| {
            let position = hello.plan.rail.map(|rail| rail.position);
            (position, spawn(scope, move || native::server(test, control, hello, &mut |_| ())))
        };
        let mut threads = vec![start(control, hello)];
        while threads.len() < count {
            match reception.next_caller::<Plan>() {
                Ok(Caller::Ibv(control, hello))
                    if control.route().peer == client && count_of(&hello) == count =>
                {
                    threads.push(start(control, hello));
                }
                // Another client finds the connection closed, as it would with a busy server.
                Ok(_) => {}
                Err(failure) => {
                    threads.push((Some(count), Err(failure)));
                    break;
                }
            }
        }
        threads.sort_by_key(|(position, _)| *position);
        threads.into_iter().map(|(_, thread)| join(thread)).collect()
    });
    BandwidthResult { runs, all_ports: true, ..BandwidthResult::default() }
}

/// The addresses of the server's port that goes with a client's rail: the only one in its IP
/// subnet, or else the one of its name, or else the one at its position.
pub fn partner(
    rail_addresses: &[PortAddress],
    own: &[PortAddress],
    rail: Rail,
) -> Result<Vec<PortAddress>, Failure> {
    let own = ports::by_port(&ports::rails_among(own));
    let name = rail_addresses.first().map(PortAddress::port_name).unwrap_or_default();
    let shares_subnet = |port: &&Vec<PortAddress>| {
        let is_routable = |address: &&PortAddress| {
            matches!(address.protocol, Protocol::ROCE | Protocol::IWARP)
                && !address.gid.is_ipv6_link_local()
        };
        let mut theirs = rail_addresses.iter().filter(is_routable).flat_map(|address| address.ip);
        theirs.any(|ip| port.iter().any(|address| path::in_subnet(address, ip)))
    };
    let neighbours: Vec<_> = own.iter().filter(shares_subnet).collect();
    let only_neighbour = neighbours.first().copied().filter(|_| neighbours.len() == 1);
    let namesake = || own.iter().find(|port| port[0].port_name() == name);
    let at_position = || own.get(rail.position).filter(|_| own.len() == rail.count);
    only_neighbour.or_else(namesake).or_else(at_position).cloned().ok_or_else(|| {
        let message = format!("no active port goes with the client's {name}");
        let hint = "ibv devices on the server shows its ports; -d on each end tests any one pair";
        Failure::new(Stage::Path, Cause::NoDevice, message, hint)
    })
}

#[cfg(test)]
mod tests {
    use super::{Rail, partner};
    use crate::connect::ports::{self, Constraints};
    use crate::model::{PortAddress, SOFT, Selector};

    fn port(device: &str, ip: &str) -> PortAddress {
        let selector = Selector { device: Some(SOFT.into()), port: None };
        let any =
            ports::find(&Constraints { selector, ..Constraints::default() }).unwrap().remove(0);
        let ip: std::net::IpAddr = ip.parse().unwrap();
        PortAddress {
            device: device.into(),
            ip: Some(ip),
            gid: ip.into(),
            prefix_len: Some(24),
            ..any
        }
    }

    #[test]
    fn a_partner_is_found_by_subnet_then_by_name_then_by_position() {
        let own = [port("a", "10.0.1.2"), port("b", "10.0.2.2")];
        let found = |device, ip, position, count| {
            let partner = partner(&[port(device, ip)], &own, Rail { position, count });
            partner.map(|addresses| addresses[0].device.clone()).ok()
        };
        assert_eq!(found("a", "10.0.2.1", 0, 2).unwrap(), "b");
        assert_eq!(found("b", "10.9.0.1", 0, 2).unwrap(), "b");
        assert_eq!(found("x", "10.9.0.1", 1, 2).unwrap(), "b");
        // With one of the server's rails down, a position would pair two rails with one port.
        assert_eq!(found("x", "10.9.0.1", 1, 3), None);
    }
}
