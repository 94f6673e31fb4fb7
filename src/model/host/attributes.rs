//! What only libibverbs can tell about a device or a port, under its own names.

use serde::{Deserialize, Serialize};

use super::{
    AtomicCap, DeviceCaps, OdpCaps, OdpOperations, PciAtomicSizes, PortCaps2, PortFlags, QpTypes,
    RawPacketCaps, RxHashFields, RxHashFunctions, TagMatchingFlags,
};
use crate::model::{Mtu, Speed, TransportType};

/// `ibv_device_attr_ex`. Without the extended query, those from `odp_caps` on are null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct DeviceAttributes {
    pub transport_type: Option<TransportType>,
    pub vendor_id: Option<u32>,
    pub vendor_part_id: Option<u32>,
    pub hw_ver: Option<u32>,
    pub phys_port_cnt: Option<u32>,
    #[serde(default, deserialize_with = "crate::model::wide_number::mask")]
    pub max_mr_size: Option<u64>,
    #[serde(default, deserialize_with = "crate::model::wide_number::mask")]
    pub page_size_cap: Option<u64>,
    pub max_qp: Option<i32>,
    pub max_qp_wr: Option<i32>,
    pub device_cap_flags: Option<DeviceCaps>,
    pub max_sge: Option<i32>,
    pub max_sge_rd: Option<i32>,
    pub max_cq: Option<i32>,
    pub max_cqe: Option<i32>,
    pub max_mr: Option<i32>,
    pub max_pd: Option<i32>,
    pub max_qp_rd_atom: Option<i32>,
    pub max_ee_rd_atom: Option<i32>,
    pub max_res_rd_atom: Option<i32>,
    pub max_qp_init_rd_atom: Option<i32>,
    pub max_ee_init_rd_atom: Option<i32>,
    pub atomic_cap: Option<AtomicCap>,
    pub max_ee: Option<i32>,
    pub max_rdd: Option<i32>,
    pub max_mw: Option<i32>,
    pub max_raw_ipv6_qp: Option<i32>,
    pub max_raw_ethy_qp: Option<i32>,
    pub max_mcast_grp: Option<i32>,
    pub max_mcast_qp_attach: Option<i32>,
    pub max_total_mcast_qp_attach: Option<i32>,
    pub max_ah: Option<i32>,
    pub max_fmr: Option<i32>,
    pub max_map_per_fmr: Option<i32>,
    pub max_srq: Option<i32>,
    pub max_srq_wr: Option<i32>,
    pub max_srq_sge: Option<i32>,
    pub max_pkeys: Option<u16>,
    pub local_ca_ack_delay: Option<u8>,
    pub num_comp_vectors: Option<i32>,
    pub odp_caps: Option<Odp>,
    pub xrc_odp_caps: Option<OdpOperations>,
    #[serde(default, deserialize_with = "crate::model::wide_number::mask")]
    pub completion_timestamp_mask: Option<u64>,
    pub hca_core_clock: Option<u64>,
    pub device_cap_flags_ex: Option<DeviceCaps>,
    pub tso_caps: Option<Tso>,
    pub rss_caps: Option<Rss>,
    pub max_wq_type_rq: Option<u32>,
    pub packet_pacing_caps: Option<PacketPacing>,
    pub raw_packet_caps: Option<RawPacketCaps>,
    pub tm_caps: Option<TagMatching>,
    pub cq_mod_caps: Option<CqModeration>,
    pub max_dm_size: Option<u64>,
    pub pci_atomic_caps: Option<PciAtomics>,
    pub phys_port_cnt_ex: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Odp {
    pub general_caps: OdpCaps,
    pub rc_odp_caps: OdpOperations,
    pub uc_odp_caps: OdpOperations,
    pub ud_odp_caps: OdpOperations,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Tso {
    pub max_tso: u32,
    pub supported_qpts: QpTypes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Rss {
    pub supported_qpts: QpTypes,
    pub max_rwq_indirection_tables: u32,
    pub max_rwq_indirection_table_size: u32,
    pub rx_hash_fields_mask: RxHashFields,
    pub rx_hash_function: RxHashFunctions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct PacketPacing {
    pub qp_rate_limit_min: u32,
    pub qp_rate_limit_max: u32,
    pub supported_qpts: QpTypes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct TagMatching {
    pub max_rndv_hdr_size: u32,
    pub max_num_tags: u32,
    pub flags: TagMatchingFlags,
    pub max_ops: u32,
    pub max_sge: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct CqModeration {
    pub max_cq_count: u16,
    pub max_cq_period: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct PciAtomics {
    pub fetch_add: PciAtomicSizes,
    pub swap: PciAtomicSizes,
    pub compare_swap: PciAtomicSizes,
}

/// The part of `ibv_port_attr` that sysfs lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct PortAttributes {
    pub max_mtu: Option<Mtu>,
    pub active_mtu: Option<Mtu>,
    pub max_msg_sz: Option<u32>,
    pub port_cap_flags2: Option<PortCaps2>,
    pub flags: Option<PortFlags>,
    pub bad_pkey_cntr: Option<u32>,
    pub qkey_viol_cntr: Option<u32>,
    pub max_vl_num: Option<u8>,
    pub subnet_timeout: Option<u8>,
    pub init_type_reply: Option<u8>,
    pub active_speed_ex: Option<Speed>,
}
