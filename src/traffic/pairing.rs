//! Choosing, from what two hosts offer, the two ends most likely to reach each other.

use std::cmp::Reverse;
use std::net::IpAddr;

use crate::model::{
    Cause, End, Failure, Gid, GidType, PKeyEntry, Protocol, Role, Stage, same_subnet, text,
};

/// Whether `ip` is in the subnet of `end`'s address.
pub fn in_subnet(end: &End, ip: IpAddr) -> bool {
    end.ip.zip(end.prefix_len).is_some_and(|(own, prefix_len)| same_subnet(own, ip, prefix_len))
}

fn is_roce(end: &End) -> bool {
    end.protocol == Protocol::ROCE
}

/// The keys by which two ends can talk: one partition, and at least one full member.
fn shared_partition(a: &End, b: &End) -> Option<(PKeyEntry, PKeyEntry)> {
    let pairs = a.pkeys.iter().flat_map(|x| b.pkeys.iter().map(move |y| (*x, *y)));
    pairs
        .filter(|(x, y)| x.pkey.can_talk_to(y.pkey))
        .min_by_key(|(x, y)| !(x.pkey.is_full() && y.pkey.is_full()))
}

/// The first thing that keeps two ends apart, ordered by how near they came.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Protocol,
    NoAddress,
    Family,
    Version,
    Partition,
}

fn obstacle(a: &End, b: &End, cm: bool) -> Option<Obstacle> {
    // EFA has no connection manager, and to say so is of more use than to ask for an address.
    let cm = cm && a.protocol != Protocol::EFA;
    let by_ip = cm || matches!(a.protocol, Protocol::ROCE | Protocol::IWARP);
    let keyed = !a.pkeys.is_empty() && !b.pkeys.is_empty();
    match a.ip.zip(b.ip) {
        _ if a.protocol != b.protocol => Some(Obstacle::Protocol),
        None if by_ip => Some(Obstacle::NoAddress),
        Some((x, y)) if by_ip && x.is_ipv4() != y.is_ipv4() => Some(Obstacle::Family),
        _ if a.gid_type != b.gid_type => Some(Obstacle::Version),
        _ if keyed && shared_partition(a, b).is_none() => Some(Obstacle::Partition),
        _ => None,
    }
}

/// Higher is better. `rendezvous` holds the server's TCP address, then the client's.
fn merit(a: &End, b: &End, rendezvous: &[IpAddr]) -> impl Ord + use<> {
    let routable =
        [a, b].iter().filter(|end| !is_roce(end) || !end.gid.is_ipv6_link_local()).count();
    let rails = a.role() == Role::RAIL && b.role() == Role::RAIL;
    let near = match a.protocol {
        Protocol::ROCE | Protocol::IWARP => b.ip.is_some_and(|ip| in_subnet(a, ip)),
        _ => a.gid.prefix() == b.gid.prefix(),
    };
    let rate = a.rate_gbps.into_iter().chain(b.rate_gbps).map(|gbps| gbps as u32).min();
    let is_named = |end: &End, at: usize| end.ip.is_some() && end.ip.as_ref() == rendezvous.get(at);
    let ends = [(a, is_named(a, 1)), (b, is_named(b, 0))];
    let named = ends.iter().filter(|(_, named)| *named).count();
    // A soft endpoint goes where the kernel routes it, as the rendezvous did.
    let routed = ends.iter().all(|(end, named)| *named || !end.is_soft());
    (
        routed,
        routable,
        rails,
        near,
        a.gid_type != Some(GidType::ROCE_V1),
        rate,
        named,
        a.gid.is_ipv4(),
    )
}

