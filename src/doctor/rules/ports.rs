//! Links, and adapters that are unlike their siblings.

use std::collections::HashMap;

use crate::doctor::*;

pub fn none_active(facts: &Facts) -> Looks {
    let mut ports = facts.host.ports().map(|(_, port)| port);
    if ports.clone().next().is_none() {
        return Vec::new();
    }
    of_host(match ports.clone().any(Port::is_active) {
        true => FINE,
        false if ports.any(|port| port.state.is_none()) => unknown("every port's state"),
        false => critical("no port is active", "ibv devices shows each port's state"),
    })
}

fn card(device: &Device) -> Option<&str> {
    Some(device.pci_address.as_deref()?.rsplit_once('.')?.0)
}

/// A card's second port is often left uncabled, and a VF unassigned. An address shows use.
fn is_spare(host: &Host, device: &Device, port: &Port) -> bool {
    let had_lid = port.lid.is_some_and(|lid| !matches!(lid.0, 0 | 0xffff));
    let in_use = had_lid || port.address.is_some_and(|ip| !Gid::from(ip).is_link_local());
    let on_card = |other: &Device| {
        other.name == device.name || (card(device).is_some() && card(other) == card(device))
    };
    !in_use && host.ports().any(|(other, port)| port.is_active() && on_card(other))
}

pub fn down(facts: &Facts) -> Looks {
    facts.each_port(|device, port| {
        let (problem, fix) = port.why_inactive();
        let parent = facts.host.devices.iter().find(|parent| parent.pci_address.is_some() && parent.pci_address == device.physfn);
        let parent = parent.filter(|parent| !port.is_ethernet() && parent.ports.iter().any(Port::is_active));
        Some(match (port.state, parent) {
            (None, _) => unknown("its state"),
            (Some(PortState::DOWN), Some(_)) if device.node_guid == Some(Guid(0)) => return None,
            (Some(PortState::DOWN), Some(parent)) => warning(
                format!("this VF is down, though its PF {} is active", parent.name),
                "switch on virtualization at the subnet manager (virt_enabled 2), and check the VF's link policy",
            ),
            (Some(PortState::DOWN), _) if is_spare(facts.host, device, port) => {
                Look::Fine(Some("it is down, and taken for an unused port of a working card".into()))
            }
            (Some(PortState::DOWN), _) => warning(format!("it {problem}"), fix),
            _ => FINE,
        })
    })
}

pub fn no_manager(facts: &Facts) -> Looks {
    facts.each_port(|_, port| {
        let (problem, fix) = port.why_inactive();
        match port.state.filter(|_| !port.is_ethernet())? {
            PortState::DOWN => None,
            _ if port.is_active() => Some(FINE),
            _ => Some(critical(format!("it {problem}"), fix)),
        }
    })
}

/// Ports of one model of card, in one mode, are expected to be alike.
pub(super) fn family(device: &Device) -> Option<&str> {
    device.board_id.as_deref().or(device.hca_type.as_deref())
}

pub fn rate(facts: &Facts) -> Looks {
    let mut fastest = HashMap::new();
    let is_judged = |device: &Device, port: &Port| port.is_active() && !device.is_software();
    let key = |device: &Device, port: &Port| {
        (family(device).unwrap_or(&device.name).to_owned(), port.link_layer, device.is_vf())
    };
    for (device, port) in facts.host.ports().filter(|(device, port)| is_judged(device, port)) {
        let best = fastest.entry(key(device, port)).or_insert((device, port));
        if port.rate_gbps > best.1.rate_gbps {
            *best = (device, port);
        }
    }
    let described = |port: &Port| {
        let link = port
            .active_width
            .zip(port.active_speed)
            .map(|(width, speed)| format!(" ({})", link_label(width, speed)));
        format!("{} Gb/s{}", port.rate_gbps.unwrap_or_default(), link.unwrap_or_default())
    };
    facts.each_port(|device, port| {
        let (sibling, best) =
            fastest.get(&key(device, port)).filter(|_| is_judged(device, port))?;
        Some(match port.rate_gbps {
            None => unknown("its rate"),
            rate if rate < best.rate_gbps => warning(
                format!(
                    "it runs at {}, and {} at {}",
                    described(port),
                    sibling.port_name(best),
                    described(best)
                ),
                "reseat or replace the cable, and check the switch port's settings",
            ),
            _ => FINE,
        })
    })
}

/// The value that most have; of two that tie, the greater.
pub(super) fn commonest<T: Ord + std::hash::Hash>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = HashMap::<T, usize>::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_iter().max_by(|a, b| (a.1, &a.0).cmp(&(b.1, &b.0))).map(|(value, _)| value)
}

pub fn firmware(facts: &Facts) -> Looks {
    facts.each_device(|device| {
        let Some((board, own)) = device.board_id.as_ref().zip(device.fw_ver.as_ref()) else {
            return (!device.is_software()).then(|| unknown("its board and firmware"));
        };
        let siblings = facts.host.devices.iter().filter(|other| other.board_id == device.board_id);
        let usual = commonest(siblings.filter_map(|other| other.fw_ver.as_ref()))?;
        let evidence = format!("its firmware is {own}, and other {board} boards have {usual}");
        Some(if own == usual {
            FINE
        } else {
            warning(evidence, "bring the boards to one version, then reset them")
        })
    })
}

pub fn zero_guid(facts: &Facts) -> Looks {
    facts.each_device(|device| {
        let fix = match device.is_vf() {
            true => "on the host, give the VF its GUIDs (or on RoCE its MAC address), then rebind it:\n  ip link set PF vf N node_guid GUID port_guid GUID",
            false => "write a GUID with the vendor's firmware tool",
        };
        Some(match device.node_guid {
            None => unknown("its GUID"),
            // EFA has none by design.
            Some(Guid(0)) if device.driver.as_deref() == Some("efa") => return None,
            Some(Guid(0)) if device.ports.iter().all(Port::is_ethernet) => warning("its node GUID is zero, which confuses librdmacm", fix),
            Some(Guid(0)) => critical("its node GUID is zero, so it cannot join the subnet", fix),
            Some(_) => FINE,
        })
    })
}

pub fn pcie(facts: &Facts) -> Looks {
    facts.each_device(|device| {
        if device.is_vf() || device.is_software() {
            return None;
        }
        let Some((speed, width)) = device.pcie.first().and_then(|own| own.max_speed_gts.zip(own.max_width)) else {
            return Some(unknown("its PCIe link"));
        };
        // A faster generation makes up for fewer lanes. A bridge that reports width 0 has no link.
        let links = device.pcie.iter().filter_map(|link| Some((link, link.speed_gts?, link.width.filter(|&width| width > 0)?)));
        let slowest = links.min_by(|a, b| (a.1 * f64::from(a.2)).total_cmp(&(b.1 * f64::from(b.2))));
        Some(match slowest {
            None => unknown("its PCIe link"),
            Some((link, now, lanes)) if now * f64::from(lanes) < speed * f64::from(width) => warning(
                format!("PCIe runs at {now} GT/s x{lanes} at {}, and the card can do {speed} GT/s x{width}", link.pci_address),
                "reseat the card, or move it to a slot that is as fast and as wide",
            ),
            Some(_) => FINE,
        })
    })
}
