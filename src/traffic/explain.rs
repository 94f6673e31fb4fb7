//! From an errno or a completion status to its likely cause.

use rustix::process::{Resource, getrlimit};

use crate::model::*;
use crate::sys;

/// A verb that failed while an endpoint was being made or used.
pub fn verb(stage: &str, end: &End, error: &sys::Error) -> Failure {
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
        ) => {
            format!(
                "{}; see that the GSI queue pair is not in ERR:\n  rdma resource show qp",
                silence(end)
            )
        }
        (
            sys::Error::Call { errno: libc::ENOMEM | libc::EPERM | libc::EAGAIN, .. },
            Some(limit),
        ) => format!(
            "the memlock limit is {}; raise it with ulimit -l unlimited, LimitMEMLOCK=infinity in a systemd \
             unit, or docker run --ulimit memlock=-1",
            text::bytes(limit)
        ),
        _ if error.is_unsupported() => {
            "the device lacks this feature; ibv devinfo -v lists what it has".into()
        }
        _ => "ibv devinfo -v shows the device's limits, and dmesg the driver's reason".into(),
    };
    Failure::new(stage, format!("{} on {}", error, end.port_name()), hint)
}

/// A failure to find the way to `peer`.
pub fn path(end: &End, peer: Gid, error: &sys::Error) -> Failure {
    let (ip, netdev) = (peer.ip(), end.netdev.as_deref().unwrap_or("its interface"));
    let (cause, hint) = match error.errno() {
        _ if end.protocol != Protocol::ROCE => return verb("connect", end, error),
        _ if end.gid.is_ipv4() != peer.is_ipv4() => {
            ("the GID families differ".into(), "choose GIDs of one family with -g".into())
        }
        Some(libc::ETIMEDOUT | libc::EHOSTUNREACH) => (
            format!("no neighbour reply (ARP or ND) through {netdev}"),
            format!("check the cable, the VLAN and the peer's address:\n  ping -I {netdev} {ip}"),
        ),
        Some(libc::ENETUNREACH | libc::ENODEV) => (
            format!("no route through {netdev}"),
            format!("see which way it goes:\n  ip route get {ip} from {}", end.gid.ip()),
        ),
        _ => return verb("connect", end, error),
    };
    Failure::new(
        "connect",
        format!("cannot reach {ip} from {}: {cause} ({error})", end.port_name()),
        hint,
    )
}

/// Why packets may not arrive.
pub fn silence(end: &End) -> &'static str {
    match end.protocol {
        Protocol::ROCE => {
            "check that the peer is alive and both ports are up, that the path passes UDP port 4791, \
             and that every hop carries the MTU (try -m 1024, or --sweep)"
        }
        _ => {
            "check that the peer is alive, that both ports are up and in one partition, and the links between them"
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
        "completion",
        format!("a {what} on {port} failed with status {words} ({code}){vendor}"),
        hint,
    )
}

pub fn is_unacknowledged(failure: &Failure) -> bool {
    failure.message.contains(WcStatus::RETRY_EXC_ERR.words())
}
