//! The events of a device and of the connection manager.

use super::fields::word_after;
use crate::model::CmEventKind;
use crate::model::host::EventKind;
use crate::model::log::Symptom;

/// In the words of libibverbs and of the kernel. The longer of two that overlap comes first.
const OF_A_DEVICE: &[(&str, EventKind)] = &[
    ("local work queue catastrophic error", EventKind::QP_FATAL),
    ("qp fatal error", EventKind::QP_FATAL),
    ("invalid request local work queue error", EventKind::QP_REQ_ERR),
    ("qp request error", EventKind::QP_REQ_ERR),
    ("local access violation work queue error", EventKind::QP_ACCESS_ERR),
    ("qp access error", EventKind::QP_ACCESS_ERR),
    ("local catastrophic error", EventKind::DEVICE_FATAL),
    ("device fatal", EventKind::DEVICE_FATAL),
    ("cq error", EventKind::CQ_ERR),
    ("port error", EventKind::PORT_ERR),
    ("gid table change", EventKind::GID_CHANGE),
];

const OF_A_CONNECTION: &[(&str, CmEventKind)] = &[
    ("addr error", CmEventKind::ADDR_ERROR),
    ("address error", CmEventKind::ADDR_ERROR),
    ("address resolution", CmEventKind::ADDR_ERROR),
    ("resolve address", CmEventKind::ADDR_ERROR),
    ("route error", CmEventKind::ROUTE_ERROR),
    ("route resolution", CmEventKind::ROUTE_ERROR),
    ("resolve route", CmEventKind::ROUTE_ERROR),
    ("connect error", CmEventKind::CONNECT_ERROR),
    ("unreachable", CmEventKind::UNREACHABLE),
    ("rejected", CmEventKind::REJECTED),
];

/// Those words are the connection manager's only beside one of these.
const OF_THE_MANAGER: &[&str] =
    &["cm event", "cm_event", "cma event", "rdma", "o2ib", "invalid service id"];

/// `lower` is the message in lower case.
pub fn event(message: &str, lower: &str) -> Option<Symptom> {
    of_a_connection(message, lower).map(Symptom::Connection).or_else(|| {
        let name = word_after(message, "IBV_EVENT_").or_else(|| word_after(message, "IB_EVENT_"));
        let named = name.and_then(|name| name.parse().ok());
        let is_it = |(words, kind): &&(&str, EventKind)| {
            named == Some(*kind) || (lower.contains("event") && lower.contains(words))
        };
        OF_A_DEVICE.iter().find(is_it).map(|(_, kind)| Symptom::Event(*kind))
    })
}

fn of_a_connection(message: &str, lower: &str) -> Option<CmEventKind> {
    const LABEL: &str = "RDMA_CM_EVENT_";
    // A program may name the event that it expected before the one that came.
    let named = match message.rfind(LABEL) {
        Some(at) => word_after(&message[at..], LABEL)?.parse().ok(),
        None => ["CM event ", "bl blka "]
            .iter()
            .find_map(|it| word_after(message, it)?.parse().ok().map(CmEventKind)),
    };
    let is_of_the_manager = OF_THE_MANAGER.iter().any(|it| lower.contains(it));
    let is_it = |(words, kind): &&(&str, CmEventKind)| {
        named.map_or(is_of_the_manager && lower.contains(words), |named| named == *kind)
    };
    OF_A_CONNECTION.iter().find(is_it).map(|(_, kind)| *kind)
}