/// The client's end and the server's, each left with the one key that it will use.
pub fn pair(
    clients: &[End],
    servers: &[End],
    rendezvous: &[IpAddr],
    cm: bool,
) -> Result<(End, End), Failure> {
    let mut pairs: Vec<_> =
        clients.iter().flat_map(|a| servers.iter().map(move |b| (a, b))).collect();
    pairs.sort_by_cached_key(|(a, b)| Reverse(merit(a, b, rendezvous)));
    let mut nearest = None;
    for (client, server) in pairs {
        let Some(found) = obstacle(client, server, cm) else {
            let keys = shared_partition(client, server);
            let with = |end: &End, key: Option<PKeyEntry>| End {
                pkeys: Vec::from_iter(key),
                ..end.clone()
            };
            return Ok((
                with(client, keys.map(|keys| keys.0)),
                with(server, keys.map(|keys| keys.1)),
            ));
        };
        if nearest.is_none_or(|(nearest, _, _)| found > nearest) {
            nearest = Some((found, client, server));
        }
    }
    Err(nearest.map_or_else(
        || {
            Failure::new(
                Stage::Path,
                Cause::NoDevice,
                "one host offers no port",
                "run ibv devices on both",
            )
        },
        |(obstacle, client, server)| explain(obstacle, client, server),
    ))
}

fn explain(obstacle: Obstacle, client: &End, server: &End) -> Failure {
    let both = |show: &dyn Fn(&End) -> String| {
        let (ours, theirs) = (client.port_name(), server.port_name());
        format!(
            "the client's {ours} has {}, the server's {theirs} has {}",
            show(client),
            show(server)
        )
    };
    let address =
        |end: &End| end.ip.map_or("no IP address".into(), |ip| format!("{} {ip}", family(ip)));
    match obstacle {
        Obstacle::Protocol => Failure::new(
            Stage::Path,
            Cause::Mismatch,
            format!("the link layers differ: {}", both(&|end| end.protocol.label().into())),
            "choose ports of one kind with -d",
        ),
        Obstacle::NoAddress => Failure::new(
            Stage::Path,
            Cause::NoAddress,
            format!("the connection manager needs IP addresses: {}", both(&address)),
            "give both interfaces an address; on InfiniBand, load ib_ipoib first",
        ),
        Obstacle::Family => Failure::new(
            Stage::Gid,
            Cause::Mismatch,
            format!("the GID families differ: {}", both(&address)),
            "both ends need an address of one family; ibv gid lists those that each has",
        ),
        Obstacle::Version => Failure::new(
            Stage::Gid,
            Cause::Mismatch,
            format!("the GID types differ: {}", both(&|end| text::list(end.gid_type))),
            "both ends need a GID of RoCE v2; ibv gid lists the types",
        ),
        Obstacle::Partition => Failure::new(
            Stage::Partition,
            Cause::Mismatch,
            format!(
                "no partition lets the two talk: {}",
                both(&|end| text::short_list(end.pkeys.iter().map(|e| e.pkey), 8))
            ),
            "both must be in one partition, and one must be a full member (top bit set)",
        ),
    }
}

/// Our end towards a stock peer, of which we know at most a GID.
pub fn toward(ends: &[End], peer: Option<Gid>, rendezvous: &[IpAddr]) -> Result<End, Failure> {
    let Some(best) = ends.first() else {
        return Err(Failure::new(
            Stage::Path,
            Cause::NoDevice,
            "this host offers no port",
            "run ibv devices",
        ));
    };
    let peer_ip = peer.filter(|gid| *gid != Gid::default()).map(Gid::ip);
    let fits = |end: &&End| match peer_ip {
        Some(ip) if is_roce(end) => end.gid.is_ipv4() == ip.is_ipv4(),
        _ => !is_roce(end) || peer.is_none(),
    };
    let merit = |end: &&End| {
        let same_scope = !is_roce(end)
            || end.gid.is_ipv6_link_local() == peer.is_some_and(Gid::is_ipv6_link_local);
        let near = peer_ip.iter().chain(rendezvous).position(|&ip| in_subnet(end, ip)).map(Reverse);
        let named = end.ip.is_some_and(|ip| rendezvous.first() == Some(&ip));
        Reverse((
            same_scope,
            end.role() == Role::RAIL,
            end.gid_type != Some(GidType::ROCE_V1),
            near,
            named,
            end.gid.is_ipv4(),
        ))
    };
    let chosen = ends.iter().filter(fits).min_by_key(merit).ok_or_else(|| match peer_ip {
        Some(ip) => Failure::new(
            Stage::Gid,
            Cause::Mismatch,
            format!(
                "the GID families differ: the peer has {} {ip}, and {} has {}",
                family(ip),
                best.port_name(),
                best.gid
            ),
            "choose GIDs of one family with -g; ibv gid lists them",
        ),
        None => Failure::new(
            Stage::Gid,
            Cause::Mismatch,
            "the peer sent no GID, and RoCE needs one",
            "give the peer -g and an index",
        ),
    })?;
    // A stock tool uses the key at index 0, so ours must unless the user chose another.
    Ok(End { pkeys: chosen.pkeys.iter().take(1).copied().collect(), ..chosen.clone() })
}

