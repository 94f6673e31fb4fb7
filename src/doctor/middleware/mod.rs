//! What NCCL and UCX will choose on a host, and settings under which both will work.

pub mod nccl;
pub mod ucx;

use crate::model::*;

/// The variables that the models read, and so the only ones that a snapshot keeps.
pub const VARIABLES: &[&str] = &[
    "NCCL_IB_DISABLE",
    "NCCL_IB_HCA",
    "NCCL_IB_GID_INDEX",
    "NCCL_IB_ADDR_FAMILY",
    "NCCL_IB_ADDR_RANGE",
    "NCCL_IB_ROCE_VERSION_NUM",
    "NCCL_IB_ROUTABLE_FLID_GID_INDEX",
    "NCCL_IB_PKEY",
    "UCX_NET_DEVICES",
    "UCX_IB_GID_INDEX",
    "UCX_IB_ROCE_SUBNETS",
    "UCX_IB_PKEY",
];

type Ports<'a> = Vec<(&'a Device, &'a Port)>;

pub fn is_usable(device: &Device, port: &Port) -> bool {
    port.is_active()
        && device.verbs_fault().is_none()
        && matches!(port.link_layer, Some(LinkLayer::INFINIBAND | LinkLayer::ETHERNET))
}

/// `10.0.0.0/8`.
fn subnet(text: &str) -> Option<(std::net::IpAddr, u8)> {
    let (ip, length) = text.trim().split_once('/')?;
    let (ip, length): (std::net::IpAddr, u8) = (ip.parse().ok()?, length.parse().ok()?);
    (length <= if ip.is_ipv4() { 32 } else { 128 }).then_some((ip, length))
}

/// Which of the two take this slot of a port's GID table.
pub fn gid_picked_by(host: &Host) -> impl Fn(&Device, &Port, u32) -> Vec<&'static str> {
    let nccl_ports = nccl::ports(host).into_iter();
    let by_nccl: Vec<_> = nccl_ports
        .map(|(device, port)| (&device.name, port.port, nccl::gid_index(host, port)))
        .collect();
    move |device, port, index| {
        let by_ucx = ucx::selects(host, device, port)
            && ucx::gid(host, port).is_ok_and(|entry| entry.index == index);
        let picks = [
            by_nccl.contains(&(&device.name, port.port, Some(index))).then_some("nccl"),
            by_ucx.then_some("ucx"),
        ];
        picks.into_iter().flatten().collect()
    }
}

/// The ports that a job should use: those of the kind of card that has the most bandwidth.
pub fn best_ports(host: &Host) -> Ports<'_> {
    let has_address = |port: &Port| {
        port.gids.is_none() || port.gids().iter().any(|entry| !entry.gid.is_link_local())
    };
    let mut ports: Ports = host
        .ports()
        .filter(|(device, port)| {
            is_usable(device, port) && (!port.is_ethernet() || has_address(port))
        })
        .collect();
    if ports.iter().any(|(device, _)| !device.is_vf()) {
        ports.retain(|(device, _)| !device.is_vf());
    }
    let kind = |(device, port): &(&Device, &Port)| (port.link_layer, device.hca_type.clone());
    let bandwidth = |one: &&(&Device, &Port)| {
        ports
            .iter()
            .filter(|other| kind(other) == kind(one))
            .filter_map(|(_, port)| port.rate_gbps)
            .sum::<f64>() as u64
    };
    let best = ports.iter().max_by_key(bandwidth).map(kind);
    ports.retain(|port| Some(kind(port)) == best);
    ports
}

pub fn port_list(ports: &Ports) -> String {
    ports.iter().map(|(device, port)| ucx::name(device, port)).collect::<Vec<_>>().join(",")
}

/// For a shell. A device's name may hold anything.
pub fn quoted(value: &str) -> String {
    let is_plain =
        value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_:,=./-".contains(&byte));
    // zsh expands a value that begins with an equals sign.
    if is_plain && !value.starts_with('=') {
        value.to_owned()
    } else {
        format!("'{}'", value.replace('\'', r"'\''"))
    }
}

pub fn hca_fix(host: &Host) -> String {
    match best_ports(host) {
        none if none.is_empty() => "no port is fit for NCCL yet".into(),
        ports => format!("  export NCCL_IB_HCA={}", quoted(&format!("={}", port_list(&ports)))),
    }
}

/// The variables to set and, with `None`, those now set that are to go. Empty if no port will do.
pub fn working_settings(host: &Host) -> Vec<(&'static str, Option<String>)> {
    let ports = best_ports(host);
    let Some((_, first)) = ports.first() else { return Vec::new() };
    let mut wanted = vec![
        ("NCCL_IB_HCA", format!("={}", port_list(&ports))),
        ("UCX_NET_DEVICES", port_list(&ports)),
    ];
    if let Some(key) = first.full_pkey().filter(|key| key.index != 0) {
        wanted.extend([
            ("NCCL_IB_PKEY", key.index.to_string()),
            ("UCX_IB_PKEY", key.pkey.partition().to_string()),
        ]);
    }
    if let Some(best) =
        first.gids().iter().min_by_key(|entry| entry.preference()).filter(|_| first.is_ethernet())
    {
        wanted.extend((!best.gid.is_ipv4()).then(|| ("NCCL_IB_ADDR_FAMILY", "AF_INET6".into())));
        wanted.extend(
            (best.kind == Some(GidType::ROCE_V1)).then(|| ("NCCL_IB_ROCE_VERSION_NUM", "1".into())),
        );
        wanted.extend(
            (first.gids()[0].index != 0).then(|| ("UCX_IB_GID_INDEX", best.index.to_string())),
        );
    }
    let setting = |&name: &&'static str| match wanted.iter().find(|(wanted, _)| *wanted == name) {
        Some((_, value)) => Some((name, Some(value.clone()))),
        None => host.setting(name).map(|_| (name, None)),
    };
    VARIABLES.iter().filter_map(setting).collect()
}
