//! The ways onto the network that this host can offer a peer.

use std::net::IpAddr;

use super::{Part, soft, support};
use crate::advice;
use crate::host::{self, Machine, Scope};
use crate::model::{
    Cause, Device, End, Failure, Gid, GidEntry, GidType, Host, PKey, PKeyEntry, Port, PortFlags,
    PortRef, Protocol, SOFT, Selector, Stage, text,
};
use crate::sys::interfaces::{self, InterfaceAddress};

/// The most ends that are offered, and the most keys with each.
pub const MOST_ENDS: usize = 128;
pub const MOST_PKEYS: usize = 128;

/// What the user has pinned down. The rest is chosen.
#[derive(Clone, Default)]
pub struct Constraints {
    pub selector: Selector,
    pub gid_index: Option<u32>,
    pub bind: Option<IpAddr>,
    pub pkey: Option<PKey>,
    /// The part that the end must be able to take in a multicast group.
    pub multicast: Option<Part>,
}

impl Constraints {
    /// For those who do not listen, an address that picks no port is a mistake.
    pub fn require_bound(&self, ends: &[End]) -> Result<(), Failure> {
        match self.bind.filter(|_| ends.iter().all(|end| end.ip != self.bind)) {
            Some(ip) => Err(Failure::new(
                Stage::FindDevice,
                Cause::NoAddress,
                format!("no usable RDMA port has the address {ip}"),
                "ibv devices lists the addresses",
            )),
            None => Ok(()),
        }
    }
}

/// The usable ends, best first; or the first reason that there is none.
pub fn find(constraints: &Constraints) -> Result<Vec<End>, Failure> {
    if constraints.selector.device.as_deref() == Some(SOFT) {
        return soft::ends(constraints.bind, constraints.pkey)
            .map(|ends| ends.into_iter().take(MOST_ENDS).collect());
    }
    let scope = Scope { stack: false, ..Scope::ALL };
    let mut host = Machine::live()?.read(scope, constraints.selector.device.as_deref())?;
    host::narrow(&mut host, &constraints.selector)?;
    let addresses = interfaces::addresses();
    let (mut ends, mut reason) = (Vec::new(), None);
    for (device, port) in candidates(&host, &constraints.selector)? {
        match of_port(device, port, &addresses, constraints) {
            Ok(own) => ends.extend(own),
            Err(failure) => reason = reason.or(Some(failure)),
        }
    }
    // An address that a port has picks that port. Another is only the rendezvous's.
    if ends.iter().any(|end| end.ip.is_some() && end.ip == constraints.bind) {
        ends.retain(|end| end.ip == constraints.bind);
    }
    ends.sort_by_key(|end| {
        (
            end.protocol == Protocol::ROCE && end.gid.is_ipv6_link_local(),
            end.role(),
            end.gid_type == Some(GidType::ROCE_V1),
        )
    });
    ends.truncate(MOST_ENDS);
    match ends.is_empty() {
        true => Err(reason.unwrap_or_else(|| advice::stack::no_device(&host))),
        false => Ok(ends),
    }
}

/// The ports that the user named, or else those that reach other hosts.
pub fn candidates<'a>(host: &'a Host, selector: &Selector) -> Result<Vec<PortRef<'a>>, Failure> {
    let ports =
        if selector.device.is_some() { host.ports().collect() } else { host.default_ports() };
    if ports.is_empty() && host.ports().next().is_some() {
        let message = "no port here reaches other hosts";
        let hint = "ibv devices shows what each port is for; -d takes one all the same";
        return Err(Failure::new(Stage::Port, Cause::NoDevice, message, hint));
    }
    Ok(ports)
}

