//! Whether NCCL's choices can work.

use super::partitions::each_table;
use crate::doctor::middleware::{self, nccl};
use crate::doctor::*;

pub fn selection(facts: &Facts) -> Looks {
    let host = facts.host;
    let usable = host.ports().filter(|(device, port)| middleware::is_usable(device, port)).count();
    let setting = host.setting("NCCL_IB_HCA").unwrap_or_default();
    let fix = middleware::hca_fix(host);
    let taken = nccl::ports(host);
    if usable == 0 {
        return Vec::new();
    } else if nccl::is_disabled(host) {
        return of_host(warning(
            "NCCL_IB_DISABLE is set, so NCCL uses TCP",
            "  unset NCCL_IB_DISABLE",
        ));
    } else if taken.is_empty() {
        return of_host(critical(
            format!("NCCL_IB_HCA={setting} matches 0 of {usable} ports, so NCCL uses TCP"),
            fix,
        ));
    }
    let filter = nccl::Filter::parse(setting);
    let mut looks = facts.each_port(|device, port| {
        let is_taken = taken.iter().any(|(d, p)| (&d.name, p.port) == (&device.name, port.port));
        match filter.accidental_prefix(host, device) {
            Some(name) if middleware::is_usable(device, port) => Some(warning(
                format!("{name} in NCCL_IB_HCA is a prefix, and so matches this device too"),
                &fix,
            )),
            _ => is_taken.then(|| Look::Fine(Some(format!("NCCL {} takes it", nccl::VERSION)))),
        }
    });
    looks.extend(filter.unmatched(host).map(|name| {
        (name.to_owned(), warning("NCCL_IB_HCA names it, and there is no such port", &fix))
    }));
    looks
}

pub fn link_layers(facts: &Facts) -> Looks {
    let taken = nccl::ports(facts.host);
    let names = |ethernet| {
        text::short_list(
            taken.iter().filter(|(_, p)| p.is_ethernet() == ethernet).map(|(d, _)| &d.name),
            4,
        )
    };
    match (names(false), names(true)) {
        _ if taken.is_empty() => Vec::new(),
        (infiniband, roce) if infiniband.is_empty() || roce.is_empty() => of_host(FINE),
        _ if taken.iter().any(|(_, port)| port.gids.is_none()) => {
            of_host(unknown("which ports have addresses"))
        }
        (infiniband, roce) => {
            let evidence = format!(
                "NCCL takes InfiniBand ({infiniband}) and RoCE ({roce}), which cannot connect to each other"
            );
            of_host(warning(evidence, middleware::hca_fix(facts.host)))
        }
    }
}

pub fn gid(facts: &Facts) -> Looks {
    let host = facts.host;
    let pinned = nccl::pinned_gid(host).is_some();
    let look = |port: &Port| {
        let Some(index) = nccl::gid_index(host, port) else { return unknown("its GIDs") };
        let best = port
            .gids()
            .iter()
            .filter(|entry| !entry.gid.is_link_local())
            .min_by_key(|entry| entry.preference());
        let fix = match best {
            _ if !port.is_ethernet() => {
                return Look::Fine(Some(format!(
                    "NCCL takes GID {index}, and ignores NCCL_IB_GID_INDEX on InfiniBand"
                )));
            }
            None => format!(
                "give its interface an address, or leave it out:\n{}",
                middleware::hca_fix(host)
            ),
            Some(best) => {
                let family = if best.gid.is_ipv4() { "AF_INET" } else { "AF_INET6" };
                format!(
                    "an index differs between pods and after a flap, so select by address:\n  unset NCCL_IB_GID_INDEX NCCL_IB_ADDR_RANGE; export NCCL_IB_ADDR_FAMILY={family}"
                )
            }
        };
        let how = if pinned { "NCCL_IB_GID_INDEX pins" } else { "NCCL takes" };
        match port.gids().iter().find(|entry| entry.index == index) {
            None => critical(format!("{how} GID {index}, which is empty"), fix),
            Some(entry) if entry.gid.is_link_local() => {
                warning(format!("{how} GID {index} ({}), which is link-local", entry.gid), fix)
            }
            Some(entry)
                if entry.kind == Some(GidType::ROCE_V1) && nccl::roce_version(host) != 1 =>
            {
                warning(
                    format!(
                        "{how} GID {index} ({}), which is RoCE v1 and crosses no router",
                        entry.gid.ip()
                    ),
                    fix,
                )
            }
            Some(entry) => Look::Fine(Some(format!("{how} GID {index} ({})", entry.gid.ip()))),
        }
    };
    nccl::ports(host)
        .into_iter()
        .map(|(device, port)| (device.port_name(port), look(port)))
        .collect()
}

/// Where the variable is not set, `pkey.index_0` has said what there is to say.
pub fn pkey(facts: &Facts) -> Looks {
    let taken = nccl::ports(facts.host);
    let setting = facts.host.setting("NCCL_IB_PKEY");
    each_table(facts, |device, port| {
        taken.iter().find(|(d, p)| (&d.name, p.port) == (&device.name, port.port))?;
        let fix =
            format!("  export NCCL_IB_PKEY={}", port.full_pkey().map_or(0, |entry| entry.index));
        Some(match (nccl::pkey(facts.host, port), setting) {
            (Some(entry), _) if entry.pkey.is_full() => Look::Fine(Some(format!(
                "NCCL takes P_Key {} at index {}",
                entry.pkey, entry.index
            ))),
            (_, None) => return None,
            (None, Some(value)) => critical(
                format!("NCCL_IB_PKEY={value} is an index, not a key, and that slot is empty"),
                fix,
            ),
            (Some(entry), Some(value)) => warning(
                format!("NCCL_IB_PKEY={value} takes {}, a limited member's key", entry.pkey),
                fix,
            ),
        })
    })
}
