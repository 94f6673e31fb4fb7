//! What the host itself saw of a test: the counters that moved, and a port that went down.

use crate::host::{Machine, Scope};
use crate::model::*;

pub struct Witness {
    machine: Option<Machine>,
    end: End,
    before: Vec<Counter>,
}

impl Witness {
    pub fn of(end: &End) -> Self {
        let mut witness =
            Self { machine: Machine::live().ok(), end: end.clone(), before: Vec::new() };
        witness.before = witness.counters();
        witness
    }

    fn counters(&self) -> Vec<Counter> {
        self.machine
            .iter()
            .flat_map(|machine| machine.counters(&self.end.device, self.end.port))
            .collect()
    }

    pub fn moved_counters(&self) -> Vec<CounterChange> {
        let moved = |counter: Counter| {
            let change = counter.since(&self.before).filter(|&change| change > 0)?;
            Some(CounterChange { name: counter.name, change })
        };
        self.counters().into_iter().filter_map(moved).collect()
    }

    /// A port that has gone down explains any failure better than its symptom does.
    pub fn add_cause(&self, failure: Failure) -> Failure {
        let device = self
            .machine
            .as_ref()
            .map(|m| m.complete(Device::named(&self.end.device), Scope::LISTING));
        let port = device.as_ref().and_then(|device| device.port(self.end.port));
        let Some(port) = port.filter(|port| !port.is_active()) else { return failure };
        let (problem, hint) = port.why_inactive();
        Failure {
            message: format!("{}; port {} {problem}", failure.message, self.end.port_name()),
            hint,
            ..failure
        }
    }
}
