//! What a logged error means, its likely causes in order, and the commands that tell them apart.

mod calls;
mod completions;
mod fixes;
pub mod kernel;
mod next;
mod other;
mod setup;

pub use fixes::{TELL_MORE, fix};
pub use next::Scene;

use crate::model::host::EventKind;
use crate::model::log::Symptom;
use crate::model::{CmEventKind, WcStatus};

pub struct Explanation {
    pub meaning: &'static str,
    /// Each with the command that shows whether it is the one.
    pub causes: &'static [(&'static str, &'static str)],
}

const fn means(
    meaning: &'static str,
    causes: &'static [(&'static str, &'static str)],
) -> Explanation {
    Explanation { meaning, causes }
}

pub fn explain(symptom: Symptom) -> Explanation {
    match symptom {
        Symptom::Completion(status) => completions::explain(status),
        Symptom::Call(verb, errno) => calls::explain(verb, errno),
        Symptom::Errno(errno) => calls::explain_errno(errno),
        Symptom::Kernel(event) => kernel::explain(event),
        Symptom::Event(kind) => of_event(kind),
        Symptom::Connection(kind) => of_connection(kind),
        Symptom::Silence => completions::explain(WcStatus::RETRY_EXC_ERR),
        Symptom::Setup(fault) => setup::explain(fault),
        Symptom::Vague => VAGUE,
        Symptom::Other(fault) => other::explain(fault),
        Symptom::Effect(effect) => other::explain_effect(effect),
    }
}

/// Only what a public source says of a code. Those here are all of mlx5.
pub fn vendor_code(status: WcStatus, code: u32) -> Option<&'static str> {
    match (status, code) {
        (WcStatus::LOC_PROT_ERR, 81) => Some("on mlx5, UCX's issue tracker ties it to PCIe ACS"),
        (_, 0x93) => Some("on mlx5, UCX's source names it an error of on-demand paging"),
        (_, 0x99) => Some("on mlx5, UCX's source names it an error of the packet sequence number"),
        _ => None,
    }
}

const VAGUE: Explanation = means(
    "The program reports an error of RDMA, in words that name no cause.",
    &[
        (
            "A device, its driver or a setting is wrong on this host, or its container lacks them.",
            "ibv doctor",
        ),
        ("The peer cannot be reached over RDMA.", "ibv pingpong PEER"),
        ("The adapter or its firmware has failed.", "ibv doctor --since 24h"),
    ],
);

const LINK_FLAP: Explanation = means(
    "The port's link went down. Connections through it fail if it stays down beyond their timeout.",
    &[
        ("The cable or its module is bad, dirty or too hot.", "ibv doctor --since 24h"),
        ("The switch or its port was restarted, or the interface was set down.", "ibv asyncwatch"),
    ],
);

fn of_event(kind: EventKind) -> Explanation {
    match kind {
        EventKind::PORT_ERR => LINK_FLAP,
        EventKind::DEVICE_FATAL => means(
            "The adapter failed or was reset, and every connection through it is lost.",
            &[
                ("Its firmware or its PCIe link failed.", "ibv doctor --since 24h"),
                ("Its driver was unloaded, or a virtual function was taken away.", "ibv doctor"),
            ],
        ),
        EventKind::GID_CHANGE => means(
            "An address of the port came or went. A running job keeps its old GID index.",
            &[
                (
                    "The link flapped, and the address came back at another index.",
                    "ibv doctor --since 24h",
                ),
                ("A container or a network manager changed the addresses.", "ibv asyncwatch"),
            ],
        ),
        EventKind::CQ_ERR => means(
            "A completion queue overflowed, or the adapter could not write to it.",
            &[
                ("The program has more work outstanding than the queue holds.", "ibv selftest"),
                ("The adapter or its PCIe link failed.", "ibv doctor --since 24h"),
            ],
        ),
        EventKind::QP_ACCESS_ERR | EventKind::QP_REQ_ERR => means(
            "This side refused a peer's request. The peer logs status 10 or 9.",
            &[
                (
                    "The memory had been released, as when this rank was already ending.",
                    "ibv explain LOG",
                ),
                ("PCIe ACS or the IOMMU keeps the adapter from GPU memory.", "ibv doctor"),
            ],
        ),
        _ => means(
            "A queue pair met an error that no completion could report.",
            &[
                ("It follows another error, on this rank or on its peer.", "ibv explain LOG"),
                ("The adapter or its PCIe link failed.", "ibv doctor --since 24h"),
            ],
        ),
    }
}

fn of_connection(kind: CmEventKind) -> Explanation {
    match kind {
        CmEventKind::ADDR_ERROR => means(
            "The connection manager could not tie the peer's address to an RDMA port.",
            &[
                ("The route to it leaves by an interface that has no RDMA device.", "ibv devices"),
                (
                    "The peer does not answer ARP: it is down, or on another VLAN.",
                    "ibv pingpong PEER --cm",
                ),
            ],
        ),
        CmEventKind::ROUTE_ERROR => means(
            "The connection manager got no path to the peer.",
            &[
                ("The subnet manager is down or overloaded.", "ibv fabric"),
                ("The two ports share no partition.", "ibv pkey --peer PEER"),
            ],
        ),
        CmEventKind::REJECTED => means(
            "The peer's kernel or program refused the connection.",
            &[
                ("Nothing listens at that address and port.", "ibv ps"),
                ("The two ends use different RoCE versions.", "ibv gid"),
            ],
        ),
        _ => means(
            "The peer did not answer the connection manager.",
            &[
                ("The path drops RDMA packets, or the peer is down.", "ibv pingpong PEER"),
                ("The two ports share no partition.", "ibv pkey --peer PEER"),
            ],
        ),
    }
}
