//! From an errno or a completion status to its likely cause.

use rustix::process::{Resource, getrlimit};

use super::support;
use crate::advice::port::{Inactive, why_inactive};
use crate::host::{Machine, Scope};
use crate::model::{Cause, Device, End, Evidence, Failure, Gid, Protocol, Stage, WcStatus, text};
use crate::sys;

/// A verb that failed while an endpoint was being made or used.
pub fn verb(stage: Stage, end: &End, error: &sys::Error) -> Failure {
    let message = format!("{error} on {}", end.port_name());
    if error.is_unsupported() {
        return Failure::new(Stage::Unsupported, Cause::Unsupported, message, support::SEE_DEVINFO);
    }
    let memlock = getrlimit(Resource::Memlock).current;
    let hint = match (error, memlock) {
        (sys::Error::NoLibrary { .. }, _) => {
            "apt install libibverbs1 librdmacm1, or dnf install libibverbs librdmacm".into()
        }
        (sys::Error::Call { call: "rdma_create_event_channel", .. }, _) => {
            "load rdma_ucm, and pass /dev/infiniband/rdma_cm into the container".into()
        }
        (
            sys::Error::Call {
                call: "rdma_connect" | "rdma_listen" | "rdma_accept",
                errno: libc::ETIMEDOUT,
            },
            _,
        ) => match end.protocol {
            Protocol::IWARP => silence(end).into(),
            _ => format!(
                "{}; see that the GSI queue pair is not in ERR:\n  rdma resource show qp",
                silence(end)
            ),
        },
        (
            sys::Error::Refused { call: "rdma_connect", .. }
            | sys::Error::Call { call: "rdma_connect", errno: libc::ECONNREFUSED },
            _,
        ) => format!("see that the server listens at that address and port; {}", silence(end)),
        (sys::Error::Refused { call: "rdma_resolve_addr", .. }, _) => {
            let netdev = end.netdev.as_deref().unwrap_or("the port's interface");
            format!("check the peer's address, and that a ping reaches it through {netdev}")
        }
        (
            sys::Error::Call { errno: libc::ENOMEM | libc::EPERM | libc::EAGAIN, .. },
            Some(limit),
        ) => format!(
            "the memlock limit is {}; raise it with ulimit -l unlimited, LimitMEMLOCK=infinity \
             in a systemd unit, or docker run --ulimit memlock=-1",
            text::bytes(limit)
        ),
        _ => "ibv devinfo -v shows the device's limits, and dmesg the driver's reason".into(),
    };
    Failure::new(stage, error.cause(), message, hint)
}

/// A failure to find the way to `peer`.
pub fn path(end: &End, peer: Gid, error: &sys::Error) -> Failure {
    let (ip, netdev) = (peer.ip(), end.netdev.as_deref().unwrap_or("its interface"));
    let source = end.ip.unwrap_or(end.gid.ip());
    let (cause, hint) = match error.errno() {
        Some(libc::EINVAL) if end.needs_grh && peer == Gid::default() => {
            let port = end.port_name();
            let message = format!("the peer sent no GID, and {port} needs one ({error})");
            return Failure::new(
                Stage::Gid,
                Cause::Mismatch,
                message,
                "give the peer -g and an index",
            );
        }
        _ if !matches!(end.protocol, Protocol::ROCE | Protocol::IWARP) => {
            return verb(Stage::Connect, end, error);
        }
        _ if end.protocol == Protocol::ROCE && end.gid.is_ipv4() != peer.is_ipv4() => {
            ("the GID families differ".into(), "choose GIDs of one family with -g".into())
        }
        Some(libc::ETIMEDOUT | libc::EHOSTUNREACH) => (
            format!("no neighbour reply (ARP or ND) through {netdev}"),
            format!("check the cable, the VLAN and the peer's address:\n  ping -I {netdev} {ip}"),
        ),
        Some(libc::ENETUNREACH | libc::ENODEV) => (
            format!("no route through {netdev}"),
            format!("see which way it goes:\n  ip route get {ip} from {source}"),
        ),
        _ => return verb(Stage::Connect, end, error),
    };
    Failure::new(
        Stage::Connect,
        Cause::Unreachable,
        format!("cannot reach {ip} from {}: {cause} ({error})", end.port_name()),
        hint,
    )
}

/// Why packets may not arrive.
pub fn silence(end: &End) -> &'static str {
    match end.protocol {
        Protocol::ROCE => {
            "check that the peer is alive and both ports are up, that the path passes UDP port \
             4791, and that every hop carries the MTU (ibv pingpong --sweep finds its limit)"
        }
        Protocol::IWARP => {
            "check that the peer is alive and both ports are up, and that the path passes TCP \
             between the two addresses"
        }
        Protocol::EFA => {
            "check that the peer is alive and in the same availability zone, and that the security \
             group allows all traffic to and from itself"
        }
        _ if end.pkeys.first().is_some_and(|entry| !entry.pkey.is_full()) => {
            "this port is a limited member of its partition, so the peer must be a full one; check \
             too that the peer is alive and both ports are up"
        }
        _ => {
            "check that the peer is alive, that both ports are up and in one partition, and the \
             links between them"
        }
    }
}

pub fn completion(end: &End, what: &str, status: WcStatus, vendor_error: u32) -> Failure {
    let hint = match status {
        WcStatus::RETRY_EXC_ERR => format!("nothing was acknowledged; {}", silence(end)),
        WcStatus::RNR_RETRY_EXC_ERR => {
            "the peer posts no receives: it has stopped, or expects fewer messages (-n)".into()
        }
        WcStatus::LOC_LEN_ERR | WcStatus::REM_INV_REQ_ERR => {
            "the two ends disagree on the size (-s) or the MTU (-m)".into()
        }
        WcStatus::WR_FLUSH_ERR => {
            "the queue pair failed: the peer disconnected, or the two ends disagree on -s or -m"
                .into()
        }
        WcStatus::LOC_PROT_ERR | WcStatus::REM_ACCESS_ERR | WcStatus::REM_OP_ERR => {
            "the adapter could not reach the memory; look at the IOMMU and PCIe ACS settings".into()
        }
        _ => "dmesg may have the driver's reason".into(),
    };
    let vendor =
        if vendor_error == 0 { String::new() } else { format!(", vendor code {vendor_error}") };
    let (port, words, code) = (end.port_name(), status.words(), status.0);
    Failure::new(
        Stage::Completion,
        Cause::of_completion(status),
        format!("a {what} on {port} failed with status {words} ({code}){vendor}"),
        hint,
    )
    .about(end.subject())
    .with_evidence(Evidence::Completion { status, is_send: what != "receive" })
}

/// A port that has gone down explains any failure better than its symptom does.
pub fn with_port_state(end: &End, failure: Failure) -> Failure {
    let Ok(machine) = Machine::live() else { return failure };
    let device = machine.complete(Device::named(&end.device), Scope::LISTING);
    let Some(port) = device.port(end.port).filter(|port| !port.is_active()) else { return failure };
    let Inactive { problem, fix: hint } = why_inactive(port);
    let message = format!("{}; port {} {problem}", failure.message, end.port_name());
    Failure { cause: Cause::PortDown, message, hint, ..failure }
}
