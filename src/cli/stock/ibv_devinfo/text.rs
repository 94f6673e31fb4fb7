//! `ibv_devinfo`, as in rdma-core 44.

use super::capabilities;
use super::lines::Lines;
use crate::cli::stock::format::{gid_as_c, gid_in_full, named, plain};
use crate::model::host::{Device, DeviceAttributes, GidEntry, Port, PortAttributes};
use crate::model::text::printable;
use crate::model::{GidType, Mtu, Speed, TransportType, Width, text};

/// Decimal fields that go by their own names.
macro_rules! counts {
    ($lines:expr, $from:expr => $($name:ident),*) => {
        $($lines.field(stringify!($name), $from.$name.unwrap_or_default());)*
    };
}

pub fn names(devices: &[Device]) -> String {
    let lines: String = devices.iter().map(|d| format!("\t{}\n", printable(&d.name))).collect();
    format!("{} found:\n{lines}\n", text::count(devices.len(), "HCA"))
}

/// A device that libibverbs has queried, up to its ports.
pub fn device(device: &Device, verbose: bool) -> String {
    let attributes = device.attributes.clone().unwrap_or_default();
    let mut lines = Lines { out: format!("hca_id:\t{}\n", printable(&device.name)), depth: 1 };
    let transport = attributes.transport_type.map_or(-1, |transport| transport.0);
    let transports = ["InfiniBand", "iWARP", "usNIC", "usNIC UDP", "unspecified"];
    lines.coded("transport", named(transport, 0, &transports, "invalid transport"), transport);
    if device.fw_ver.is_some() {
        lines.field("fw_ver", plain(&device.fw_ver));
    }
    counts!(lines, device => node_guid, sys_image_guid);
    lines.field("vendor_id", format!("{:#06x}", attributes.vendor_id.unwrap_or(0)));
    lines.field("vendor_part_id", attributes.vendor_part_id.unwrap_or(0) as i32);
    lines.field("hw_ver", format!("{:#X}", attributes.hw_ver.unwrap_or(0)));
    if device.board_id.is_some() {
        lines.field("board_id", plain(&device.board_id));
    }
    counts!(lines, attributes => phys_port_cnt);
    if verbose {
        limits(&mut lines, &attributes);
        capabilities::extended(&mut lines, &attributes);
        counts!(lines, attributes => num_comp_vectors);
    }
    lines.out
}

fn limits(lines: &mut Lines, attributes: &DeviceAttributes) {
    lines.field("max_mr_size", format!("{:#x}", attributes.max_mr_size.unwrap_or(0)));
    lines.field("page_size_cap", format!("{:#x}", attributes.page_size_cap.unwrap_or(0)));
    counts!(lines, attributes => max_qp, max_qp_wr);
    let caps = attributes.device_cap_flags.unwrap_or_default();
    lines.field("device_cap_flags", format!("{:#010x}", caps.bits()));
    capabilities::device_flags(&mut lines.out, caps);
    counts!(lines, attributes => max_sge, max_sge_rd, max_cq, max_cqe, max_mr, max_pd,
        max_qp_rd_atom, max_ee_rd_atom, max_res_rd_atom, max_qp_init_rd_atom, max_ee_init_rd_atom);
    let atomic = attributes.atomic_cap.map_or(0, |cap| cap.0);
    let atomics = ["ATOMIC_NONE", "ATOMIC_HCA", "ATOMIC_GLOB"];
    lines.coded(
        "atomic_cap",
        named(atomic, 0, &atomics, "invalid atomic capability"),
        atomic as i32,
    );
    counts!(lines, attributes => max_ee, max_rdd, max_mw, max_raw_ipv6_qp, max_raw_ethy_qp,
        max_mcast_grp, max_mcast_qp_attach, max_total_mcast_qp_attach, max_ah, max_fmr);
    if attributes.max_fmr != Some(0) {
        counts!(lines, attributes => max_map_per_fmr);
    }
    counts!(lines, attributes => max_srq);
    if attributes.max_srq != Some(0) {
        counts!(lines, attributes => max_srq_wr, max_srq_sge);
    }
    counts!(lines, attributes => max_pkeys, local_ca_ack_delay);
}

