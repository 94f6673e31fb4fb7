//! The librdmacm ABI.

use std::ffi::{c_int, c_void};

use libc::sockaddr_storage;

use crate::sys::call::{Library, Status};
use crate::sys::verbs::abi::{Context, RawGid};
use crate::sys::verbs::queue_abi::{AhAttr, Pd, Qp, QpAttr, QpInitAttr};

c_abi! {
    struct EventChannel as "struct rdma_event_channel" {
        fd: c_int,
    }
    struct Addr as "struct rdma_addr" {
        src_storage: sockaddr_storage,
        dst_storage: sockaddr_storage,
        sgid as "addr.ibaddr.sgid": RawGid,
        dgid as "addr.ibaddr.dgid": RawGid,
        pkey as "addr.ibaddr.pkey": u16,
    }
    struct Route as "struct rdma_route" {
        addr: Addr,
        path_rec: *mut c_void,
        num_paths: c_int,
    }
    struct Id as "struct rdma_cm_id" {
        verbs: *mut Context,
        channel: *mut EventChannel,
        context: *mut c_void,
        qp: *mut Qp,
        route: Route,
        ps: u32,
        port_num: u8,
        ..more
    }
    struct ConnParam as "struct rdma_conn_param" {
        private_data: *const u8,
        private_data_len: u8,
        responder_resources: u8,
        initiator_depth: u8,
        flow_control: u8,
        retry_count: u8,
        rnr_retry_count: u8,
        srq: u8,
        qp_num: u32,
    }
    struct Event as "struct rdma_cm_event" {
        id: *mut Id,
        listen_id: *mut Id,
        event: u32,
        status: c_int,
        private_data as "param.ud.private_data": *const u8,
        private_data_len as "param.ud.private_data_len": u8,
        ah_attr as "param.ud.ah_attr": AhAttr,
        qp_num as "param.ud.qp_num": u32,
        qkey as "param.ud.qkey": u32,
    }
    struct JoinAttr as "struct rdma_cm_join_mc_attr_ex" {
        comp_mask: u32,
        join_flags: u32,
        addr: *const sockaddr_storage,
    }
    struct SockaddrIb as "struct sockaddr_ib" {
        sib_family: u16,
        sib_pkey: u16,
        sib_flowinfo: u32,
        sib_addr: RawGid,
        sib_sid: u64,
        sib_sid_mask: u64,
        sib_scope_id: u64,
    }
    const AF_IB: u32 = 27;
    const RDMA_PS_TCP: u32 = 0x0106;
    const RDMA_PS_UDP: u32 = 0x0111;
    const RDMA_CM_JOIN_MC_ATTR_ADDRESS: u32 = 1;
    const RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS: u32 = 2;
    const RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER: u32 = 1;
    const RDMA_OPTION_ID: u32 = 0;
    const RDMA_OPTION_ID_TOS: u32 = 0;
    const RDMA_OPTION_ID_REUSEADDR: u32 = 1;
    const RDMA_OPTION_ID_AFONLY: u32 = 2;
    const RDMA_OPTION_ID_ACK_TIMEOUT: u32 = 3;
}

static LIBRARY: Library = Library::new("librdmacm.so.1");

c_functions! { LIBRARY;
    "RDMACM_1.0" fn rdma_create_event_channel() -> *mut EventChannel;
    "RDMACM_1.0" fn rdma_destroy_event_channel(channel: *mut EventChannel) -> ();
    "RDMACM_1.0" fn rdma_create_id(
        channel: *mut EventChannel, id: *mut *mut Id, tag: *mut c_void, space: u32
    ) -> Status;
    "RDMACM_1.0" fn rdma_destroy_id(id: *mut Id) -> Status;
    "RDMACM_1.0" fn rdma_migrate_id(id: *mut Id, channel: *mut EventChannel) -> Status;
    "RDMACM_1.0" fn rdma_bind_addr(id: *mut Id, address: *const sockaddr_storage) -> Status;
    "RDMACM_1.0" fn rdma_resolve_addr(
        id: *mut Id, source: *const sockaddr_storage,
        peer: *const sockaddr_storage, timeout_ms: c_int
    ) -> Status;
    "RDMACM_1.0" fn rdma_resolve_route(id: *mut Id, timeout_ms: c_int) -> Status;
    "RDMACM_1.0" fn rdma_set_option(
        id: *mut Id, level: u32, name: u32, value: *const c_void, size: usize
    ) -> Status;
    "RDMACM_1.0" fn rdma_create_qp(id: *mut Id, pd: *mut Pd, attr: *mut QpInitAttr) -> Status;
    "RDMACM_1.0" fn rdma_destroy_qp(id: *mut Id) -> ();
    "RDMACM_1.0" fn rdma_listen(id: *mut Id, backlog: c_int) -> Status;
    "RDMACM_1.0" fn rdma_connect(id: *mut Id, param: *mut ConnParam) -> Status;
    "RDMACM_1.0" fn rdma_accept(id: *mut Id, param: *mut ConnParam) -> Status;
    "RDMACM_1.0" fn rdma_reject(id: *mut Id, private: *const u8, length: u8) -> Status;
    "RDMACM_1.0" fn rdma_notify(id: *mut Id, event: u32) -> Status;
    "RDMACM_1.0" fn rdma_disconnect(id: *mut Id) -> Status;
    "RDMACM_1.2" fn rdma_establish(id: *mut Id) -> Status;
    "RDMACM_1.2" fn rdma_init_qp_attr(id: *mut Id, attr: *mut QpAttr, mask: *mut u32) -> Status;
    "RDMACM_1.0" fn rdma_get_cm_event(channel: *mut EventChannel, event: *mut *mut Event) -> Status;
    "RDMACM_1.0" fn rdma_ack_cm_event(event: *mut Event) -> Status;
    "RDMACM_1.0" fn rdma_join_multicast(
        id: *mut Id, group: *const sockaddr_storage, tag: *mut c_void
    ) -> Status;
    "RDMACM_1.1" fn rdma_join_multicast_ex(
        id: *mut Id, attr: *mut JoinAttr, tag: *mut c_void
    ) -> Status;
    "RDMACM_1.0" fn rdma_leave_multicast(id: *mut Id, group: *const sockaddr_storage) -> Status;
}
