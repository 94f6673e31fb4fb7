//! How snapshots differ: from the same host's earlier one, or from the hosts of their kind.

use serde::Serialize;

#[derive(Default, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Comparison {
    /// How many snapshots were read.
    pub compared: usize,
    pub differences: Vec<Difference>,
    /// The facts on which a kind of node has no majority.
    pub splits: Vec<Split>,
    /// Each host is in one kind, once, and is compared only with the others of that kind.
    pub kinds: Vec<NodeKind>,
    /// The hosts that came more than once.
    pub repeated: Vec<String>,
    /// Whether some host came twice with counters, without which no flap or error can be seen.
    pub compared_counters: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Difference {
    pub rule: &'static str,
    pub host: String,
    /// `host`, `environment`, a device, or `DEV/PORT`.
    pub subject: String,
    pub field: String,
    pub value: String,
    pub expected: String,
    pub basis: Basis,
}

closed_set! {
    /// Where the expected value comes from.
    Basis {
        /// The same host's first snapshot.
        Earlier,
        /// The first of two hosts.
        First,
        /// More than half of the hosts of its kind.
        Majority,
        /// There is no majority, and `splits` has the counts.
        Commonest,
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Split {
    pub rule: &'static str,
    pub subject: String,
    pub field: String,
    /// The commonest first.
    pub values: Vec<SharedValue>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct SharedValue {
    pub value: String,
    pub hosts: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct NodeKind {
    /// Its usual adapters, each model with its number.
    pub adapters: String,
    pub hosts: Vec<String>,
}
