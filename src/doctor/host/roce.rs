//! GIDs, subnets and MTUs on RoCE.

use super::Facts;
use super::norm::Norm;
use crate::doctor::outcome::{Outcome, Outcomes, PASSED, critical, unknown, warning};
use crate::model::{Device, Host, Port, Protocol, RoceAddress, Role, same_subnet};

/// A bond's member has the bond's addresses only while it is in use, so it is not judged here.
fn is_judged(device: &Device, port: &Port) -> bool {
    port.is_active()
        && device.protocol(port) == Some(Protocol::ROCE)
        && matches!(port.role, Role::RAIL | Role::OTHER)
}

fn each_roce_port(facts: &Facts, judge: impl Fn(&Device, &Port) -> Option<Outcome>) -> Outcomes {
    facts.each_port(|device, port| is_judged(device, port).then(|| judge(device, port))?)
}

/// Whether the port is one that a job would miss.
fn needs_address(host: &Host, device: &Device, port: &Port) -> bool {
    host.rivals_the_rails(port) && !host.is_spare_vf(device)
}

pub fn no_gid(facts: &Facts) -> Outcomes {
    let others_have = facts.host.ports().any(|(_, port)| {
        port.is_active() && port.role.reaches_other_hosts() && !port.gids().is_empty()
    });
    each_roce_port(facts, |device, port| {
        let judge = if others_have { warning } else { critical };
        Some(match port.gids.as_deref() {
            None => unknown("its GIDs"),
            Some([]) if !needs_address(facts.host, device, port) => return None,
            Some([]) => judge(
                "it has no GID in this network namespace",
                "give the pod a macvlan interface, a VF or host networking",
            ),
            Some(_) => PASSED,
        })
    })
}

pub fn link_local(facts: &Facts) -> Outcomes {
    each_roce_port(facts, |device, port| {
        let netdev = port.netdev_name().unwrap_or("INTERFACE");
        Some(match port.gids.as_deref() {
            None => unknown("its GIDs"),
            Some(_) if port.best_gid().is_some() => PASSED,
            Some([]) => return None,
            Some(_) if !needs_address(facts.host, device, port) => return None,
            Some(_) => warning(
                "its only GIDs are link-local, and cross no router",
                format!("  ip address add ADDRESS/PREFIX dev {netdev}"),
            ),
        })
    })
}

/// The kernel makes slot 0 from the MAC address, and can miss a change of it.
pub fn stale_gid(facts: &Facts) -> Outcomes {
    each_roce_port(facts, |_, port| {
        let first = port.gid_at(0).filter(|entry| entry.gid.is_link_local());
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
            PASSED
        } else {
            warning(evidence, format!("  ip link set {name} down && ip link set {name} up"))
        })
    })
}

pub fn shared_subnet(facts: &Facts) -> Outcomes {
    const FIX: &str = "give each address its own routing table, or at least:\n  \
                       sysctl net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2";
    let host = facts.host;
    let has = |port: &Port, address: &RoceAddress| {
        port.gids().iter().any(|entry| entry.gid == address.ip.into())
    };
    each_roce_port(facts, |device, port| {
        let Some(all) = &host.addresses else { return Some(unknown("its subnet")) };
        // The two halves of one card leave by the same cable, whichever of them answers.
        let is_on_its_cable = |address: &RoceAddress| {
            has(port, address)
                || host.ports().any(|twin| device.shares_cable(port, twin) && has(twin.1, address))
        };
        let is_exposed = |own: &&RoceAddress| own.ip.is_ipv4() && !own.own_arp && !own.own_route;
        for own in all.iter().filter(|address| has(port, address)).filter(is_exposed) {
            let mut neighbours =
                all.iter().filter(|other| same_subnet(own.ip, other.ip, own.prefix_len));
            if let Some(other) = neighbours.find(|other| !is_on_its_cable(other)) {
                let evidence = format!(
                    "{} ({}/{}) shares its subnet with {}, and either may answer ARP for it",
                    own.interface, own.ip, own.prefix_len, other.interface
                );
                return Some(warning(evidence, FIX));
            }
        }
        Some(PASSED)
    })
}

pub fn mtu(facts: &Facts) -> Outcomes {
    let host = facts.host;
    let mtu = |port: &Port| port.netdev.as_ref()?.mtu;
    each_roce_port(facts, |device, port| {
        if host.is_spare_vf(device) {
            return None;
        }
        let Some(own) = mtu(port) else { return Some(unknown("its interface's MTU")) };
        let siblings = host.ports().filter(|(other, its_port)| {
            is_judged(other, its_port)
                && its_port.role == port.role
                && other.board() == device.board()
                && !host.is_spare_vf(other)
        });
        let mtus = siblings.filter_map(|(_, port)| Some((mtu(port)?, port.netdev_name()?)));
        let name = port.netdev_name()?;
        Some(match Norm::among(mtus.collect())? {
            Norm { value, .. } if value == own => PASSED,
            Norm { value, is_majority: true, .. } => warning(
                format!("{name} has MTU {own}, and most of its siblings have {value}"),
                format!("  ip link set {name} mtu {value}"),
            ),
            Norm { value, example, .. } => warning(
                format!("{name} has MTU {own}, and {example} has {value}"),
                format!(
                    "give both the MTU that their network carries; if that is {value}:\n  \
                     ip link set {name} mtu {value}"
                ),
            ),
        })
    })
}
