//! A host as a flat list of facts to compare. One that is unknown is left out, and so never differs.

use crate::model::*;

pub const PRESENT: &str = "present";

/// What a host that lacks a fact is taken to have, where that is known.
pub fn when_absent(subject: &str, field: &str) -> Option<&'static str> {
    (field == PRESENT).then_some("no").or((subject == "environment").then_some("unset"))
}

/// With `identity`, also what must differ between hosts: GUIDs, LIDs and addresses.
pub fn each(host: &Host, identity: bool, mut take: impl FnMut(&str, &str, String)) {
    macro_rules! facts {
        ($subject:expr; $($field:tt: $value:expr),* $(,)?) => {{
            let subject: &str = $subject;
            $(if let Some(value) = $value { take(subject, $field, value.to_string()) })*
        }};
    }
    let stack = &host.stack;
    let memlock =
        stack.memlock.map(|limit| limit.soft_bytes.map_or("unlimited".into(), text::bytes));
    let idle_adapters = stack.idle_adapters.as_ref();
    let idle_adapters = idle_adapters.map(|all| all.iter().filter(|card| !card.optional).count());
    facts!("host"; "kernel": &host.kernel, "ib_uverbs": stack.ib_uverbs, "ib_umad": stack.ib_umad,
        "rdma_ucm": stack.rdma_ucm, "memlock": memlock,
        "shared_namespaces": stack.shared_namespaces, "idle_adapters": idle_adapters,
        "gpus": stack.gpus.as_ref().map(|gpus| gpus.devices.len()), "peer_memory": stack.gpus.as_ref().and_then(|gpus| gpus.peer_memory));
    for (name, value) in &host.environment {
        facts!("environment"; name: Some(value));
    }
    for device in &host.devices {
        let pcie = device
            .pcie
            .first()
            .and_then(|link| Some(format!("{} GT/s x{}", link.speed_gts?, link.width?)));
        facts!(&device.name; PRESENT: Some("yes"), "ports": Some(device.ports.len()), "fw_ver": &device.fw_ver,
            "board_id": &device.board_id, "hca_type": &device.hca_type, "driver": &device.driver, "function": device.function,
            "numa_node": device.numa_node, "pcie": pcie, "verbs": device.verbs.as_ref().map(|access| access.state));
        if identity {
            facts!(&device.name; "node_guid": device.node_guid, "pci_address": &device.pci_address, "node_desc": &device.node_desc);
        }
        for port in &device.ports {
            let gid = |entry: &GidEntry| {
                let family = if entry.gid.is_link_local() {
                    "link-local"
                } else if entry.gid.is_ipv4() {
                    "IPv4"
                } else {
                    "IPv6"
                };
                let address = if identity { entry.gid.ip().to_string() } else { family.to_owned() };
                format!("{}: {} {address}", entry.index, text::list(entry.kind))
            };
            let table = |entries: Vec<String>| {
                if entries.is_empty() { "empty".into() } else { text::list(entries) }
            };
            let gids = port.gids.as_ref().map(|entries| table(entries.iter().map(gid).collect()));
            let pkeys = port.pkeys.as_ref().map(|entries| {
                table(entries.iter().map(|e| format!("{}: {}", e.index, e.pkey)).collect())
            });
            // A name that begins "enx" is made of the MAC address.
            let netdev = Some(port.netdev_name().unwrap_or("none"))
                .filter(|name| identity || !name.starts_with("enx"));
            facts!(&device.port_name(port); "state": port.state, "phys_state": port.phys_state, "link_layer": port.link_layer,
                "rate_gbps": port.link_rate_gbps(), "active_mtu": port.attributes.and_then(|attributes| attributes.active_mtu),
                "netdev": netdev, "netdev_mtu": port.netdev.as_ref().and_then(|netdev| netdev.mtu), "gids": gids, "pkeys": pkeys);
            let bond = port.bond.as_ref().zip(port.link_rate_gbps());
            facts!(&device.port_name(port); "bond_gbps": bond.map(|(bond, own)| bond.joint_gbps(own)));
            if identity {
                facts!(&device.port_name(port); "lid": port.lid, "sm_lid": port.sm_lid);
            }
        }
    }
}
