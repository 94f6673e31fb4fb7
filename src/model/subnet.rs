//! What management datagrams tell of a subnet.

use serde::Serialize;

use super::{Failure, Gid, Guid, Lid, Mtu, PKey, PKeyEntry, Port, Subject, text};

/// The address of a port to ask.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Lid(Lid),
    Guid(Guid),
    Gid(Gid),
}

/// A port as a user names it.
#[derive(Clone, Debug, PartialEq)]
pub enum PeerName {
    Address(Target),
    /// Its node's description, or the host name that begins it.
    Description(String),
}

impl std::str::FromStr for PeerName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let target = match (text::number::<u64>(text), text.parse(), text.parse()) {
            (Ok(lid @ 1..0xc000), ..) => Target::Lid(Lid(lid as u16)),
            (Ok(..=0xffff), ..) => return Err("a port's LID is from 1 to 0xbfff".into()),
            (_, Ok(gid), _) => Target::Gid(gid),
            (.., Ok(guid)) => Target::Guid(guid),
            _ if text.trim().is_empty() => return Err("a name cannot be empty".into()),
            _ => return Ok(Self::Description(text.to_owned())),
        };
        Ok(Self::Address(target))
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Lid(lid) => write!(f, "LID {lid}"),
            Self::Guid(guid) => write!(f, "GUID {guid}"),
            Self::Gid(gid) => write!(f, "GID {gid}"),
        }
    }
}

impl std::fmt::Display for PeerName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Address(target) => target.fmt(f),
            Self::Description(name) => write!(f, "'{name}'"),
        }
    }
}

/// The local port that datagrams leave by.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LocalPort {
    pub device: String,
    /// With its P_Keys, and the GID in slot 0.
    pub port: Port,
}

impl LocalPort {
    pub fn name(&self) -> String {
        format!("{}/{}", self.device, self.port.port)
    }

    pub fn subject(&self) -> Subject {
        Subject::Port { device: self.device.clone(), port: self.port.port }
    }

    pub fn gid(&self) -> Gid {
        self.port.gids().first().map(|entry| entry.gid).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct PeerPort {
    pub lid: Lid,
    pub guid: Guid,
    pub description: Option<String>,
    pub pkeys: Vec<PKeyEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Group {
    pub mgid: Gid,
    pub mlid: Lid,
    pub pkey: PKey,
    pub qkey: u32,
    pub mtu: Mtu,
    pub rate_gbps: Option<f64>,
    pub sl: u8,
    /// Null unless the subnet administrator's key was given.
    pub members: Option<Vec<Gid>>,
}

/// A Device Management agent's I/O unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct IoUnit {
    pub class_info: ClassInfo,
    pub change_id: u16,
    pub slots: u8,
    pub controllers: Vec<Controller>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct ClassInfo {
    pub base_version: u8,
    pub class_version: u8,
    pub capability_mask: u16,
    /// The agent answers within 4.096 us times two to this power.
    pub resp_time_value: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Controller {
    pub slot: u8,
    pub guid: Guid,
    pub id: String,
    pub vendor_id: u32,
    pub device_id: u32,
    pub device_version: u16,
    pub subsystem_vendor_id: u32,
    pub subsystem_id: u32,
    pub io_class: u16,
    pub io_subclass: u16,
    pub protocol: u16,
    pub protocol_version: u16,
    pub send_queue_depth: u16,
    pub rdma_read_depth: u8,
    pub send_size: u32,
    pub rdma_size: u32,
    pub operations: u8,
    pub services: Vec<Service>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Service {
    pub name: String,
    pub id: ServiceId,
}

/// Written in hex as a string: JSON readers lose the low bits of a 64-bit number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ServiceId(pub u64);
json_as_text!(ServiceId);

impl std::fmt::Display for ServiceId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}

impl std::str::FromStr for ServiceId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(|Guid(id)| id).or_else(|_| text::number(text)).map(Self)
    }
}

/// A port with a Device Management agent.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Agent {
    pub lid: Lid,
    pub guid: Guid,
    pub description: Option<String>,
    #[serde(flatten)]
    pub unit: Option<IoUnit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

impl IoUnit {
    /// Of the unit that `ibv` serves.
    pub const SLOTS: u8 = 16;
}
