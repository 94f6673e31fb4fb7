//! The IP settings that decide which interface a RoCE packet leaves by.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

use super::sysfs::Dir;
use crate::model::{Gid, Host, Interface, NodeType, RoceAddress, same_subnet};
use crate::sys::{interfaces, wait};

/// A captured tree has the names alone, and `None` if it did not keep them.
pub fn interfaces(root: &Dir, live: bool) -> Option<Vec<Interface>> {
    let mut found: Vec<Interface> = Vec::new();
    for address in live.then(interfaces::addresses).into_iter().flatten() {
        match found.iter_mut().find(|known| known.name == address.interface) {
            Some(known) => known.addresses.get_or_insert_default().push(address.ip),
            None => found.push(Interface {
                name: address.interface,
                running: Some(address.running),
                addresses: Some(vec![address.ip]),
            }),
        }
    }
    let net = root.dir("class/net").ok()?;
    // The folder also holds the file `bonding_masters`.
    for name in net.list(".").into_iter().filter(|name| net.dir(name).is_ok()) {
        if found.iter().all(|known| known.name != name) {
            let state = net.get(&format!("{name}/operstate"), |state| Some(state != "down"));
            found.push(Interface { name, running: state, addresses: live.then(Vec::new) });
        }
    }
    Some(found)
}

/// An iWARP port's GID is a MAC address, so its IP address is its interface's.
pub fn add_iwarp_addresses(host: &mut Host) {
    let iwarp = host.devices.iter_mut().filter(|device| device.node_type == Some(NodeType::RNIC));
    let mut addresses = None;
    for port in iwarp.flat_map(|device| &mut device.ports) {
        let addresses = addresses.get_or_insert_with(interfaces::addresses);
        let own = addresses.iter().filter(|address| port.netdev_name() == Some(&address.interface));
        port.address =
            own.map(|address| address.ip).min_by_key(|&ip| Gid::from(ip).is_link_local());
    }
}

/// The addresses of the interfaces that the GID tables name.
pub fn addresses(host: &Host) -> Vec<RoceAddress> {
    let named = |name: &str| {
        host.ports()
            .any(|(_, port)| port.gids().iter().any(|entry| entry.netdev.as_deref() == Some(name)))
    };
    let sources = routed_sources().unwrap_or_default();
    let own = interfaces::addresses().into_iter().filter(|address| named(&address.interface));
    own.map(|interfaces::InterfaceAddress { interface, ip, prefix_len, .. }| {
        let is_set = |(scope, setting): (&str, &str)| {
            std::fs::read_to_string(format!("/proc/sys/net/ipv4/conf/{scope}/{setting}"))
                .is_ok_and(|value| value.trim() != "0")
        };
        let own_arp = ["all", &interface]
            .iter()
            .any(|scope| is_set((scope, "arp_ignore")) || is_set((scope, "arp_filter")));
        // A rule for the whole subnet does not tell its addresses apart.
        let own_route = sources
            .iter()
            .any(|&(source, length)| length > prefix_len && same_subnet(source, ip, length));
        RoceAddress { interface, ip, prefix_len, own_arp, own_route }
    })
    .collect()
}

/// The source prefixes of the IPv4 policy routing rules (`ip rule`).
fn routed_sources() -> Option<Vec<(IpAddr, u8)>> {
    const HEADERS: usize = 16 + 12;
    const FRA_SRC: u16 = 2;
    let socket =
        net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)
            .ok()?;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16;
    let mut request = [
        &(HEADERS as u32).to_ne_bytes()[..],
        &libc::RTM_GETRULE.to_ne_bytes(),
        &flags.to_ne_bytes(),
    ]
    .concat();
    request.resize(HEADERS, 0);
    request[16] = libc::AF_INET as u8;
    net::send(&socket, &request, SendFlags::empty()).ok()?;

    let (mut sources, mut buffer) = (Vec::new(), vec![0; 32 << 10]);
    while wait::readable(&socket, Instant::now() + Duration::from_secs(1)) {
        let (length, _) = net::recv(&socket, &mut buffer[..], RecvFlags::empty()).ok()?;
        for message in records(&buffer[..length], |bytes| {
            Some(u32::from_ne_bytes(*bytes.first_chunk()?) as usize)
        }) {
            if message.get(4..6)? != libc::RTM_NEWRULE.to_ne_bytes() {
                return Some(sources);
            }
            let attributes = records(message.get(HEADERS..)?, |bytes| {
                Some(u16::from_ne_bytes(*bytes.first_chunk()?).into())
            });
            let source = attributes
                .filter(|attribute| attribute[2..4] == FRA_SRC.to_ne_bytes())
                .find_map(|attribute| attribute.last_chunk::<4>());
            sources.extend(source.map(|&octets| (IpAddr::from(octets), message[18])));
        }
    }
    None
}

/// Netlink's records begin with their length, and are aligned to four bytes.
fn records(
    mut bytes: &[u8],
    length: impl Fn(&[u8]) -> Option<usize>,
) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let record = bytes.get(..length(bytes).filter(|&length| length >= 4)?)?;
        bytes = bytes.get(record.len().next_multiple_of(4)..).unwrap_or_default();
        Some(record)
    })
}