fn of_port(
    device: &Device,
    port: &Port,
    addresses: &[InterfaceAddress],
    constraints: &Constraints,
) -> Result<Vec<End>, Failure> {
    let name = device.port_name(port);
    advice::stack::require_usable(device)?;
    let (protocol, attributes) = (device.protocol(port), port.attributes.unwrap_or_default());
    let (true, Some(protocol), Some(mtu)) = (port.is_active(), protocol, attributes.active_mtu)
    else {
        return Err(advice::port::inactive(&device.name, port));
    };

    if let Some(part) = constraints.multicast {
        support::require_multicast(device, protocol, part)?;
    }
    if protocol == Protocol::IWARP && constraints.pkey.is_some() {
        return Err(support::refusal(
            &device.name,
            "partitions",
            "iWARP has none: leave out --pkey",
        ));
    }

    let allowed = |entry: &&PKeyEntry| {
        constraints.pkey.is_none_or(|key| key.partition() == entry.pkey.partition())
    };
    let pkeys: Vec<_> = port.pkeys().iter().filter(allowed).take(MOST_PKEYS).copied().collect();
    if let Some(key) = constraints.pkey.filter(|_| pkeys.is_empty()) {
        let message = format!("{name} is not in partition {}", key.partition());
        return Err(Failure::new(
            Stage::Partition,
            Cause::NotFound,
            message,
            "ibv pkey lists its partitions",
        ));
    }

    let end = |entry: &GidEntry| {
        let netdev = entry.netdev.as_deref().or(port.netdev_name());
        let on_interface = addresses.iter().filter(|address| Some(&*address.interface) == netdev);
        let address = on_interface
            .filter(|address| protocol != Protocol::ROCE || address.ip == entry.gid.ip())
            .min_by_key(|address| {
                (Some(address.ip) != constraints.bind, Gid::from(address.ip).is_link_local())
            });
        let by_lid = matches!(protocol, Protocol::INFINIBAND | Protocol::OMNI_PATH);
        let grh_required =
            attributes.flags.is_some_and(|flags| flags.contains(PortFlags::GRH_REQUIRED));
        End {
            device: device.name.clone(),
            port: port.port,
            protocol,
            role: Some(port.role),
            software: device.is_software(),
            rate_gbps: port.rate_gbps,
            mtu,
            lid: port.lid.unwrap_or_default(),
            gid_index: entry.index,
            gid: entry.gid,
            gid_type: entry.kind,
            needs_grh: !by_lid || grh_required || constraints.gid_index.is_some(),
            netdev: netdev.map(str::to_owned),
            ip: address
                .map(|address| address.ip)
                .or((protocol == Protocol::ROCE).then(|| entry.gid.ip())),
            prefix_len: address.map(|address| address.prefix_len),
            pkeys: pkeys.clone(),
        }
    };
    // An iWARP port's one GID is a MAC address, which can look like an empty slot.
    let by_address = [GidEntry { index: 0, gid: Gid::default(), kind: None, netdev: None }];
    let gids = if protocol == Protocol::IWARP { &by_address[..] } else { port.gids() };
    let pinned = |entry: &&GidEntry| constraints.gid_index.is_none_or(|index| index == entry.index);
    // A path names its source GID in eight bits.
    let ends: Vec<_> =
        gids.iter().filter(pinned).filter(|entry| entry.index < 256).map(end).collect();
    match (ends.is_empty(), constraints.gid_index) {
        (false, _) => Ok(ends),
        (true, Some(_)) if protocol == Protocol::IWARP => {
            let hint = "iWARP finds its peer by IP address: leave out -g";
            Err(support::refusal(&device.name, "a choice of GID", hint))
        }
        (true, Some(index)) => {
            let filled = text::short_list(
                gids.iter().map(|entry| format!("{} ({})", entry.index, entry.gid)),
                8,
            );
            let message =
                format!("GID index {index} of {name} is empty; the filled ones are: {filled}");
            Err(Failure::new(
                Stage::Gid,
                Cause::NotFound,
                message,
                "leave out -g, and a GID is chosen",
            ))
        }
        (true, None) => Err(Failure::new(
            Stage::Gid,
            Cause::NoAddress,
            format!("{name} has no GID in this network namespace"),
            "give its interface an address; in a pod, add macvlan, a VF or host networking",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::candidates;
    use crate::files::demo;
    use crate::model::{Role, Selector};

    #[test]
    fn a_rail_comes_first_and_an_nvlink_port_only_by_name() {
        let mut host = demo::host();
        host.devices.truncate(3);
        host.devices[0].ports[0].role = Role::NVLINK_MANAGEMENT;
        host.devices[1].ports[0].role = Role::OTHER;
        let ports = candidates(&host, &Selector::default()).unwrap();
        let names: Vec<_> = ports.iter().map(|(device, _)| device.name.as_str()).collect();
        assert_eq!(names, ["mlx5_2", "mlx5_1"]);

        host.devices.truncate(1);
        assert!(candidates(&host, &Selector::default()).is_err());
        let named = Selector { device: Some("mlx5_0".into()), port: None };
        assert_eq!(candidates(&host, &named).unwrap().len(), 1);
    }
}
