//! The statuses of completions.

use super::{Explanation, means};
use crate::model::WcStatus;

const ACS: (&str, &str) =
    ("PCIe ACS or the IOMMU keeps the adapter from GPU memory.", "ibv doctor");

pub fn explain(status: WcStatus) -> Explanation {
    match status {
        WcStatus::RETRY_EXC_ERR | WcStatus::RESP_TIMEOUT_ERR => means(
            "The peer acknowledged nothing, however often this side sent again. The fault is at \
             the peer or on the path, and need not be where this was logged.",
            &[
                (
                    "The peer's process or host had died, or its link was down.",
                    "ibv doctor --since 24h",
                ),
                (
                    "The path drops the packets: a blocked or wrong route, a wrong GID or \
                     partition, or an MTU that a hop does not carry.",
                    "ibv pingpong PEER --sweep",
                ),
                ("A cable on the path is bad.", "ibv fabric --interval 30s"),
                ("On RoCE, packets are lost under load for want of PFC or ECN.", "ibv qos"),
                ("The timeout is too short for this fabric.", "ibv doctor"),
            ],
        ),
        WcStatus::WR_FLUSH_ERR => means(
            "The queue pair had already failed, and this work was thrown away. It is a \
             consequence: the cause is an earlier error, here or on the peer.",
            &[
                (
                    "Another error came first, perhaps in the log of another rank.",
                    "ibv explain LOG",
                ),
                ("The link went down, or the adapter was reset.", "ibv doctor --since 24h"),
                ("The peer ended, or this program was closing the connection.", "ibv ps"),
            ],
        ),
        WcStatus::RNR_RETRY_EXC_ERR => means(
            "The peer was reached, and had posted no buffer to receive into. The network is sound.",
            &[
                ("The peer's process is stuck, stopped or far behind.", "ibv ps"),
                ("The program posts too few receives, or retries too few times.", "ibv counters"),
            ],
        ),
        WcStatus::LOC_PROT_ERR | WcStatus::LOC_ACCESS_ERR => means(
            "This adapter could not reach a buffer of this process.",
            &[
                ACS,
                (
                    "The peer-memory module is missing or does not fit the driver.",
                    "ibv bw --loopback --gpu auto",
                ),
                ("The program used memory that it had freed, or a wrong key.", "ibv selftest"),
            ],
        ),
        WcStatus::REM_ACCESS_ERR => means(
            "The peer's adapter refused the address or the key (rkey): that memory is not \
             registered there. The network is sound.",
            &[
                (
                    "The peer had released the memory, as when it was already ending.",
                    "ibv explain LOG",
                ),
                (
                    "On the peer, PCIe ACS or the IOMMU keeps the adapter from GPU memory.",
                    "ibv doctor",
                ),
                ("The two programs disagree on a buffer's size or rights.", "ibv bw PEER"),
            ],
        ),
        WcStatus::REM_OP_ERR | WcStatus::REM_ABORT_ERR => means(
            "The peer's adapter took the request and could not carry it out.",
            &[
                (
                    "On the peer, PCIe ACS or the IOMMU keeps the adapter from GPU memory.",
                    "ibv doctor",
                ),
                ("The peer's adapter or GPU failed.", "ibv doctor --since 24h"),
                ("The peer had released its buffer.", "ibv explain LOG"),
            ],
        ),
        WcStatus::LOC_LEN_ERR | WcStatus::REM_INV_REQ_ERR => means(
            "A message did not fit its buffer, or asked for what the queue pair does not allow.",
            &[
                (
                    "The two ends disagree on a size, a setting or a library's version.",
                    "ibv diff SNAPSHOTS",
                ),
                ("The two ends use different MTUs.", "ibv pingpong PEER --sweep"),
                ("A message is larger than the port's largest, max_msg_sz.", "ibv devinfo -v"),
            ],
        ),
        WcStatus::LOC_QP_OP_ERR | WcStatus::MW_BIND_ERR => means(
            "The adapter found a request malformed.",
            &[
                (
                    "The program has a fault, or its provider does not fit the firmware.",
                    "ibv selftest",
                ),
                ACS,
            ],
        ),
        WcStatus::BAD_RESP_ERR => means(
            "The peer answered with what the transport does not allow.",
            &[
                ("The two ends use different MTUs.", "ibv pingpong PEER --sweep"),
                ("Two ports have one address.", "ibv fabric"),
            ],
        ),
        _ => means(
            "The adapter gave up on the request, and the status tells no more.",
            &[
                ("The adapter's firmware or its PCIe link failed.", "ibv doctor --since 24h"),
                ("The driver or the provider has a fault.", "ibv selftest"),
            ],
        ),
    }
}
