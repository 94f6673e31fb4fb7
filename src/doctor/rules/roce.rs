//! GIDs, subnets and MTUs on RoCE.

use super::ports::{commonest, family};
use crate::doctor::*;

fn each_roce_port(facts: &Facts, look: impl Fn(&Device, &Port) -> Option<Look>) -> Looks {
    facts.each_port(|device, port| {
        (port.is_active() && device.protocol(port) == Some(Protocol::ROCE))
            .then(|| look(device, port))?
    })
}

/// A host keeps VFs that nothing uses yet. A container that has only VFs uses them.
fn is_spare_vf(host: &Host, device: &Device) -> bool {
    device.is_vf()
        && host
            .devices
            .iter()
            .any(|other| other.pci_address.is_some() && other.pci_address == device.physfn)
}

pub fn no_gid(facts: &Facts) -> Looks {
    let others_have =
        facts.host.ports().any(|(_, port)| port.is_active() && !port.gids().is_empty());
    each_roce_port(facts, |device, port| {
        let judge = if others_have { warning } else { critical };
        Some(match port.gids.as_deref() {
            None => unknown("its GIDs"),
            Some([]) if is_spare_vf(facts.host, device) => return None,
            Some([]) => judge(
                "it has no GID in this network namespace",
                "give the pod a macvlan interface, a VF or host networking",
            ),
            Some(_) => FINE,
        })
    })
}

pub fn link_local(facts: &Facts) -> Looks {
    each_roce_port(facts, |device, port| {
        let netdev = port.netdev_name().unwrap_or("INTERFACE");
        Some(match port.gids.as_deref() {
            None => unknown("its GIDs"),
            Some(gids) if gids.iter().any(|entry| !entry.gid.is_link_local()) => FINE,
            Some(gids) if gids.is_empty() || is_spare_vf(facts.host, device) => return None,
            Some(_) => warning(
                "its only GIDs are link-local, and cross no router",
                format!("  ip address add ADDRESS/PREFIX dev {netdev}"),
            ),
        })
    })
}

/// The kernel makes slot 0 from the MAC address, and can miss a change of it.
pub fn stale_gid(facts: &Facts) -> Looks {
    each_roce_port(facts, |_, port| {
        let first =
            port.gids().first().filter(|entry| entry.index == 0 && entry.gid.is_link_local());
        let netdev = port.netdev.as_ref();
        let Some((first, mac)) = first.zip(netdev.and_then(|netdev| netdev.mac.as_ref())) else {
            return Some(unknown("its default GID and MAC address"));
        };
        let [.., a, b, c, 0xff, 0xfe, d, e, f] = first.gid.0 else { return None };
        let derived = [a ^ 2, b, c, d, e, f].map(|byte| format!("{byte:02x}")).join(":");
        let name = port.netdev_name()?;
        let evidence = format!(
            "its GID {} was made from the MAC address {derived}, and {name} has {mac}",
            first.gid
        );
        Some(if derived.eq_ignore_ascii_case(mac.trim()) {
            FINE
        } else {
            warning(evidence, format!("  ip link set {name} down && ip link set {name} up"))
        })
    })
}

pub fn shared_subnet(facts: &Facts) -> Looks {
    each_roce_port(facts, |_, port| {
        let Some(all) = &facts.host.addresses else { return Some(unknown("its subnet")) };
        let is_own =
            |address: &&RoceAddress| port.gids().iter().any(|entry| entry.gid == address.ip.into());
        let exposed = all
            .iter()
            .filter(is_own)
            .filter(|own| own.ip.is_ipv4() && !own.own_arp && !own.own_route);
        let mut clashes = exposed.filter_map(|own| {
            Some((
                own,
                all.iter()
                    .filter(|other| !is_own(other))
                    .find(|other| same_subnet(own.ip, other.ip, own.prefix_len))?,
            ))
        });
        Some(clashes.next().map_or(FINE, |(own, other)| {
            let evidence = format!("{} ({}/{}) shares its subnet with {}, and either may answer ARP for it", own.interface, own.ip, own.prefix_len, other.interface);
            warning(evidence, "give each address its own routing table, or at least:\n  sysctl net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2")
        }))
    })
}

pub fn mtu(facts: &Facts) -> Looks {
    let mtu = |port: &Port| port.netdev.as_ref()?.mtu;
    each_roce_port(facts, |device, port| {
        if is_spare_vf(facts.host, device) {
            return None;
        }
        let Some(own) = mtu(port) else { return Some(unknown("its interface's MTU")) };
        let is_sibling = |(other, port): &(&Device, &Port)| {
            port.is_active()
                && port.is_ethernet()
                && family(other) == family(device)
                && !is_spare_vf(facts.host, other)
        };
        let usual =
            commonest(facts.host.ports().filter(is_sibling).filter_map(|(_, port)| mtu(port)))?;
        let name = port.netdev_name()?;
        let evidence = format!("{name} has MTU {own}, and its siblings have {usual}");
        Some(if own == usual {
            FINE
        } else {
            warning(evidence, format!("  ip link set {name} mtu {usual}"))
        })
    })
}
