//! UCX's choice of ports, GID and P_Key. An `Err` says why it would refuse the port.

use super::{is_usable, subnet};
use crate::model::*;

pub const VERSION: &str = "1.23";

pub fn name(device: &Device, port: &Port) -> String {
    format!("{}:{}", device.name, port.port)
}

/// UCX's lists: `all`, items, or `^` and the items to leave out.
fn allows(list: Option<&str>, matches: impl Fn(&str) -> bool) -> bool {
    let Some(list) = list.filter(|list| *list != "all") else { return true };
    list.trim_start_matches('^').split(',').any(matches) != list.starts_with('^')
}

pub fn selects(host: &Host, device: &Device, port: &Port) -> bool {
    is_usable(device, port)
        && allows(host.setting("UCX_NET_DEVICES"), |item| item == name(device, port))
}

pub fn pinned_gid(host: &Host) -> Option<u32> {
    host.setting("UCX_IB_GID_INDEX")?.trim().parse().ok()
}

pub fn gid<'a>(host: &Host, port: &'a Port) -> Result<&'a GidEntry, String> {
    let (pinned, subnets) =
        (pinned_gid(host), host.setting("UCX_IB_ROCE_SUBNETS").filter(|list| *list != "all"));
    let first = pinned.unwrap_or(0);
    let first = port
        .gids()
        .iter()
        .find(|entry| entry.index == first)
        .ok_or_else(|| format!("UCX drops the port, since GID {first} is empty"))?;
    match (pinned, subnets) {
        _ if !port.is_ethernet() => Ok(first),
        (Some(_), Some(_)) => {
            Err("UCX refuses UCX_IB_GID_INDEX together with UCX_IB_ROCE_SUBNETS".into())
        }
        (Some(_), None) => Ok(first),
        (None, _) => {
            let holds = |gid: Gid| {
                move |item: &str| {
                    subnet(item).is_some_and(|(ip, length)| same_subnet(ip, gid.ip(), length))
                }
            };
            let class = |entry: &&GidEntry| {
                let gid = entry.gid;
                (
                    entry.kind != Some(GidType::ROCE_V2),
                    !gid.is_ipv4(),
                    !gid.is_ipv4() && gid.is_link_local(),
                )
            };
            let allowed = port.gids().iter().filter(|entry| allows(subnets, holds(entry.gid)));
            allowed.min_by_key(class).ok_or_else(|| "no GID passes UCX_IB_ROCE_SUBNETS".into())
        }
    }
}

/// `UCX_IB_PKEY` is a partition, in hex.
pub fn pkey(host: &Host, port: &Port) -> Result<PKeyEntry, String> {
    let Some(setting) = host.setting("UCX_IB_PKEY").filter(|setting| *setting != "auto") else {
        return port
            .full_pkey()
            .or(port.pkeys().first().copied())
            .ok_or_else(|| "the port has no P_Key".into());
    };
    let key =
        setting.parse::<PKey>().ok().filter(|key| !key.is_full() && setting.starts_with("0x"));
    let key =
        key.ok_or_else(|| format!("UCX_IB_PKEY={setting} is not a partition from 0x1 to 0x7fff"))?;
    port.pkey_for(key).ok_or_else(|| {
        format!("UCX_IB_PKEY={setting} is a partition, not an index, and the port is not in it")
    })
}
