//! An RDMA error as a program or the kernel logged it.

use std::net::IpAddr;

use serde::Serialize;

use super::host::{EventKind, KernelEvent};
use super::{CmEventKind, Gid, Lid, WcStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symptom {
    Completion(WcStatus),
    /// With its errno, where the line has one.
    Call(Verb, Option<i32>),
    /// An errno with no call.
    Errno(i32),
    Event(EventKind),
    Connection(CmEventKind),
    Kernel(KernelEvent),
    NoDevice,
    PortDown,
    BadGid,
    Memlock,
}

/// Calls that fail for like reasons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    OpenDevice,
    RegisterMemory,
    CreateQueue,
    /// Giving a queue pair or an address handle its peer.
    Connect,
    Other,
}

impl Symptom {
    /// A queue pair that has failed flushes all its work, so this tells of another error.
    pub fn is_consequence(self) -> bool {
        self == Self::Completion(WcStatus::WR_FLUSH_ERR)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoggedError<'a> {
    pub symptom: Symptom,
    pub vendor_code: Option<u32>,
    /// The local one.
    pub device: Option<&'a str>,
    pub peer: LoggedPeer<'a>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LoggedPeer<'a> {
    /// The host's name or IP address, which may be that of another network than RDMA's.
    pub host: Option<&'a str>,
    pub gid: Option<Gid>,
    pub lid: Option<Lid>,
}

impl LoggedPeer<'_> {
    /// What it goes by: `10.0.0.7`, `LID 12`.
    pub fn address(&self) -> Option<String> {
        // InfiniBand's LID is what people look up, and its GID says no more.
        let of_lid = || self.lid.map(|lid| format!("LID {lid}"));
        let of_gid = || self.gid.map(|gid| IpAddr::to_string(&gid.ip()));
        self.host.map(str::to_owned).or_else(of_lid).or_else(of_gid)
    }
}

/// When a line was written. Only times of one clock can be compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoggedTime {
    /// Microseconds since 1970.
    Epoch(u64),
    /// The digits of a date and a time, to the microsecond, in some zone.
    Calendar(u128),
}

impl LoggedTime {
    pub fn is_before(self, other: Self) -> Option<bool> {
        match (self, other) {
            (Self::Epoch(own), Self::Epoch(other)) => Some(own < other),
            (Self::Calendar(own), Self::Calendar(other)) => Some(own < other),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum LogVerdict {
    /// The log has an RDMA error.
    Rdma,
    /// It has none that is known, but something looks like a failure or was not read.
    Unexplained,
    /// All of it was read, and no line looks like a failure.
    Sound,
}
