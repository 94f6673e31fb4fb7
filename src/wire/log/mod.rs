//! The errors in the lines of logs. The wordings are those in the sources of NCCL, UCX, perftest,
//! rdma-core and Linux.

pub mod alarms;
mod calls;
mod completions;
mod fields;
pub mod kernel;
pub mod origin;
#[cfg(test)]
mod tests;

use crate::model::host::{EventKind, KernelEvent};
use crate::model::log::{LoggedError, Symptom};
use crate::model::{CmEventKind, WcStatus, text};
pub use calls::{ERRNOS, errno_name};
pub use fields::peer;

/// Every line with an error, or with the peer of one, has one of these. A log is searched for them
/// all at once, which is fastest if each begins with four bytes that are rare in ordinary lines.
pub const SIGNS: &[&str] = &[
    "Got compl",
    "(synd ",
    "[rqpn ",
    "ailed status",
    "WC error",
    "WR flushed",
    "IBV_WC_",
    "IBV_EVENT_",
    "RDMA_CM_EVENT_",
    "ibv_",
    "rdma_",
    "sync event",
    "sync fatal",
    "sync error",
    "status number",
    "y counter exc",
    "Flushed Error",
    "l protection err",
    "l length err",
    "e access err",
    "l access err",
    "e operation err",
    "QP operation",
    "d request err",
    "Couldn't ",
    "QP to ",
    " to RTR",
    "create QP",
    "create AH",
    "sgid of",
    "l gid for",
    "MEMLOCK",
    "IB devices found",
    "IB device ",
    "IB : No dev",
    "t detect dev",
    "Port number",
    "mlx5_core",
    "bnxt_en",
    "Link is Down",
    "Link DOWN",
    "set down",
    "FW STALL",
];

/// Phrases that need no more than to be there.
const PHRASES: &[(&str, Symptom)] = &[
    ("No IB devices found", Symptom::NoDevice),
    ("Did not detect devices", Symptom::NoDevice),
    ("NET/IB : No device found", Symptom::NoDevice),
    ("RLIMIT_MEMLOCK is", Symptom::Memlock),
    ("read sgid of index", Symptom::BadGid),
    ("local gid for gid index", Symptom::BadGid),
];

/// In the words of libibverbs. The longer of two that overlap comes first.
const EVENTS: &[(&str, EventKind)] = &[
    ("local work queue catastrophic error", EventKind::QP_FATAL),
    ("invalid request local work queue error", EventKind::QP_REQ_ERR),
    ("local access violation work queue error", EventKind::QP_ACCESS_ERR),
    ("local catastrophic error", EventKind::DEVICE_FATAL),
    ("CQ error", EventKind::CQ_ERR),
    ("port error", EventKind::PORT_ERR),
    ("GID table change", EventKind::GID_CHANGE),
];

const FAILED_CONNECTIONS: &[CmEventKind] = &[
    CmEventKind::ADDR_ERROR,
    CmEventKind::ROUTE_ERROR,
    CmEventKind::CONNECT_ERROR,
    CmEventKind::UNREACHABLE,
    CmEventKind::REJECTED,
];

pub fn error_in(line: &str) -> Option<LoggedError<'_>> {
    let symptom = match completions::status(line) {
        Some(WcStatus::SUCCESS) => return None,
        Some(status) => Symptom::Completion(status),
        None => event(line).or_else(|| calls::failure(line)).or_else(|| other(line))?,
    };
    let vendor_code = completions::vendor_code(line).filter(|&code| code != 0);
    Some(LoggedError { symptom, vendor_code, device: fields::device(line), peer: peer(line) })
}

fn event(line: &str) -> Option<Symptom> {
    if let Some(name) = fields::word_after(line, "RDMA_CM_EVENT_") {
        let kind = name.parse().ok().filter(|kind| FAILED_CONNECTIONS.contains(kind));
        return kind.map(Symptom::Connection);
    }
    let named = fields::word_after(line, "IBV_EVENT_").and_then(|name| name.parse().ok());
    let is_async = line.contains("sync ") && line.contains(" event");
    let is_it = |(words, kind): &&(&str, EventKind)| {
        named == Some(*kind) || (is_async && line.contains(words))
    };
    EVENTS.iter().find(is_it).map(|(_, kind)| Symptom::Event(*kind))
}

fn other(line: &str) -> Option<Symptom> {
    if let Some((_, symptom)) = PHRASES.iter().find(|(phrase, _)| line.contains(phrase)) {
        Some(*symptom)
    } else if line.contains("IB device ") && line.contains(" not found") {
        Some(Symptom::NoDevice)
    } else if line.contains("Port number ") && line.contains(" state is ") {
        Some(Symptom::PortDown)
    } else {
        let event = kernel::event(kernel::of_an_adapter(line)?);
        event.filter(|&event| event != KernelEvent::LinkUp).map(Symptom::Kernel)
    }
}

/// What a user types in place of a line: `12`, `status 12`, `RETRY_EXC_ERR`, `errno 12`, `ENOMEM`.
/// A bare number is a status, if there is such a status.
pub fn lookup(typed: &str) -> Option<Symptom> {
    let typed = typed.trim().to_ascii_uppercase();
    let (label, name) = typed.rsplit_once([' ', '=', ':']).unwrap_or(("", &typed));
    let label = label.trim_end_matches([' ', '=', ':']);
    let unsigned = name.trim_start_matches('-');
    let number: Option<u32> = text::number(unsigned).ok();
    let status = match number {
        Some(number) => {
            Some(WcStatus(number)).filter(|it| it.name().is_some() && !name.starts_with('-'))
        }
        None => name.trim_start_matches("IBV_WC_").trim_start_matches("IB_WC_").parse().ok(),
    };
    let is_errno = |(errno, known, _): &&(i32, &str, &str)| {
        *known == unsigned || number == Some(*errno as u32)
    };
    let errno = ERRNOS.iter().find(is_errno).map(|(errno, ..)| Symptom::Errno(*errno));
    let status = status.filter(|&status| status != WcStatus::SUCCESS).map(Symptom::Completion);
    match label {
        "" | "ERROR" => status.or(errno),
        "STATUS" | "COMPLETION STATUS" | "WC STATUS" => status,
        "ERRNO" => errno,
        _ => ERRNOS
            .iter()
            .find(|(.., words)| words.eq_ignore_ascii_case(&typed))
            .map(|it| Symptom::Errno(it.0)),
    }
}
