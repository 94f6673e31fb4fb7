//! Calls that fail, and their errnos.

use super::{Explanation, means};
use crate::model::log::Verb;

type Cause = (&'static str, &'static str);

pub const LOCKED_MEMORY: Cause = (
    "The memlock limit (ulimit -l) is too low. A job takes it from slurmd, systemd or its \
     container, and not from a login shell.",
    "ibv doctor",
);
pub const WRONG_GID: Cause = (
    "The GID index names an empty slot or the wrong kind of address, or none was given on RoCE.",
    "ibv gid",
);
const NO_NEIGHBOUR: Cause = (
    "The peer's address does not answer ARP through this port: it is down, or on another rail or \
     VLAN with no route between.",
    "ibv pingpong PEER",
);
pub const GPU_MEMORY: Cause = (
    "It is GPU memory, and there is neither a peer-memory module nor dma-buf.",
    "ibv bw --loopback --gpu auto",
);
const BROKEN_ADAPTER: Cause = ("The adapter's firmware has failed.", "ibv doctor --since 24h");
const BEYOND_THE_DEVICE: Cause =
    ("The program asks for more than the device has.", "ibv devinfo -v");

pub const NO_DEVICE: Explanation = means(
    "The program found no RDMA device that it could use. NCCL then uses TCP, which is slow.",
    &[
        (
            "The container lacks /dev/infiniband, libibverbs or the adapter's provider.",
            "ibv doctor",
        ),
        ("The name that it was given, such as NCCL_IB_HCA, matches no active port.", "ibv devices"),
        ("The driver is not loaded.", "ibv doctor"),
    ],
);

pub fn explain(verb: Verb, errno: Option<i32>) -> Explanation {
    const NOT_REGISTERED: &str = "Memory could not be registered with the adapter.";
    const NOT_CREATED: &str = "A queue could not be created.";
    const NOT_CONNECTED: &str = "A queue pair could not be given its path to the peer.";
    match (verb, errno) {
        (_, Some(errno @ (libc::EIO | libc::EREMOTEIO | libc::EMFILE))) => explain_errno(errno),
        (Verb::OpenDevice, _) => {
            Explanation { meaning: "The device could not be opened.", ..NO_DEVICE }
        }
        (Verb::RegisterMemory, Some(libc::EFAULT | libc::EOPNOTSUPP)) => means(
            NOT_REGISTERED,
            &[
                GPU_MEMORY,
                (
                    "The memory is of a kind that cannot be pinned, such as a mapped file.",
                    "ibv selftest",
                ),
            ],
        ),
        (Verb::RegisterMemory, Some(libc::EINVAL)) => means(
            NOT_REGISTERED,
            &[GPU_MEMORY, ("The driver lacks a flag, such as relaxed ordering.", "ibv selftest")],
        ),
        (Verb::RegisterMemory, _) => means(
            NOT_REGISTERED,
            &[LOCKED_MEMORY, GPU_MEMORY, ("The device's regions are used up.", "ibv ps")],
        ),
        (Verb::CreateQueue, Some(libc::EINVAL | libc::EOPNOTSUPP)) => means(
            NOT_CREATED,
            &[
                BEYOND_THE_DEVICE,
                (
                    "The device does not support this kind of queue, as EFA lacks RC.",
                    "ibv selftest",
                ),
            ],
        ),
        (Verb::CreateQueue, Some(libc::EBUSY | libc::ETIMEDOUT)) => {
            means(NOT_CREATED, &[BROKEN_ADAPTER, BEYOND_THE_DEVICE])
        }
        (Verb::CreateQueue, _) => means(
            NOT_CREATED,
            &[
                LOCKED_MEMORY,
                ("This or other processes have used up the device's queues (max_qp).", "ibv ps"),
                BEYOND_THE_DEVICE,
            ],
        ),
        (Verb::Connect, Some(libc::ETIMEDOUT | libc::EHOSTUNREACH | libc::ENETUNREACH)) => means(
            NOT_CONNECTED,
            &[
                NO_NEIGHBOUR,
                ("The GID is link-local, or of another network than the peer's.", "ibv gid"),
            ],
        ),
        (
            Verb::Connect,
            Some(errno @ (libc::ECONNREFUSED | libc::ECONNRESET | libc::EADDRINUSE)),
        ) => explain_errno(errno),
        (Verb::Connect, _) => means(
            NOT_CONNECTED,
            &[
                WRONG_GID,
                (
                    "One end is on InfiniBand and the other on RoCE, or their IP versions differ.",
                    "ibv doctor",
                ),
                NO_NEIGHBOUR,
            ],
        ),
        (Verb::Other, errno) => explain_errno(errno.unwrap_or(0)),
    }
}

pub fn explain_errno(errno: i32) -> Explanation {
    match errno {
        libc::ENOMEM | libc::EAGAIN => means(
            "Memory could not be locked, or a queue or a table is full.",
            &[LOCKED_MEMORY, ("Other processes have used up the device's resources.", "ibv ps")],
        ),
        libc::EFAULT => means("The kernel could not pin that memory.", &[GPU_MEMORY]),
        libc::EPERM | libc::EACCES => means(
            "The call is not allowed.",
            &[
                ("The device's file is closed to this user or container.", "ibv doctor"),
                LOCKED_MEMORY,
            ],
        ),
        libc::ENOENT | libc::ENOSYS | libc::ENXIO => {
            Explanation { meaning: "A device, a module or a file is not there.", ..NO_DEVICE }
        }
        libc::ENODEV | libc::ENODATA | libc::EADDRNOTAVAIL => means(
            "The GID or the address belongs to no RDMA port that this process can see.",
            &[WRONG_GID, ("The port has no interface in this network namespace.", "ibv doctor")],
        ),
        libc::EINVAL => means(
            "The driver refused an argument.",
            &[
                WRONG_GID,
                BEYOND_THE_DEVICE,
                ("The provider does not fit the driver.", "ibv doctor"),
            ],
        ),
        libc::ETIMEDOUT | libc::EHOSTUNREACH | libc::ENETUNREACH => {
            means("The peer's address could not be resolved.", &[NO_NEIGHBOUR, WRONG_GID])
        }
        libc::ECONNREFUSED | libc::ECONNRESET | libc::EADDRINUSE | libc::EBUSY => means(
            "The address or the resource is in use, or nothing listens there.",
            &[("A process of an earlier job is still there, or the server is not.", "ibv ps")],
        ),
        libc::EOPNOTSUPP | libc::EPROTONOSUPPORT => means(
            "The device, its driver or its provider lacks the feature.",
            &[("The program asks for what this adapter cannot do.", "ibv selftest")],
        ),
        libc::EMFILE => means(
            "The process has too many open files.",
            &[("Its limit (ulimit -n) is too low for its devices and peers.", "ibv ps")],
        ),
        libc::EIO | libc::EREMOTEIO => means(
            "The adapter did not carry out a command.",
            &[BROKEN_ADAPTER, ("The device was removed or reset.", "ibv doctor")],
        ),
        _ => means(
            "A call of libibverbs failed.",
            &[("The stack or the settings of this host are wrong.", "ibv doctor"), BROKEN_ADAPTER],
        ),
    }
}
