//! The network interface behind a port.

use super::Scope;
use super::sysfs::{Dir, number, parsed, string};
use crate::model::host::{Netdev, Port};

pub fn read(root: &Dir, device: &Dir, name: String, port: &Port, scope: Scope) -> Netdev {
    let dir = root.dir(&format!("class/net/{name}"));
    let dir = dir.or_else(|_| device.dir(&format!("device/net/{name}")));
    let mut netdev = Netdev { name, ..Netdev::default() };
    let Ok(dir) = dir else { return netdev };
    netdev.mtu = dir.get("mtu", number);
    netdev.speed_gbps = dir.get("speed", number::<i32>).map(|mbps| f64::from(mbps) / 1000.0);
    if port.is_ethernet() {
        let is_bridge = |master: String| master == "ovs-system" || dir.has("master/bridge");
        netdev.bridged = Some(dir.has("brport") || dir.link_name("master").is_some_and(is_bridge));
    }
    if scope.details || !port.is_active() {
        let flags = dir.get("flags", number::<i32>);
        netdev.admin_up = flags.map(|flags| flags & libc::IFF_UP != 0);
        // An interface that is switched off refuses to say whether it has a carrier.
        let carrier = dir.get("carrier", number::<u8>).map(|carrier| carrier == 1);
        netdev.up = carrier.or_else(|| dir.get("operstate", |state| Some(state == "up")));
    }
    if scope.details {
        netdev.mac = dir.get("address", string);
        netdev.pkey = dir.get("pkey", parsed);
    }
    netdev
}

/// For a port whose GID table names no interface.
pub fn name(device: &Dir, port: &Port, only_port: bool) -> Option<String> {
    device.get("parent", string).or_else(|| on_same_adapter(device, port, only_port))
}

/// An adapter's interfaces count their ports from 0, in `dev_port` or, on old kernels, `dev_id`.
/// Partition children and switch representors share the folder, under longer names.
pub fn on_same_adapter(device: &Dir, port: &Port, only_port: bool) -> Option<String> {
    let is_this_port = |name: &String| {
        let position = |file| device.get(&format!("device/net/{name}/{file}"), number::<u8>);
        position("dev_port").max(position("dev_id")).unwrap_or(0).checked_add(1) == Some(port.port)
    };
    let names = device.list("device/net").into_iter();
    names.filter(|name| only_port || is_this_port(name)).min_by_key(String::len)
}
