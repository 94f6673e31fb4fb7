//! What kind of link a port has and what state it is in. The codes are those of libibverbs.

use std::fmt;

use serde::{Deserialize, Serialize};

codes! {
    NodeType(i32) {
        CA = 1, SWITCH = 2, ROUTER = 3, RNIC = 4, USNIC = 5, USNIC_UDP = 6, UNSPECIFIED = 7,
    }
}

codes! {
    TransportType(i32) { IB = 0, IWARP = 1, USNIC = 2, USNIC_UDP = 3, UNSPECIFIED = 4 }
}

codes! {
    PortState(u32) { NOP = 0, DOWN = 1, INIT = 2, ARMED = 3, ACTIVE = 4, ACTIVE_DEFER = 5 }
}

codes! {
    PhysState(u8) {
        SLEEP = 1, POLLING = 2, DISABLED = 3, PORT_CONFIGURATION_TRAINING = 4, LINK_UP = 5,
        LINK_ERROR_RECOVERY = 6, PHY_TEST = 7,
    }
}

codes! {
    LinkLayer(u8) { UNSPECIFIED = 0, INFINIBAND = 1, ETHERNET = 2 }
}

closed_set! {
    /// What a port really speaks. Verbs calls all but iWARP "InfiniBand".
    Protocol { Infiniband, Roce, Iwarp, Efa, OmniPath, Usnic }
}

impl Protocol {
    pub fn label(self) -> &'static str {
        ["InfiniBand", "RoCE", "iWARP", "EFA", "Omni-Path", "usNIC"][self as usize]
    }
}

codes! {
    GidType(u32) { IB = 0, ROCE_V1 = 1, ROCE_V2 = 2 }
}

codes! {
    /// The number of lanes in a link.
    Width(u8) { X1 = 1, X4 = 2, X8 = 4, X12 = 8, X2 = 16 }
}

impl Width {
    pub fn lanes(self) -> Option<u8> {
        self.name()?[1..].parse().ok()
    }

    pub fn from_lanes(lanes: u8) -> Option<Self> {
        Self::KNOWN.iter().map(|(width, _)| *width).find(|width| width.lanes() == Some(lanes))
    }
}

codes! {
    /// The speed of one lane.
    Speed(u32) {
        SDR = 1, DDR = 2, QDR = 4, FDR10 = 8, FDR = 16, EDR = 32, HDR = 64, NDR = 128, XDR = 256,
    }
}

impl Speed {
    pub fn lane_gbps(self) -> Option<f64> {
        let rates = [2.5, 5.0, 10.0, 10.0, 14.0, 25.0, 50.0, 100.0, 200.0];
        self.name().and(rates.get(self.0.trailing_zeros() as usize).copied())
    }

    /// The part of InfiniBand's rate that is left for data. Up to QDR the line code takes a fifth.
    pub fn data_share(self) -> f64 {
        if self <= Self::QDR { 0.8 } else { 1.0 }
    }
}

/// The rate of a whole link.
pub fn link_gbps(width: Width, speed: Speed) -> Option<f64> {
    Some(f64::from(width.lanes()?) * speed.lane_gbps()?)
}

/// A link as cable labels give it: `4X NDR`.
pub fn link_label(width: Width, speed: Speed) -> String {
    let lanes = width.lanes().map_or_else(|| width.to_string(), |lanes| format!("{lanes}X"));
    format!("{lanes} {}", speed.name().map_or_else(|| speed.to_string(), str::to_owned))
}

/// A path MTU, held as its code and written in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "MtuJson", try_from = "MtuJson")]
pub struct Mtu(pub u32);
json_schema_of!(Mtu, MtuJson);

impl Mtu {
    pub fn bytes(self) -> Option<u32> {
        (1..=5).contains(&self.0).then(|| 128 << self.0)
    }

    pub fn from_bytes(bytes: u32) -> Option<Self> {
        (1..=5).map(Self).find(|mtu| mtu.bytes() == Some(bytes))
    }
}

impl fmt::Display for Mtu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bytes() {
            Some(bytes) => bytes.fmt(f),
            None => write!(f, "unknown_{}", self.0),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(untagged)]
enum MtuJson {
    Bytes(u32),
    UnknownCode(String),
}

impl From<Mtu> for MtuJson {
    fn from(mtu: Mtu) -> Self {
        mtu.bytes().map_or_else(|| Self::UnknownCode(mtu.to_string()), Self::Bytes)
    }
}

impl TryFrom<MtuJson> for Mtu {
    type Error = &'static str;

    fn try_from(json: MtuJson) -> Result<Self, Self::Error> {
        match json {
            MtuJson::Bytes(bytes) => Self::from_bytes(bytes),
            MtuJson::UnknownCode(text) => {
                text.strip_prefix("unknown_").and_then(|code| code.parse().ok()).map(Self)
            }
        }
        .ok_or("an MTU is 256, 512, 1024, 2048 or 4096")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{from_value, json};

    #[test]
    fn unknown_codes_survive_json() {
        assert_eq!(json!([PortState(9), Mtu(7), Mtu(5)]), json!(["unknown_9", "unknown_7", 4096]));
        assert_eq!(from_value::<PortState>(json!("unknown_9")).unwrap(), PortState(9));
        assert_eq!(from_value::<Mtu>(json!("unknown_7")).unwrap(), Mtu(7));
    }

    #[test]
    fn rates_reach_xdr() {
        assert_eq!(link_gbps(Width::X4, Speed::XDR), Some(800.0));
        assert_eq!(link_gbps(Width::X1, Speed::SDR), Some(2.5));
        assert_eq!(link_gbps(Width::X4, Speed(3)), None);
    }
}
