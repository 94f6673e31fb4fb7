//! Whether UCX's choices can work.

use super::partitions::each_table;
use crate::doctor::middleware::{self, ucx};
use crate::doctor::*;

pub fn selection(facts: &Facts) -> Looks {
    let host = facts.host;
    let fix = format!(
        "  export UCX_NET_DEVICES={}",
        middleware::quoted(&middleware::port_list(&middleware::best_ports(host)))
    );
    let mut looks = facts.each_port(|device, port| {
        ucx::selects(host, device, port)
            .then(|| Look::Fine(Some(format!("UCX {} takes it", ucx::VERSION))))
    });
    let setting = host.setting("UCX_NET_DEVICES").unwrap_or("all");
    let usable = host.ports().filter(|(device, port)| middleware::is_usable(device, port)).count();
    if looks.is_empty() && usable > 0 {
        return of_host(warning(
            format!("UCX_NET_DEVICES={setting} matches 0 of {usable} ports; it takes NAME:PORT"),
            fix,
        ));
    }
    let exists = |name: &str| host.ports().any(|(device, port)| ucx::name(device, port) == name);
    let missing = setting
        .split(',')
        .filter(|name| !setting.starts_with('^') && name.contains(':') && !exists(name));
    looks.extend(missing.map(|name| {
        (name.to_owned(), warning("UCX_NET_DEVICES names it, and there is no such port", &fix))
    }));
    looks
}

pub fn gid(facts: &Facts) -> Looks {
    facts.each_port(|device, port| {
        let best = port.gids().iter().min_by_key(|entry| entry.preference());
        let fix = |best: &GidEntry| {
            format!("  unset UCX_IB_ROCE_SUBNETS; export UCX_IB_GID_INDEX={}", best.index)
        };
        let pinned = ucx::pinned_gid(facts.host).is_some();
        Some(match ucx::gid(facts.host, port) {
            _ if !ucx::selects(facts.host, device, port) => return None,
            _ if port.gids.is_none() => unknown("its GIDs"),
            // With no GID at all, `roce.no_gid` has said so.
            Err(why) if pinned => critical(why, fix(best?)),
            Err(why) => warning(why, fix(best?)),
            Ok(entry)
                if port.is_ethernet()
                    && entry.gid.is_link_local()
                    && !best?.gid.is_link_local() =>
            {
                warning(
                    format!("UCX takes GID {} ({}), which is link-local", entry.index, entry.gid),
                    fix(best?),
                )
            }
            Ok(entry) => {
                Look::Fine(Some(format!("UCX takes GID {} ({})", entry.index, entry.gid.ip())))
            }
        })
    })
}

pub fn pkey(facts: &Facts) -> Looks {
    each_table(facts, |device, port| {
        let full = port.full_pkey();
        let fix = full.map_or("  unset UCX_IB_PKEY".into(), |entry| {
            format!("  export UCX_IB_PKEY={}", entry.pkey.partition())
        });
        Some(match ucx::pkey(facts.host, port) {
            _ if !ucx::selects(facts.host, device, port) || port.pkeys().is_empty() => return None,
            Err(why) => critical(why, fix),
            Ok(entry) if entry.pkey.is_full() => {
                Look::Fine(Some(format!("UCX takes P_Key {} at index {}", entry.pkey, entry.index)))
            }
            Ok(entry) => full.map(|_| {
                warning(format!("UCX takes {}, a limited member's key", entry.pkey), fix)
            })?,
        })
    })
}
