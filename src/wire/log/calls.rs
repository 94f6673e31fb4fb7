//! Calls that failed, and their errnos.

use super::fields::{after, number_after, words};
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
    (libc::ECONNRESET, "ECONNRESET", "Connection reset by peer"),
    (libc::ETIMEDOUT, "ETIMEDOUT", "Connection timed out"),
    (libc::ECONNREFUSED, "ECONNREFUSED", "Connection refused"),
    (libc::EHOSTUNREACH, "EHOSTUNREACH", "No route to host"),
    (libc::EREMOTEIO, "EREMOTEIO", "Remote I/O error"),
];

pub fn errno_name(errno: i32) -> Option<&'static str> {
    ERRNOS.iter().find(|(known, ..)| *known == errno).map(|(_, name, _)| *name)
}

/// How the calls of libibverbs, librdmacm, the kernel and libfabric begin.
const LIBRARIES: &[&str] = &["ibv_", "rdma_", "ib_", "fi_", "efadv_", "mlx5dv_"];

/// How they go on.
const CALLS: &[(&str, Verb)] = &[
    ("reg_", Verb::RegisterMemory),
    ("mr_reg", Verb::RegisterMemory),
    ("alloc_mr", Verb::RegisterMemory),
    ("create_cq", Verb::CreateQueue),
    ("create_qp", Verb::CreateQueue),
    ("create_srq", Verb::CreateQueue),
    ("create_comp_channel", Verb::CreateQueue),
    ("cq_open", Verb::CreateQueue),
    ("modify_qp", Verb::Connect),
    ("create_ah", Verb::Connect),
    ("av_insert", Verb::Connect),
    ("resolve_", Verb::Connect),
    ("bind_addr", Verb::Connect),
    ("connect", Verb::Connect),
    ("accept", Verb::Connect),
    ("listen", Verb::Other),
    ("post_", Verb::Other),
    ("open_device", Verb::OpenDevice),
    ("alloc_pd", Verb::OpenDevice),
    ("get_device_list", Verb::OpenDevice),
    ("create_event_channel", Verb::OpenDevice),
    ("create_id", Verb::OpenDevice),
];

const REGISTERING: &[&str] = &["register", "registering", "registration", "reg", "pin"];
const CREATING: &[&str] = &["create", "creating", "creation", "allocate", "alloc", "allocating"];

/// What a call does, for programs that do not name it: a doing, and the thing that it is done to.
const DOINGS: &[(&[&str], &[&str], Verb)] = &[
    (REGISTERING, &["mr", "memory", "mem"], Verb::RegisterMemory),
    (CREATING, &["mr"], Verb::RegisterMemory),
    (&["modify", "modifying", "transition"], &["qp", "rtr"], Verb::Connect),
    (CREATING, &["ah"], Verb::Connect),
    (CREATING, &["qp", "cq", "srq", "completion", "pair"], Verb::CreateQueue),
    (CREATING, &["pd", "protection"], Verb::OpenDevice),
];

/// A doing and its thing have at most two words between them.
const MAX_WORDS_OF_A_DOING: usize = 4;

/// The call that a message names, with its errno. Some programs print no word of failure.
pub fn named(message: &str, has_failed: bool) -> Option<Symptom> {
    let of_word = |word: &str| {
        let word = word.trim_start_matches("wrap_");
        let library = LIBRARIES.iter().find(|library| word.starts_with(**library))?;
        let known = CALLS.iter().find(|(start, _)| word[library.len()..].starts_with(start));
        // Of the other libraries' names, many are those of files and variables too.
        let is_a_tool = ["ibv_dev", "pingpong", "ibv_wc"].iter().any(|it| word.contains(it));
        let of_verbs = (*library == "ibv_" && !is_a_tool).then_some(Verb::Other);
        let rest = after(message, word)?;
        let is_perror = rest.trim_start_matches("()").starts_with(": ") && errno(rest).is_some();
        let is_a_file = rest.starts_with(".c") || rest.starts_with(".py");
        known
            .map(|(_, verb)| *verb)
            .or(of_verbs)
            .filter(|_| (has_failed || is_perror) && !is_a_file)
    };
    Some(Symptom::Call(words(message).find_map(of_word)?, errno(message)))
}

/// A failed call that a message only describes, as in `Couldn't create QP`.
pub fn described(message: &str) -> Option<Symptom> {
    let words: Vec<_> = words(message).collect();
    let has_any = |near: &[&str], wanted: &[&str]| {
        near.iter().any(|word| wanted.iter().any(|it| word.eq_ignore_ascii_case(it)))
    };
    // A GPU's runtime pins and registers memory too.
    if message.contains("cudaHostRegister") || message.contains("pin memory") {
        return None;
    }
    let mut stretches = words.windows(MAX_WORDS_OF_A_DOING.min(words.len()).max(1));
    let verb = stretches.find_map(|near| {
        DOINGS.iter().find(|(doings, things, _)| has_any(near, doings) && has_any(near, things))
    });
    Some(Symptom::Call(verb?.2, errno(message)))
}

/// In words, by its name, after a label, or as a negative number.
pub fn errno(message: &str) -> Option<i32> {
    let is_named = |name: &str| words(message).any(|it| it.trim_start_matches("FI_") == name);
    let known = ERRNOS.iter().find(|(_, name, words)| message.contains(words) || is_named(name));
    let labels = [
        "errno ", "errno=", "errno: ", "errno = ", "error=", "ret=", "rc=", "=-", " -", "(-", "[-",
    ];
    let labelled = || labels.into_iter().find_map(|label| number_after(message, label));
    // The kernel's -1 is as likely a plain failure as EPERM.
    let is_plausible = |errno: &i32| (2..=133).contains(errno);
    known.map(|(errno, ..)| *errno).or_else(|| labelled().filter(is_plausible))
}
