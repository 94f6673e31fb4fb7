//! Who holds a device's queue pairs and memory regions.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::model::QpState;

/// A process or a kernel module. One with neither is what this PID namespace cannot see.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct User {
    pub pid: Option<u32>,
    /// The name of the process, or of the module.
    pub command: Option<String>,
    pub is_kernel: bool,
    pub qps: usize,
    /// How many are in each state.
    pub qp_states: BTreeMap<String, usize>,
    /// The first 1,024 of them.
    pub queue_pairs: Vec<QpEntry>,
    /// The hosts of its connections. The kernel tells only those of the connection manager.
    pub peers: Vec<IpAddr>,
    pub mrs: usize,
    /// Regions that overlap are each counted, as they are against the memlock limit.
    pub registered_bytes: u64,
}

impl User {
    pub const MAX_LISTED_QPS: usize = 1024;

    pub fn is_hidden(&self) -> bool {
        self.pid.is_none() && !self.is_kernel
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct QpEntry {
    pub qpn: u32,
    pub port: Option<u8>,
    #[serde(rename = "type")]
    pub kind: KernelQpType,
    pub state: QpState,
    /// Of a connected queue pair.
    pub peer_qpn: Option<u32>,
    pub peer: Option<IpAddr>,
}

codes! {
    KernelQpType(u8) {
        SMI = 0, GSI = 1, RC = 2, UC = 3, UD = 4, RAW_PACKET = 8, XRC_SEND = 9, XRC_RECV = 10,
        DRIVER = 255,
    }
}
