//! Whether UCX's GID and P_Key can work.

use super::Facts;
use super::libraries::no_address_advice;
use super::partitions::each_table;
use crate::doctor::middleware::variables::{command, pasteable, reset};
use crate::doctor::middleware::{Library, contains, nccl, ucx};
use crate::doctor::outcome::{Outcome, Outcomes, critical, remark, unknown, warning};
use crate::model::GidType;
use crate::model::host::{Device, Host, Port, Role};

pub fn gid(facts: &Facts) -> Outcomes {
    facts.each_port_of(Library::Ucx, |device, port| {
        (port.role != Role::BondMember).then(|| judge_gid(facts.host, device, port))?
    })
}

fn judge_gid(host: &Host, device: &Device, port: &Port) -> Option<Outcome> {
    if port.gids.is_none() {
        return Some(unknown("its GIDs"));
    }
    let best = if port.is_ethernet() { port.best_gid() } else { port.gids().first() };
    let Some(best) = best else {
        // A host keeps VFs that nothing uses yet.
        if !port.is_ethernet() || host.is_spare_vf(device) {
            return None;
        }
        let has = if port.gids().is_empty() { "no GID" } else { "only link-local GIDs" };
        let fix = no_address_advice(Library::Ucx, host, port);
        return Some(warning(format!("UCX opens it, and it has {has}"), fix));
    };

    let mut commands = reset(host, &["UCX_IB_ROCE_SUBNETS"]);
    commands.push(command("UCX_IB_GID_INDEX", Some(&best.index.to_string())));
    let fix = pasteable(commands);
    let entry = match ucx::gid(host, port) {
        Ok(entry) => entry,
        Err(reason) if ucx::pinned_gid(host).is_some() => return Some(critical(reason, fix)),
        Err(reason) => return Some(warning(reason, fix)),
    };
    let choice = format!("UCX takes GID {} ({})", entry.index, entry.gid.ip());
    Some(if port.is_ethernet() && entry.gid.is_ipv6_link_local() {
        warning(format!("{choice}, which is link-local"), fix)
    } else if entry.kind == Some(GidType::ROCE_V1) && best.kind != entry.kind && !wants_v1(host) {
        warning(format!("{choice}, which is RoCE v1 and crosses no router"), fix)
    } else {
        remark(choice)
    })
}

/// A cluster that runs on RoCE v1 says so to NCCL; UCX has no such setting.
fn wants_v1(host: &Host) -> bool {
    nccl::roce_version(host) == 1
}

pub fn pkey(facts: &Facts) -> Outcomes {
    let taken = Library::Ucx.data_ports(facts.host);
    each_table(facts, |device, port| {
        if !contains(&taken, device, port) || port.pkeys().is_empty() {
            return None;
        }
        let full = port.full_pkey();
        let fix = match full {
            Some(entry) => format!("  export UCX_IB_PKEY={}", entry.pkey.partition()),
            None => pasteable(reset(facts.host, &["UCX_IB_PKEY"])),
        };
        Some(match ucx::pkey(facts.host, port) {
            Err(reason) => critical(reason, fix),
            Ok(entry) if entry.pkey.is_full() => {
                remark(format!("UCX takes P_Key {} at index {}", entry.pkey, entry.index))
            }
            // `pkey.none_usable` has said so.
            Ok(_) if full.is_none() => return None,
            Ok(entry) => warning(format!("UCX takes {}, a limited member's key", entry.pkey), fix),
        })
    })
}
