//! The libibumad ABI.

use std::ffi::{c_char, c_int, c_long};

use crate::sys::call::{Count, Library};

c_abi! {
    struct DeviceNode as "struct umad_device_node" {
        next: *mut DeviceNode,
        ca_name: *const c_char,
    }
    struct Port as "umad_port_t" {
        ca_name: [u8; 20],
        portnum: c_int,
        base_lid: u32,
        lmc: u32,
        sm_lid: u32,
        sm_sl: u32,
        state: u32,
        phys_state: u32,
        rate: u32,
        capmask: u32,
        gid_prefix: u64,
        port_guid: u64,
        pkeys_size: u32,
        pkeys: *mut u16,
        link_layer: [u8; 20],
    }
}

static LIBRARY: Library = Library::new("libibumad.so.3");

c_functions! { LIBRARY;
    "IBUMAD_1.1" fn umad_get_ca_device_list() -> *mut DeviceNode;
    "IBUMAD_1.1" fn umad_free_ca_device_list(list: *mut DeviceNode) -> ();
    "IBUMAD_1.0" fn umad_get_port(
        device: *const c_char, number: c_int, port: *mut Port
    ) -> Count<c_int>;
    "IBUMAD_1.0" fn umad_release_port(port: *mut Port) -> Count<c_int>;
    "IBUMAD_1.0" fn umad_open_port(device: *const c_char, number: c_int) -> Count<c_int>;
    "IBUMAD_1.0" fn umad_close_port(port: c_int) -> Count<c_int>;
    "IBUMAD_1.0" fn umad_size() -> u64;
    "IBUMAD_1.0" fn umad_register(
        port: c_int, class: c_int, version: c_int, rmpp: u8, methods: *const c_long
    ) -> Count<c_int>;
    "IBUMAD_1.0" fn umad_send(
        port: c_int, agent: c_int, umad: *mut u64, length: c_int, timeout_ms: c_int, retries: c_int
    ) -> Count<c_int>;
    "IBUMAD_1.0" fn umad_recv(
        port: c_int, umad: *mut u64, length: *mut c_int, timeout_ms: c_int
    ) -> Count<c_int>;
}
