//! What management datagrams tell of a subnet.

use serde::Serialize;

use crate::model::host::{PKeyEntry, Port};
use crate::model::{Failure, Gid, Guid, Lid, Mtu, PKey, Subject, text};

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
            // A GUID that is written a byte at a time is also a valid IPv6 address.
            (.., Ok(guid)) if !text.contains("::") => Target::Guid(guid),
            (_, Ok(gid), _) => Target::Gid(gid),
            _ if text.trim().is_empty() => return Err("a name cannot be empty".into()),
            _ => return Ok(Self::Description(text.to_owned())),
        };
        Ok(Self::Address(target))
    }
}

/// `NODE` or `NODE:PORT`.
#[derive(Clone, Debug, PartialEq)]
pub struct PeerPortName {
    pub node: PeerName,
    pub port: Option<u8>,
}

impl std::str::FromStr for PeerPortName {
    type Err = String;

    /// GUIDs, GIDs and descriptions have colons of their own.
    fn from_str(text: &str) -> Result<Self, String> {
        let whole = text.parse();
        let is_one_address = matches!(whole, Ok(PeerName::Address(_))) && !text.starts_with("0x");
        let has_port = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
        match text.rsplit_once(':').filter(has_port) {
            Some((node, port)) if !is_one_address => {
                Ok(Self { node: node.parse()?, port: Some(text::number(port)?) })
            }
            _ => Ok(Self { node: whole?, port: None }),
        }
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

#[cfg(test)]
mod tests {
    use super::PeerPortName;

    #[test]
    fn a_port_is_told_from_the_colons_of_an_address() {
        for (typed, node, port) in [
            ("12:3", "LID 12", Some(3)),
            ("0xc:3", "LID 12", Some(3)),
            ("0x2c90300f9bfa0:3", "GUID 0002:c903:00f9:bfa0", Some(3)),
            ("0002:c903:00f9:1234", "GUID 0002:c903:00f9:1234", None),
            ("0002:c903:00f9:1234:17", "GUID 0002:c903:00f9:1234", Some(17)),
            ("00:02:c9:03:00:f9:12:34", "GUID 0002:c903:00f9:1234", None),
            ("fe80::2:c903:f9:12", "GID fe80::2:c903:f9:12", None),
            ("MF0;leaf7:MQM9700/U1", "'MF0;leaf7:MQM9700/U1'", None),
            ("MF0;leaf7:MQM9700/U1:9", "'MF0;leaf7:MQM9700/U1'", Some(9)),
        ] {
            let read: PeerPortName = typed.parse().unwrap();
            assert_eq!((&*read.node.to_string(), read.port), (node, port), "{typed}");
        }
        assert!("sw1:256".parse::<PeerPortName>().is_err());
    }
}
