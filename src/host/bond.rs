//! The bond that a port's interface is, or belongs to.

use super::pci;
use super::sysfs::{Dir, number, string};
use crate::model::host::{Bond, BondMember};

/// `interfaces` are the names under which the port is known, the likeliest first.
pub fn read<'a>(root: &Dir, mut interfaces: impl Iterator<Item = &'a str>) -> Option<Bond> {
    let net = root.dir("class/net").ok()?;
    let is_bond = |name: &String| net.has(&format!("{name}/bonding"));
    let name = interfaces.find_map(|interface| {
        let itself = Some(interface.to_owned()).filter(is_bond);
        itself.or_else(|| net.link_name(&format!("{interface}/master")).filter(is_bond))
    })?;
    let setting = |file: &str| net.get(&format!("{name}/bonding/{file}"), string);
    // The kernel writes `802.3ad 4`.
    let mode = setting("mode").and_then(|mode| Some(mode.split(' ').next()?.to_owned()));
    let members = setting("slaves").unwrap_or_default();
    let members = members.split_whitespace().map(|name| member(&net, name)).collect();
    Some(Bond { name, mode, members })
}

fn member(net: &Dir, name: &str) -> BondMember {
    let file = |file: &str| format!("{name}/{file}");
    let link = net.get(&file("bonding_slave/mii_status"), |status| Some(status == "up"));
    let carrier = || net.get(&file("carrier"), |carrier| Some(carrier == "1"));
    let mbps = net.get(&file("speed"), number::<i32>);
    BondMember {
        name: name.to_owned(),
        pci_address: net.link_name(&file("device")).filter(|name| pci::is_address(name)),
        up: link.or_else(carrier),
        backup: net.get(&file("bonding_slave/state"), |state| Some(state == "backup")),
        speed_gbps: mbps.map(|mbps| f64::from(mbps) / 1000.0),
        rdma_device: net.list(&file("device/infiniband")).into_iter().next(),
    }
}
