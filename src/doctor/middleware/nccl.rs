//! NCCL's choice of ports, GID and P_Key, quirks included.

use super::{Ports, is_usable, subnet};
use crate::model::*;

pub const VERSION: &str = "2.30.7";
const MOST_PORTS: usize = 32;

/// What does not begin with a number reads as 0.
fn integer(host: &Host, name: &str) -> Option<i64> {
    let value = host.setting(name)?.trim();
    Some(value.parse().or_else(|_| text::number(value)).unwrap_or(0))
}

pub fn is_disabled(host: &Host) -> bool {
    integer(host, "NCCL_IB_DISABLE").is_some_and(|value| value != 0)
}

pub fn pinned_gid(host: &Host) -> Option<u32> {
    integer(host, "NCCL_IB_GID_INDEX")?.try_into().ok()
}

pub fn roce_version(host: &Host) -> i64 {
    integer(host, "NCCL_IB_ROCE_VERSION_NUM").unwrap_or(2)
}

/// `NCCL_IB_HCA`: `^` to exclude, `=` for whole names, then `name[:port]` items.
pub struct Filter<'a> {
    excludes: bool,
    exact: bool,
    items: Vec<(&'a str, Option<u8>)>,
}

impl<'a> Filter<'a> {
    pub fn parse(setting: &'a str) -> Self {
        let rest = setting.strip_prefix('^').unwrap_or(setting);
        let item = |item: &'a str| {
            let mut parts = item.split(':');
            let name = parts.next().filter(|name| !name.is_empty())?;
            Some((
                name,
                parts.next().filter(|port| !port.is_empty()).map(|port| port.parse().unwrap_or(0)),
            ))
        };
        let items = rest
            .strip_prefix('=')
            .unwrap_or(rest)
            .split(',')
            .filter_map(item)
            .take(MOST_PORTS)
            .collect();
        Self { excludes: setting.starts_with('^'), exact: rest.starts_with('='), items }
    }

    fn item_matches(
        &self,
        &(name, number): &(&str, Option<u8>),
        device: &Device,
        port: &Port,
    ) -> bool {
        let named = if self.exact { device.name == name } else { device.name.starts_with(name) };
        named && number.is_none_or(|number| number == port.port)
    }

    fn accepts(&self, device: &Device, port: &Port) -> bool {
        (self.items.is_empty()
            || self.items.iter().any(|item| self.item_matches(item, device, port)))
            != self.excludes
    }

    /// An item that is another device's whole name, and catches this device by its prefix.
    pub fn accidental_prefix(&self, host: &Host, device: &Device) -> Option<&'a str> {
        let mut names = self.items.iter().map(|(name, _)| *name).filter(|_| !self.exact);
        let meant = names.clone().any(|name| name == device.name);
        names.find(|name| {
            !meant
                && device.name.starts_with(name)
                && host.devices.iter().any(|other| other.name == *name)
        })
    }

    pub fn unmatched(&self, host: &Host) -> impl Iterator<Item = &'a str> {
        let is_unmatched = |item: &&(&str, _)| {
            !self.excludes
                && !host.ports().any(|(device, port)| self.item_matches(item, device, port))
        };
        self.items.iter().filter(is_unmatched).map(|(name, _)| *name)
    }
}

pub fn ports(host: &Host) -> Ports<'_> {
    let filter = Filter::parse(host.setting("NCCL_IB_HCA").unwrap_or_default());
    let taken = host.ports().filter(|(device, port)| {
        !is_disabled(host) && is_usable(device, port) && filter.accepts(device, port)
    });
    taken.take(MOST_PORTS).collect()
}

/// `None` if the table is not known. The slot may be empty: NCCL does not check.
pub fn gid_index(host: &Host, port: &Port) -> Option<u32> {
    let entries = port.gids.as_ref()?;
    let slot = |index| entries.iter().find(|entry| entry.index == index);
    if !port.is_ethernet() {
        let routable = integer(host, "NCCL_IB_ROUTABLE_FLID_GID_INDEX").unwrap_or(1) as u32;
        return Some(if slot(routable).is_some_and(|entry| entry.gid.0[4..6] != [0, 0]) {
            routable
        } else {
            0
        });
    } else if let Some(index) = pinned_gid(host) {
        return Some(index);
    }
    let wants_ipv4 = host.setting("NCCL_IB_ADDR_FAMILY") != Some("AF_INET6");
    let range = host
        .setting("NCCL_IB_ADDR_RANGE")
        .and_then(subnet)
        .filter(|(ip, _)| ip.is_ipv4() == wants_ipv4);
    // An empty slot counts as an IPv6 one.
    let gid = |index| slot(index).map(|entry| entry.gid).unwrap_or_default();
    let version = |index| slot(index).and_then(|entry| entry.kind).map(|kind| i64::from(kind.0));
    let is_valid =
        |index| gid(index) != Gid::default() && gid(index).prefix() != Gid::LINK_LOCAL_PREFIX;
    let length = port.gid_tbl_len.unwrap_or(0).min(4096);
    Some((1..length).fold(0, |choice, next| {
        let fits = gid(next).is_ipv4() == wants_ipv4
            && range.is_none_or(|(ip, length)| same_subnet(ip, gid(next).ip(), length));
        let better = is_valid(next)
            && version(next) == Some(roce_version(host))
            && (version(choice) != version(next) || !is_valid(choice));
        if fits && (gid(choice).is_ipv4() != wants_ipv4 || better) { next } else { choice }
    }))
}

/// `NCCL_IB_PKEY` is an index.
pub fn pkey(host: &Host, port: &Port) -> Option<PKeyEntry> {
    let index = integer(host, "NCCL_IB_PKEY").unwrap_or(0);
    port.pkeys().iter().find(|entry| i64::from(entry.index) == index).copied()
}
