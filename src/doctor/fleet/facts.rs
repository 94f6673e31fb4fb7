//! A host as a flat list of facts to compare. An unknown one is left out, and so never differs.

use crate::model::{Device, GidEntry, Host, IdleAdapter, Memlock, PciLink, Port, text};

pub const PRESENT: &str = "present";

/// What a host that lacks a fact is taken to have, where that is known.
pub fn when_absent(subject: &str, field: &str) -> Option<&'static str> {
    (field == PRESENT).then_some("no").or((subject == "environment").then_some("unset"))
}

/// With `identity`, also what must differ between hosts: GUIDs, LIDs and addresses.
pub fn each(host: &Host, identity: bool, mut take: impl FnMut(&str, &str, String)) {
    of_stack(host, Facts { subject: "host", take: &mut take });
    for (name, value) in &host.environment {
        take("environment", name, value.clone());
    }
    for device in &host.devices {
        of_device(device, identity, Facts { subject: &device.name, take: &mut take });
        for port in &device.ports {
            of_port(port, identity, Facts { subject: &device.port_name(port), take: &mut take });
        }
    }
}

/// The facts of one subject.
struct Facts<'a> {
    subject: &'a str,
    take: &'a mut dyn FnMut(&str, &str, String),
}

impl Facts<'_> {
    fn add(&mut self, field: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            (self.take)(self.subject, field, value.to_string());
        }
    }
}

fn of_stack(host: &Host, mut facts: Facts) {
    let stack = &host.stack;
    let memlock = |limit: Memlock| limit.soft_bytes.map_or("unlimited".into(), text::bytes);
    let required = |idle: &Vec<IdleAdapter>| idle.iter().filter(|card| !card.optional).count();
    facts.add("kernel", host.kernel.as_ref());
    facts.add("ib_uverbs", stack.ib_uverbs);
    facts.add("ib_umad", stack.ib_umad);
    facts.add("rdma_ucm", stack.rdma_ucm);
    facts.add("memlock", stack.memlock.map(memlock));
    facts.add("shared_namespaces", stack.shared_namespaces);
    facts.add("idle_adapters", stack.idle_adapters.as_ref().map(required));
    facts.add("gpus", stack.gpus.as_ref().map(|gpus| gpus.devices.len()));
    facts.add("peer_memory", stack.gpus.as_ref().and_then(|gpus| gpus.peer_memory));
}

fn of_device(device: &Device, identity: bool, mut facts: Facts) {
    facts.add(PRESENT, Some("yes"));
    facts.add("ports", Some(device.ports.len()));
    facts.add("fw_ver", device.fw_ver.as_ref());
    facts.add("board_id", device.board_id.as_ref());
    facts.add("hca_type", device.hca_type.as_ref());
    facts.add("driver", device.driver.as_ref());
    facts.add("function", device.function);
    facts.add("numa_node", device.numa_node);
    facts.add("pcie", device.pcie.first().and_then(PciLink::trained));
    facts.add("verbs", device.verbs.as_ref().map(|access| access.state));
    if identity {
        facts.add("node_guid", device.node_guid);
        facts.add("pci_address", device.pci_address.as_ref());
        facts.add("node_desc", device.node_desc.as_ref());
    }
}

fn of_port(port: &Port, identity: bool, mut facts: Facts) {
    facts.add("state", port.state);
    facts.add("phys_state", port.phys_state);
    facts.add("link_layer", port.link_layer);
    facts.add("rate_gbps", port.link_rate_gbps());
    facts.add("active_mtu", port.attributes.and_then(|attributes| attributes.active_mtu));
    // A name that begins "enx" is made of the MAC address.
    let netdev = port.netdev_name().unwrap_or("none");
    facts.add("netdev", Some(netdev).filter(|name| identity || !name.starts_with("enx")));
    facts.add("netdev_mtu", port.netdev.as_ref().and_then(|netdev| netdev.mtu));
    facts.add("gids", table(&port.gids, |entry| gid_slot(entry, identity)));
    facts.add("pkeys", table(&port.pkeys, |entry| format!("{}: {}", entry.index, entry.pkey)));
    let bond = port.bond.as_ref().zip(port.link_rate_gbps());
    facts.add("bond_gbps", bond.map(|(bond, own)| bond.joint_gbps(own)));
    if identity {
        facts.add("lid", port.lid);
        facts.add("sm_lid", port.sm_lid);
    }
}

fn table<Entry>(entries: &Option<Vec<Entry>>, slot: impl Fn(&Entry) -> String) -> Option<String> {
    Some(match entries.as_deref()? {
        [] => "empty".to_owned(),
        entries => text::list(entries.iter().map(slot)),
    })
}

fn gid_slot(entry: &GidEntry, identity: bool) -> String {
    let address = match entry.gid {
        gid if identity => gid.ip().to_string(),
        gid if gid.is_link_local() => "link-local".to_owned(),
        gid if gid.is_ipv4() => "IPv4".to_owned(),
        _ => "IPv6".to_owned(),
    };
    format!("{}: {} {address}", entry.index, text::list(entry.kind))
}
