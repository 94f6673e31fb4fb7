//! The rules about one host. Each is one function, listed in `rules.rs`.

mod bonds;
mod counters;
mod expected;
mod gpu;
mod libraries;
mod nccl;
mod partitions;
mod pcie;
mod ports;
mod roce;
mod rules;
mod stack;
mod ucx;

use std::cmp::Reverse;
use std::time::Duration;

use super::outcome::{Outcome, Outcomes};
use crate::model::{Counter, Device, Expectations, Finding, Host, Port, Subject, names_port};
pub use rules::RULES;

pub struct Facts<'a> {
    pub host: &'a Host,
    pub expected: &'a Expectations,
    /// The counters as they were this long before the host's.
    pub earlier: Option<(&'a [Counter], Duration)>,
}

impl Facts<'_> {
    /// `judge` gives `None` for a port that its rule does not apply to.
    fn each_port(&self, judge: impl Fn(&Device, &Port) -> Option<Outcome>) -> Outcomes {
        self.host
            .ports()
            .filter_map(|(device, port)| Some((Subject::port(device, port), judge(device, port)?)))
            .collect()
    }

    /// Leaves out the ports that no job can use, whatever their state.
    fn each_data_port(&self, judge: impl Fn(&Device, &Port) -> Option<Outcome>) -> Outcomes {
        self.each_port(|device, port| {
            port.role.reaches_other_hosts().then(|| judge(device, port))?
        })
    }

    fn each_device(&self, judge: impl Fn(&Device) -> Option<Outcome>) -> Outcomes {
        self.host
            .devices
            .iter()
            .filter_map(|device| Some((Subject::device(device), judge(device)?)))
            .collect()
    }

    fn each_data_device(&self, judge: impl Fn(&Device) -> Option<Outcome>) -> Outcomes {
        self.each_device(|device| device.reaches_other_hosts().then(|| judge(device))?)
    }
}

/// Drops the ports that are not to be judged, and chooses the rails among the rest.
pub fn drop_ignored(host: &mut Host, ignored: &[String]) {
    host.leave_out(|device, port| match port {
        Some(port) => ignored.iter().any(|name| names_port(name, device, port)),
        None => ignored.contains(&device.name),
    });
    host.choose_rails();
}

/// Problems come first, the worst of them first.
pub fn examine(facts: &Facts) -> Vec<Finding> {
    let mut findings = RULES.run(&facts.expected.ignore_rules, |check| check(facts));
    findings.sort_by_key(|finding| Reverse(finding.status));
    findings
}