fn family(ip: IpAddr) -> &'static str {
    if ip.is_ipv4() { "IPv4" } else { "IPv6" }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Lid, Mtu, PKey};

    fn roce(address: &str, kind: GidType) -> End {
        let ip: IpAddr = address.parse().unwrap();
        End {
            device: "mlx5_0".into(),
            port: 1,
            protocol: Protocol::ROCE,
            role: None,
            software: false,
            rate_gbps: Some(100.0),
            mtu: Mtu(5),
            lid: Lid(0),
            gid_index: 0,
            gid: ip.into(),
            gid_type: Some(kind),
            needs_grh: true,
            netdev: None,
            ip: Some(ip),
            prefix_len: Some(24),
            pkeys: Vec::new(),
        }
    }

    fn v2(addresses: &[&str]) -> Vec<End> {
        addresses.iter().map(|address| roce(address, GidType::ROCE_V2)).collect()
    }

    fn infiniband(keys: &[u16]) -> [End; 1] {
        let pkeys = keys
            .iter()
            .zip(0..)
            .map(|(&key, index)| PKeyEntry { index, pkey: PKey(key) })
            .collect();
        [End { protocol: Protocol::INFINIBAND, ip: None, pkeys, ..roce("fe80::1", GidType::IB) }]
    }

    fn chosen(clients: &[End], servers: &[End]) -> String {
        pair(clients, servers, &[], false)
            .map_or_else(|e| e.message, |(a, b)| format!("{} {}", a.gid.ip(), b.gid.ip()))
    }

    #[test]
    fn one_subnet_comes_first_and_link_local_last() {
        let client = v2(&["fe80::1", "10.1.0.1", "10.2.0.1"]);
        assert_eq!(chosen(&client, &v2(&["fe80::2", "10.3.0.2", "10.2.0.2"])), "10.2.0.1 10.2.0.2");
        assert_eq!(chosen(&client, &v2(&["fe80::2", "10.3.0.2"])), "10.1.0.1 10.3.0.2");
        assert_eq!(chosen(&client, &v2(&["fe80::2"])), "fe80::1 fe80::2");
    }

    #[test]
    fn rails_come_before_a_management_network_that_is_one_subnet() {
        let host = |management, rail| {
            let mut ends = v2(&[management, rail]);
            (ends[0].role, ends[1].role) = (Some(Role::OTHER), Some(Role::RAIL));
            ends
        };
        let (client, server) = (host("10.0.0.1", "10.1.0.1"), host("10.0.0.2", "10.2.0.2"));
        assert_eq!(chosen(&client, &server), "10.1.0.1 10.2.0.2");
        assert_eq!(chosen(&client, &server[..1]), "10.0.0.1 10.0.0.2");
    }

    #[test]
    fn what_keeps_two_hosts_apart_is_named() {
        assert!(chosen(&v2(&["10.0.0.1"]), &v2(&["2001:db8::1"])).contains("GID families differ"));
        assert!(
            chosen(&v2(&["10.0.0.1"]), &[roce("10.0.0.2", GidType::ROCE_V1)])
                .contains("GID types differ")
        );
        assert!(chosen(&v2(&["10.0.0.1"]), &infiniband(&[0xffff])).contains("link layers differ"));
        assert!(chosen(&infiniband(&[0x7fff]), &infiniband(&[0x7fff])).contains("no partition"));
    }

    #[test]
    fn the_usable_key_is_found_at_any_index() {
        let (client, server) =
            pair(&infiniband(&[0x7fff, 0x8001]), &infiniband(&[0x7fff, 2, 1]), &[], false).unwrap();
        assert_eq!((client.pkey_index(), server.pkey_index()), (1, 2));
    }
}