pub fn port(device: &Device, port: &Port, verbose: bool) -> String {
    let attributes = port.attributes.unwrap_or_default();
    let mut lines = Lines { out: format!("\t\tport:\t{}\n", port.port), depth: 3 };
    let state = port.state.map_or(0, |state| state.0);
    let states = ["PORT_DOWN", "PORT_INIT", "PORT_ARMED", "PORT_ACTIVE"];
    lines.coded("state", named(state, 1, &states, "invalid state"), state as i32);
    for (name, mtu) in [("max_mtu", attributes.max_mtu), ("active_mtu", attributes.active_mtu)] {
        let bytes = mtu.and_then(Mtu::bytes).map_or("invalid MTU".into(), |n| n.to_string());
        lines.coded(name, bytes, mtu.map_or(0, |mtu| mtu.0 as i32));
    }
    counts!(lines, port => sm_lid);
    lines.field("port_lid", port.lid.unwrap_or_default());
    lines.field("port_lmc", format!("{:#04x}", port.lmc.unwrap_or(0)));
    let layer = port.link_layer.map_or(0, |layer| layer.0);
    lines.field(
        "link_layer",
        named(layer, 0, &["Unspecified", "InfiniBand", "Ethernet"], "Unknown"),
    );
    if verbose {
        port_details(&mut lines, device, port, &attributes);
        for entry in port.gids() {
            gid(&mut lines, port, entry);
        }
    }
    lines.out + "\n"
}

fn port_details(lines: &mut Lines, device: &Device, port: &Port, attributes: &PortAttributes) {
    lines.field("max_msg_sz", format!("{:#x}", attributes.max_msg_sz.unwrap_or(0)));
    lines.field(
        "port_cap_flags",
        format!("{:#010x}", port.port_cap_flags.unwrap_or_default().bits()),
    );
    let caps2 = attributes.port_cap_flags2.unwrap_or_default();
    lines.field("port_cap_flags2", format!("{:#06x}", caps2.bits()));
    let lanes = attributes.max_vl_num.unwrap_or(0);
    lines.coded("max_vl_num", named(lanes, 1, &["1", "2", "4", "8", "15"], "invalid value"), lanes);
    lines.field("bad_pkey_cntr", format!("{:#x}", attributes.bad_pkey_cntr.unwrap_or(0)));
    lines.field("qkey_viol_cntr", format!("{:#x}", attributes.qkey_viol_cntr.unwrap_or(0)));
    counts!(lines, port => sm_sl, pkey_tbl_len, gid_tbl_len);
    counts!(lines, attributes => subnet_timeout, init_type_reply);

    let width = port.active_width.unwrap_or(Width(0));
    let lanes = width.lanes().map_or("invalid width".into(), |lanes| lanes.to_string());
    lines.coded("active_width", lanes + "X", width.0);
    let speed = port.active_speed.unwrap_or(Speed(0));
    let gbps = speed.lane_gbps().map_or("invalid speed".into(), |gbps| format!("{gbps:.1} Gbps"));
    lines.coded("active_speed", gbps, speed.0);

    if device.attributes.as_ref().and_then(|a| a.transport_type) == Some(TransportType::IB) {
        let state = port.phys_state.map_or(0, |state| state.0);
        let states = [
            "SLEEP",
            "POLLING",
            "DISABLED",
            "PORT_CONFIGURATION TRAINNING",
            "LINK_UP",
            "LINK_ERROR_RECOVERY",
            "PHY TEST",
        ];
        lines.coded("phys_state", named(state, 1, &states, "invalid physical state"), state);
    }
}

fn gid(lines: &mut Lines, port: &Port, entry: &GidEntry) {
    let (gid, version) = match entry.kind {
        _ if entry.gid.interface_id().0 == 0 => return,
        Some(GidType::ROCE_V2) => (gid_as_c(entry.gid), ", RoCE v2"),
        Some(_) => (gid_in_full(entry.gid), ", RoCE v1"),
        None => return,
    };
    let version = if port.is_ethernet() { version } else { "" };
    lines.field(&format!("GID[{:3}]", entry.index), gid + version);
}
