//! What a kind of node should have, and what not to judge.

use crate::model::LinkLayer;

#[derive(Clone, Debug, Default)]
pub struct Expectations {
    pub ports: Option<ExpectedPorts>,
    pub rate_gbps: Option<f64>,
    pub link_layer: Option<LinkLayer>,
    /// A rule's name, or the part before its dot.
    pub ignore_rules: Vec<String>,
    /// A device, or `DEV/PORT`.
    pub ignore_ports: Vec<String>,
    pub thresholds: Vec<Threshold>,
}

#[derive(Clone, Debug)]
pub struct Threshold {
    /// As sysfs names it.
    pub counter: String,
    /// The rise above which it is a problem.
    pub per_second: f64,
    /// Where the file gives it.
    pub line: usize,
}

impl Expectations {
    pub fn threshold(&self, counter: &str) -> Option<f64> {
        let threshold = self.thresholds.iter().find(|threshold| threshold.counter == counter)?;
        Some(threshold.per_second)
    }
}

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(untagged, expecting = "expected a number of ports, or a list of names")]
pub enum ExpectedPorts {
    AtLeast(usize),
    Named(Vec<String>),
}
