//! The capability lists of `ibv_devinfo -v`, each in its own irregular form.

use super::lines::Lines;
use crate::model::host::{DeviceAttributes, DeviceCaps, QpTypes, TagMatching};

const INDENT: &str = "\t\t\t\t\t";

/// A line for each named bit that is set. Gives the bits that had no name.
fn named_bits(out: &mut String, bits: u64, names: &[(u32, &str)]) -> u64 {
    for (_, name) in names.iter().filter(|(bit, _)| bits >> bit & 1 == 1) {
        put!(out, "{INDENT}{name}");
    }
    names.iter().fold(bits, |rest, (bit, _)| rest & !(1 << bit))
}

fn all_bits(out: &mut String, bits: u64, names: &[(u32, &str)]) {
    let unknown = named_bits(out, bits, names);
    if unknown != 0 {
        put!(out, "{INDENT}Unknown flags: {unknown:#X}");
    }
}

pub fn device_flags(out: &mut String, caps: DeviceCaps) {
    let names =
        DeviceCaps::all().iter_names().map(|(name, cap)| (cap.bits().trailing_zeros(), name));
    all_bits(out, caps.bits(), &names.collect::<Vec<_>>());
}

fn qp_types(out: &mut String, types: QpTypes) {
    put!(out, "\t\tsupported_qp:");
    all_bits(out, types.bits().into(), &[(8, "SUPPORT_RAW_PACKET"), (4, "SUPPORT_UD")]);
}

fn on_demand_paging(out: &mut String, attributes: &DeviceAttributes) {
    let odp = attributes.odp_caps.unwrap_or_default();
    put!(out, "\tgeneral_odp_caps:");
    all_bits(out, odp.general_caps.bits(), &[(0, "ODP_SUPPORT"), (1, "ODP_SUPPORT_IMPLICIT")]);
    let names = [
        (0, "SUPPORT_SEND"),
        (1, "SUPPORT_RECV"),
        (2, "SUPPORT_WRITE"),
        (3, "SUPPORT_READ"),
        (4, "SUPPORT_ATOMIC"),
        (5, "SUPPORT_SRQ"),
    ];
    for (transport, operations) in [
        ("rc", odp.rc_odp_caps),
        ("uc", odp.uc_odp_caps),
        ("ud", odp.ud_odp_caps),
        ("xrc", attributes.xrc_odp_caps.unwrap_or_default()),
    ] {
        put!(out, "\t{transport}_odp_caps:");
        if operations.is_empty() {
            put!(out, "{INDENT}NO SUPPORT");
        }
        all_bits(out, operations.bits().into(), &names);
    }
}

pub fn extended(lines: &mut Lines, attributes: &DeviceAttributes) {
    let out = &mut lines.out;
    on_demand_paging(out, attributes);
    match attributes.completion_timestamp_mask.unwrap_or(0) {
        0 => put!(out, "\tcompletion_timestamp_mask not supported"),
        mask => put!(out, "\tcompletion timestamp_mask:\t\t\t{mask:#018x}"),
    }
    match attributes.hca_core_clock.unwrap_or(0) {
        0 => put!(out, "\tcore clock not supported"),
        khz => put!(out, "\thca_core_clock:\t\t\t{khz}kHZ"),
    }
    if let Some(caps) = attributes.raw_packet_caps.filter(|caps| !caps.is_empty()) {
        put!(out, "\traw packet caps:");
        let names = [
            (0, "C-VLAN stripping offload"),
            (1, "Scatter FCS offload"),
            (2, "IP csum offload"),
            (3, "Delay drop"),
        ];
        named_bits(out, caps.bits().into(), &names);
    }
    let caps = attributes.device_cap_flags_ex.unwrap_or_default().bits();
    put!(out, "\tdevice_cap_flags_ex:\t\t{caps:#X}");
    device_flags(out, DeviceCaps::from_bits_retain(caps >> 32 << 32));
    offloads(out, attributes);
    tag_matching(lines, attributes.tm_caps.unwrap_or_default());

    let out = &mut lines.out;
    let moderation = attributes.cq_mod_caps.unwrap_or_default();
    if moderation.max_cq_count != 0 && moderation.max_cq_period != 0 {
        put!(out, "\n\tcq moderation caps:\n\t\tmax_cq_count:\t{}", moderation.max_cq_count);
        put!(out, "\t\tmax_cq_period:\t{} us\n", moderation.max_cq_period);
    }
    if let Some(bytes @ 1..) = attributes.max_dm_size {
        put!(out, "\tmaximum available device memory:\t{bytes}Bytes\n");
    }
}

fn offloads(out: &mut String, attributes: &DeviceAttributes) {
    let tso = attributes.tso_caps.unwrap_or_default();
    put!(out, "\ttso_caps:\n\t\tmax_tso:\t\t\t{}", tso.max_tso as i32);
    if tso.max_tso != 0 {
        qp_types(out, tso.supported_qpts);
    }
    let rss = attributes.rss_caps.unwrap_or_default();
    put!(out, "\trss_caps:");
    put!(out, "\t\tmax_rwq_indirection_tables:\t\t\t{}", rss.max_rwq_indirection_tables);
    put!(out, "\t\tmax_rwq_indirection_table_size:\t\t\t{}", rss.max_rwq_indirection_table_size);
    put!(out, "\t\trx_hash_function:\t\t\t\t{:#x}", rss.rx_hash_function.bits());
    put!(out, "\t\trx_hash_fields_mask:\t\t\t\t{:#X}", rss.rx_hash_fields_mask.bits());
    if !rss.supported_qpts.is_empty() {
        qp_types(out, rss.supported_qpts);
    }
    put!(out, "\tmax_wq_type_rq:\t\t\t{}", attributes.max_wq_type_rq.unwrap_or(0));
    let pacing = attributes.packet_pacing_caps.unwrap_or_default();
    put!(out, "\tpacket_pacing_caps:");
    put!(out, "\t\tqp_rate_limit_min:\t{}kbps", pacing.qp_rate_limit_min);
    put!(out, "\t\tqp_rate_limit_max:\t{}kbps", pacing.qp_rate_limit_max);
    if pacing.qp_rate_limit_max != 0 {
        qp_types(out, pacing.supported_qpts);
    }
}

fn tag_matching(lines: &mut Lines, caps: TagMatching) {
    if caps.max_num_tags == 0 {
        return put!(lines.out, "\ttag matching not supported");
    }
    lines.field("max_rndv_hdr_size", caps.max_rndv_hdr_size);
    lines.field("max_num_tags", caps.max_num_tags);
    lines.field("max_ops", caps.max_ops);
    lines.field("max_sge", caps.max_sge);
    put!(lines.out, "\tflags:");
    named_bits(&mut lines.out, caps.flags.bits().into(), &[(0, "IBV_TM_CAP_RC")]);
}
