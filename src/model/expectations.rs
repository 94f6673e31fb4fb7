//! What a kind of node should have, and what not to judge.

use std::collections::BTreeMap;

use super::LinkLayer;

#[derive(Clone, Debug, Default)]
pub struct Expectations {
    pub ports: Option<ExpectedPorts>,
    pub rate_gbps: Option<f64>,
    pub link_layer: Option<LinkLayer>,
    /// A rule's name, or the part before its dot.
    pub ignore_rules: Vec<String>,
    /// A device, or `DEV/PORT`.
    pub ignore_ports: Vec<String>,
    /// By counter, the rise a second above which it is a problem.
    pub thresholds: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(untagged, expecting = "expected a number of ports, or a list of names")]
pub enum ExpectedPorts {
    AtLeast(usize),
    Named(Vec<String>),
}
