//! A rank's pairs in one round, a thread each, and the calls of its partners.

use std::net::SocketAddr;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::pair::{self, Pairing, STAGES};
use crate::cluster::message::{Call, Orders, PAIR_SERVICE, Task};
use crate::control::{Arrival, Channel, Listener};
use crate::model::cluster::{MAX_CLUSTER_PORTS, PairFigures};
use crate::model::traffic::PortAddress;
use crate::traffic::cannot_start;

/// Every port's partner may call at once. Beyond that, the oldest call is dropped.
pub const MAX_CALLS: usize = 2 * STAGES * MAX_CLUSTER_PORTS;

pub struct Round {
    /// One for each task.
    pairs: Vec<State>,
    last_call_at: Instant,
}

enum State {
    Awaiting { pairing: Box<Pairing>, channels: [Option<Channel>; STAGES] },
    Running(JoinHandle<Option<PairFigures>>),
    Ended(Option<PairFigures>),
}

impl State {
    fn run(test: impl FnOnce() -> Option<PairFigures> + Send + 'static) -> Self {
        match thread::Builder::new().name("pair".into()).spawn(test) {
            Ok(thread) => Self::Running(thread),
            Err(error) => Self::Ended(Some(pair::failed(cannot_start(error)))),
        }
    }
}

impl Round {
    pub fn start(orders: Orders, addresses: &[Vec<PortAddress>], coordinator: SocketAddr) -> Self {
        let Orders { plan, name, tasks } = orders;
        let silence_timeout = plan.connection.timeout().min(Duration::from_secs(3600));
        let start = |Task { port, partner, address, ticket }| {
            let ports = addresses.get(port).cloned().unwrap_or_default();
            let pairing =
                Pairing { plan: plan.clone(), ports, name: name.clone(), partner, ticket };
            match address {
                None => {
                    State::Awaiting { pairing: Box::new(pairing), channels: Default::default() }
                }
                Some(address) => {
                    let address = as_seen_from_here(address, coordinator);
                    State::run(move || Some(pairing.call(address)))
                }
            }
        };
        let pairs = tasks.into_iter().take(addresses.len()).map(start).collect();
        Self { pairs, last_call_at: Instant::now() + silence_timeout }
    }

    /// Takes calls, and gives each task's figures once all have ended. It does not wait.
    pub fn advance(&mut self, listener: &mut Listener) -> Option<Vec<Option<PairFigures>>> {
        for arrival in listener.arrivals(PAIR_SERVICE) {
            if let Arrival::Ibv { channel, greeting, .. } = arrival
                && let Ok(call) = greeting.body(PAIR_SERVICE.name)
            {
                self.answer(&call, channel);
            }
        }

        let is_too_late = Instant::now() > self.last_call_at;
        for state in &mut self.pairs {
            *state = match std::mem::replace(state, State::Ended(None)) {
                State::Awaiting { pairing, channels } if channels.iter().all(Option::is_some) => {
                    State::run(move || {
                        pairing.answer(channels.into_iter().flatten());
                        None
                    })
                }
                // The caller reports why it could not get through.
                State::Awaiting { .. } if is_too_late => State::Ended(None),
                State::Running(thread) if thread.is_finished() => {
                    State::Ended(thread.join().unwrap_or_default())
                }
                unchanged => unchanged,
            };
        }
        let figures = |state: &State| match state {
            State::Ended(figures) => Some(figures.clone()),
            _ => None,
        };
        self.pairs.iter().map(figures).collect()
    }

    /// Gives a call to the pair whose ticket it has. Any other call is dropped.
    fn answer(&mut self, call: &Call, channel: Channel) {
        for state in &mut self.pairs {
            if let State::Awaiting { pairing, channels } = state
                && pairing.ticket == call.ticket
                && let Some(of_stage) = channels.get_mut(call.stage)
            {
                *of_stage = Some(channel);
                return;
            }
        }
    }
}

/// The coordinator knows the ranks on its own host by a loopback address.
fn as_seen_from_here(partner: SocketAddr, coordinator: SocketAddr) -> SocketAddr {
    let mut address = if partner.ip().is_loopback() { coordinator } else { partner };
    address.set_port(partner.port());
    address
}
