//! Subnet management: what a node says of itself.

use zerocopy::big_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Attribute, Mad, class, method};
use crate::model::*;

pub const PERMISSIVE_LID: Lid = Lid(0xffff);
pub const MOST_HOPS: usize = 63;

/// A Get that leaves each node on the way by the next port of `route`, and so needs no LIDs.
pub fn directed<A: Attribute>(route: &[u8], modifier: u32) -> Mad {
    let route = &route[..route.len().min(MOST_HOPS)];
    let mut mad = Mad::request::<A>(class::DIRECTED, method::GET, modifier);
    mad.header.hop_count = route.len() as u8;
    mad.put(32, &[0xff; 4]);
    mad.put(129, route);
    mad
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct NodeDescription(pub [u8; 64]);

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct NodeInfo {
    versions: [u8; 2],
    pub kind: u8,
    pub port_count: u8,
    pub sys_image_guid: U64,
    pub node_guid: U64,
    pub port_guid: U64,
    pub partition_cap: U16,
    pub device_id: U16,
    revision: U32,
    /// The port that the request came in by (8 bits), and the vendor (24).
    pub port_and_vendor: U32,
}

impl NodeInfo {
    pub fn entry_port(&self) -> u8 {
        (self.port_and_vendor.get() >> 24) as u8
    }
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct SwitchInfo {
    capacities: [u8; 16],
    flags: u8,
}

impl SwitchInfo {
    pub fn has_enhanced_port_0(&self) -> bool {
        self.flags & 0x08 != 0
    }
}

/// A field named for two things holds the first in its high four bits.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct PortInfo {
    keys: [U64; 2],
    pub lid: U16,
    pub sm_lid: U16,
    capability_mask: U32,
    leases: [u8; 5],
    width_enabled: u8,
    width_supported: u8,
    width_active: u8,
    speed_supported_and_state: u8,
    phys_state: u8,
    protection_and_lmc: u8,
    speed_active_and_enabled: u8,
    mtu_and_sm_sl: u8,
    lanes_and_violations: [u8; 19],
    /// Active in bits 6 and 5, supported in 4 and 3, enabled in 2 to 0.
    extended_speed_2: u8,
    latency: [u8; 3],
    capability_mask_2: U16,
    extended_active_and_supported: u8,
    extended_enabled: u8,
}

/// What a port's link runs at, and the best that the port is allowed.
#[derive(Clone, Copy)]
pub struct LinkInfo {
    pub state: PortState,
    pub active: (Width, Speed),
    pub best: (Width, Speed),
}

impl PortInfo {
    pub fn caps(&self) -> PortCaps {
        PortCaps::from_bits_retain(self.capability_mask.get())
    }

    pub fn lmc(&self) -> u8 {
        self.protection_and_lmc & 7
    }

    pub fn mtu(&self) -> Mtu {
        Mtu((self.mtu_and_sm_sl >> 4).into())
    }

    /// A switch keeps the capabilities of all its ports in port 0's information.
    pub fn link(&self, port_0: Option<&Self>) -> LinkInfo {
        const EXTENDED_SPEEDS_2: u16 = 1 << 11;
        let owner = port_0.unwrap_or(self);
        let extended = owner.caps().contains(PortCaps::EXTENDED_SPEEDS_SUP);
        let extended_2 = owner.caps().contains(PortCaps::CAP_MASK2_SUP)
            && owner.capability_mask_2.get() & EXTENDED_SPEEDS_2 != 0;
        let fastest = |basic: u8, fdr_to_ndr: u8, xdr: u8| {
            let mask = u32::from(basic & 7)
                | if extended { u32::from(fdr_to_ndr & 15) << 4 } else { 0 }
                | if extended_2 { u32::from(xdr & 2) << 7 } else { 0 };
            Speed(mask.checked_ilog2().map_or(0, |bit| 1 << bit))
        };
        let (speeds, extended_speeds) =
            (self.speed_active_and_enabled, self.extended_active_and_supported);
        // 30 switches the extended speeds off.
        let extended_enabled =
            Some(self.extended_enabled & 31).filter(|&mask| mask != 30).unwrap_or(0);
        // No cable is wider than 4X, whatever a port claims.
        let widest =
            [Width::X4, Width::X2].into_iter().find(|width| self.width_enabled & width.0 != 0);
        LinkInfo {
            state: PortState((self.speed_supported_and_state & 15).into()),
            active: (
                Width(self.width_active),
                fastest(speeds >> 4, extended_speeds >> 4, self.extended_speed_2 >> 5),
            ),
            best: (
                widest.unwrap_or(Width::X1),
                fastest(
                    speeds,
                    extended_enabled & extended_speeds,
                    self.extended_speed_2 & self.extended_speed_2 >> 3,
                ),
            ),
        }
    }
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct PKeyBlock(pub [U16; 32]);

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct SmInfo {
    identity: [u8; 20],
    priority_and_state: u8,
}

impl SmInfo {
    pub fn is_master(&self) -> bool {
        self.priority_and_state & 15 == 3
    }
}

attributes! { NodeDescription = 0x10, NodeInfo = 0x11, SwitchInfo = 0x12, PortInfo = 0x15, PKeyBlock = 0x16, SmInfo = 0x20 }
