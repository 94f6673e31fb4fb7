//! The libibverbs ABI for listing and querying devices, in the shape of rdma-core 65.
//! Structs that grow are zeroed and passed with their size, so zero means "not reported".

use std::ffi::{c_int, c_void};

use crate::sys::call::{Count, Library, Status};

/// `union ibv_gid`, which is aligned as its two 64-bit halves are.
#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub struct RawGid(pub [u8; 16]);

c_abi! {
    struct Device as "struct ibv_device" {
        ops as "_ops": [usize; 2],
        node_type: c_int,
        transport_type: c_int,
        name: [u8; 64],
        dev_name: [u8; 64],
        dev_path: [u8; 256],
        ibdev_path: [u8; 256],
    }
    struct Context as "struct ibv_context" {
        device: *mut Device,
        ops: [usize; 32],
        cmd_fd: c_int,
        async_fd: c_int,
        num_comp_vectors: c_int,
        mutex: libc::pthread_mutex_t,
        abi_compat: usize,
    }
    struct DeviceAttr as "struct ibv_device_attr" {
        fw_ver: [u8; 64],
        node_guid: u64,
        sys_image_guid: u64,
        max_mr_size: u64,
        page_size_cap: u64,
        vendor_id: u32,
        vendor_part_id: u32,
        hw_ver: u32,
        max_qp: c_int,
        max_qp_wr: c_int,
        device_cap_flags: u32,
        max_sge: c_int,
        max_sge_rd: c_int,
        max_cq: c_int,
        max_cqe: c_int,
        max_mr: c_int,
        max_pd: c_int,
        max_qp_rd_atom: c_int,
        max_ee_rd_atom: c_int,
        max_res_rd_atom: c_int,
        max_qp_init_rd_atom: c_int,
        max_ee_init_rd_atom: c_int,
        atomic_cap: u32,
        max_ee: c_int,
        max_rdd: c_int,
        max_mw: c_int,
        max_raw_ipv6_qp: c_int,
        max_raw_ethy_qp: c_int,
        max_mcast_grp: c_int,
        max_mcast_qp_attach: c_int,
        max_total_mcast_qp_attach: c_int,
        max_ah: c_int,
        max_fmr: c_int,
        max_map_per_fmr: c_int,
        max_srq: c_int,
        max_srq_wr: c_int,
        max_srq_sge: c_int,
        max_pkeys: u16,
        local_ca_ack_delay: u8,
        phys_port_cnt: u8,
    }
    struct OdpCaps as "struct ibv_odp_caps" {
        general_caps: u64,
        rc as "per_transport_caps.rc_odp_caps": u32,
        uc as "per_transport_caps.uc_odp_caps": u32,
        ud as "per_transport_caps.ud_odp_caps": u32,
    }
    struct TsoCaps as "struct ibv_tso_caps" {
        max_tso: u32,
        supported_qpts: u32,
    }
    struct RssCaps as "struct ibv_rss_caps" {
        supported_qpts: u32,
        max_rwq_indirection_tables: u32,
        max_rwq_indirection_table_size: u32,
        rx_hash_fields_mask: u64,
        rx_hash_function: u8,
    }
    struct PacketPacingCaps as "struct ibv_packet_pacing_caps" {
        qp_rate_limit_min: u32,
        qp_rate_limit_max: u32,
        supported_qpts: u32,
    }
    struct TmCaps as "struct ibv_tm_caps" {
        max_rndv_hdr_size: u32,
        max_num_tags: u32,
        flags: u32,
        max_ops: u32,
        max_sge: u32,
    }
    struct CqModerationCaps as "struct ibv_cq_moderation_caps" {
        max_cq_count: u16,
        max_cq_period: u16,
    }
    struct PciAtomicCaps as "struct ibv_pci_atomic_caps" {
        fetch_add: u16,
        swap: u16,
        compare_swap: u16,
    }
    struct DeviceAttrEx as "struct ibv_device_attr_ex" {
        orig_attr: DeviceAttr,
        comp_mask: u32,
        odp_caps: OdpCaps,
        completion_timestamp_mask: u64,
        hca_core_clock: u64,
        device_cap_flags_ex: u64,
        tso_caps: TsoCaps,
        rss_caps: RssCaps,
        max_wq_type_rq: u32,
        packet_pacing_caps: PacketPacingCaps,
        raw_packet_caps: u32,
        tm_caps: TmCaps,
        cq_mod_caps: CqModerationCaps,
        max_dm_size: u64,
        pci_atomic_caps: PciAtomicCaps,
        xrc_odp_caps: u32,
        phys_port_cnt_ex: u32,
    }
    struct PortAttr as "struct ibv_port_attr" {
        state: u32,
        max_mtu: u32,
        active_mtu: u32,
        gid_tbl_len: c_int,
        port_cap_flags: u32,
        max_msg_sz: u32,
        bad_pkey_cntr: u32,
        qkey_viol_cntr: u32,
        pkey_tbl_len: u16,
        lid: u16,
        sm_lid: u16,
        lmc: u8,
        max_vl_num: u8,
        sm_sl: u8,
        subnet_timeout: u8,
        init_type_reply: u8,
        active_width: u8,
        active_speed: u8,
        phys_state: u8,
        link_layer: u8,
        flags: u8,
        port_cap_flags2: u16,
        active_speed_ex: u32,
    }
    struct GidEntry as "struct ibv_gid_entry" {
        gid: RawGid,
        gid_index: u32,
        port_num: u32,
        gid_type: u32,
        ndev_ifindex: u32,
    }
}

pub static LIBRARY: Library = Library::new("libibverbs.so.1");

c_functions! { LIBRARY;
    "IBVERBS_1.1" fn ibv_get_device_list(count: *mut c_int) -> *mut *mut Device;
    "IBVERBS_1.1" fn ibv_free_device_list(list: *mut *mut Device) -> ();
    "IBVERBS_1.1" fn ibv_get_device_guid(device: *mut Device) -> u64;
    "IBVERBS_1.1" fn ibv_open_device(device: *mut Device) -> *mut Context;
    "IBVERBS_1.1" fn ibv_close_device(context: *mut Context) -> Status;
    "IBVERBS_1.1" fn ibv_query_device(context: *mut Context, attr: *mut DeviceAttr) -> Status;
    "IBVERBS_1.1" fn ibv_query_port(context: *mut Context, port: u8, attr: *mut PortAttr) -> Status;
    "IBVERBS_1.1" fn ibv_query_gid(
        context: *mut Context, port: u8, index: c_int, gid: *mut RawGid
    ) -> Status;
    "IBVERBS_1.11" fn _ibv_query_gid_table(
        context: *mut Context, entries: *mut GidEntry, room: usize, flags: u32, entry_size: usize
    ) -> Count<i64>;
}

c_slots! {
    before 13 fn query_device_ex(
        context: *mut Context, input: *const c_void, attr: *mut DeviceAttrEx, size: usize
    ) -> Status;
    before 40 fn query_port(
        context: *mut Context, port: u8, attr: *mut PortAttr, size: usize
    ) -> Status;
}
