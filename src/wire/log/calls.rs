//! Calls that failed, and their errnos.

use super::fields::{number_after, word_after};
use crate::model::log::{Symptom, Verb};

/// Those that RDMA's calls give, with glibc's words. Of two that overlap, the longer comes first.
pub const ERRNOS: &[(i32, &str, &str)] = &[
    (libc::EPERM, "EPERM", "Operation not permitted"),
    (libc::ENOENT, "ENOENT", "No such file or directory"),
    (libc::EIO, "EIO", "Input/output error"),
    (libc::ENXIO, "ENXIO", "No such device or address"),
    (libc::EAGAIN, "EAGAIN", "Resource temporarily unavailable"),
    (libc::ENOMEM, "ENOMEM", "Cannot allocate memory"),
    (libc::EACCES, "EACCES", "Permission denied"),
    (libc::EFAULT, "EFAULT", "Bad address"),
    (libc::EBUSY, "EBUSY", "Device or resource busy"),
    (libc::ENODEV, "ENODEV", "No such device"),
    (libc::EINVAL, "EINVAL", "Invalid argument"),
    (libc::EMFILE, "EMFILE", "Too many open files"),
    (libc::ENOSYS, "ENOSYS", "Function not implemented"),
    (libc::ENODATA, "ENODATA", "No data available"),
    (libc::EPROTONOSUPPORT, "EPROTONOSUPPORT", "Protocol not supported"),
    (libc::EOPNOTSUPP, "EOPNOTSUPP", "Operation not supported"),
    (libc::EADDRINUSE, "EADDRINUSE", "Address already in use"),
    (libc::EADDRNOTAVAIL, "EADDRNOTAVAIL", "Cannot assign requested address"),
    (libc::ENETUNREACH, "ENETUNREACH", "Network is unreachable"),
    (libc::ETIMEDOUT, "ETIMEDOUT", "Connection timed out"),
    (libc::ECONNREFUSED, "ECONNREFUSED", "Connection refused"),
    (libc::EHOSTUNREACH, "EHOSTUNREACH", "No route to host"),
    (libc::EREMOTEIO, "EREMOTEIO", "Remote I/O error"),
];

pub fn errno_name(errno: i32) -> Option<&'static str> {
    ERRNOS.iter().find(|(known, ..)| *known == errno).map(|(_, name, _)| *name)
}

/// By the start of the name, after `ibv_` or `rdma_`.
const CALLS: &[(&str, Verb)] = &[
    ("reg_", Verb::RegisterMemory),
    ("create_cq", Verb::CreateQueue),
    ("create_qp", Verb::CreateQueue),
    ("create_srq", Verb::CreateQueue),
    ("modify_qp", Verb::Connect),
    ("create_ah", Verb::Connect),
    ("resolve_", Verb::Connect),
    ("connect", Verb::Connect),
    ("open_device", Verb::OpenDevice),
    ("get_device_list", Verb::OpenDevice),
    ("create_event_channel", Verb::OpenDevice),
];

/// Those of perftest, the pingpongs and UCX, which do not name the call.
const PHRASES: &[(&str, Verb)] = &[
    ("Couldn't allocate MR", Verb::RegisterMemory),
    ("Couldn't register MR", Verb::RegisterMemory),
    ("Couldn't create CQ", Verb::CreateQueue),
    ("Couldn't create QP", Verb::CreateQueue),
    ("Unable to create QP", Verb::CreateQueue),
    ("Failed to create AH", Verb::Connect),
    ("Couldn't get context for", Verb::OpenDevice),
];

/// The levels at which a library tells of a call that it only tried.
const HARMLESS: &[&str] = &["NCCL INFO", "NCCL TRACE", "UCX  DEBUG", "UCX  TRACE", "UCX  DIAG"];

pub fn failure(line: &str) -> Option<Symptom> {
    if HARMLESS.iter().any(|level| line.contains(level)) {
        return None;
    }
    let is_modification =
        line.contains("Failed to modify QP") || line.contains("error modifying QP");
    let verb = match PHRASES.iter().find(|(phrase, _)| line.contains(phrase)) {
        Some((_, verb)) => *verb,
        None if is_modification && line.contains("RTR") => Verb::Connect,
        None if is_modification => Verb::Other,
        None => named_call(line)?,
    };
    Some(Symptom::Call(verb, errno(line)))
}

/// `ibv_reg_mr(...) failed`, `Call to ibv_reg_mr failed`, or perror's `rdma_connect: ...`.
fn named_call(line: &str) -> Option<Verb> {
    let of_prefix = |prefix: &str| {
        line.match_indices(prefix).find_map(|(at, _)| {
            let name = word_after(&line[at..], prefix)?;
            let rest = &line[at + prefix.len() + name.len()..];
            let is_perror = rest.strip_prefix(": ").is_some_and(|it| errno(it).is_some());
            let has_failed =
                rest.starts_with(" failed") || (rest.starts_with('(') && rest.contains(" failed"));
            let known = CALLS.iter().find(|(start, _)| name.starts_with(start));
            // Many things other than the connection manager's calls have names with `rdma_`.
            let verb = known.map(|(_, verb)| *verb).or((prefix == "ibv_").then_some(Verb::Other));
            verb.filter(|_| has_failed || is_perror)
        })
    };
    of_prefix("ibv_").or_else(|| of_prefix("rdma_"))
}

fn errno(line: &str) -> Option<i32> {
    let in_words = ERRNOS.iter().find(|(.., words)| line.contains(words)).map(|(errno, ..)| *errno);
    let labels = ["errno ", "errno=", "with error=", "ret="];
    in_words
        .or_else(|| labels.into_iter().find_map(|it| number_after(line, it)))
        .filter(|&it| it != 0)
}
