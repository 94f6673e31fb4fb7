//! What can be told of a message in no known wording: whether it reports a failure, whether it
//! speaks of RDMA, and whether it is an exception.

use super::fields::{is_device, words};
use crate::model::log::{Effect, OtherFault, Symptom};

const FAILING: &[&str] = &[
    "fail",
    "error",
    "cannot",
    "can't",
    "couldn't",
    "could not",
    "unable",
    "fatal",
    "timed out",
    "timeout",
    "refused",
    "denied",
];

const DENYING: &[&str] = &["no", "not", "unknown", "missing", "bad", "err", "lost", "skipping"];

/// Words that only RDMA has.
const OF_RDMA: &[&str] = &[
    "rdma",
    "rdmacm",
    "rdma_cm",
    "librdmacm",
    "infiniband",
    "roce",
    "rocev2",
    "iwarp",
    "verbs",
    "ibverbs",
    "libibverbs",
    "hca",
    "hcas",
    "rnic",
    "qp",
    "qpn",
    "cqe",
    "gid",
    "pkey",
    "efa",
    "ibgda",
    "mlx5",
    "mlx5_core",
    "mlx5_ib",
    "mlx4_core",
    "bnxt_re",
    "irdma",
    "mlx4",
    "ibrc",
    "umad",
    "o2iblnd",
    "ipoib",
    "rpcrdma",
    "openfabrics",
];

/// Python's exceptions that no network can raise.
const OF_A_PROGRAM: &[&str] = &[
    "AttributeError",
    "FileNotFoundError",
    "ImportError",
    "IndexError",
    "KeyError",
    "ModuleNotFoundError",
    "NameError",
    "NotImplementedError",
    "RecursionError",
    "SyntaxError",
    "TypeError",
    "UnboundLocalError",
    "UnicodeDecodeError",
    "ZeroDivisionError",
    "StopIteration",
];

/// An exception with one of these only passes on what a library or another process met.
const OF_COMMUNICATION: &[&str] = &[
    "nccl",
    "rccl",
    "gloo",
    "ucx",
    "ucc",
    "nixl",
    "nvshmem",
    "deepep",
    "deep_ep",
    "mooncake",
    "fabric",
    "mpi_",
    "distbackend",
    "distnetwork",
    "timeout",
    "timed out",
    "connect",
    "socket",
    "transfer",
    "transport",
    "peer",
    "rpc",
    "remote",
    "actor",
    "child",
    "worker",
    "engine",
    "process",
    "barrier",
    "collective",
    "communicat",
    "eoferror",
    "cancelled",
    "pipe",
];

/// `lower` is a message in lower case.
pub fn tells_of_failure(lower: &str) -> bool {
    FAILING.iter().any(|word| lower.contains(word))
}

/// A traceback quotes the program's source, which may word an error that it did not raise.
pub fn is_source(message: &str) -> bool {
    let starts = ["File \"", "raise ", "assert ", "return ", "except ", "==> "];
    starts.iter().any(|start| message.starts_with(start))
}

pub fn denies(lower: &str) -> bool {
    words(lower).any(|word| DENYING.contains(&word))
}

/// Paths, names of hosts and settings are left out, since they may have any word.
pub fn speaks_of_rdma(lower: &str) -> bool {
    let is_a_name =
        |piece: &str| piece.contains('-') && piece.ends_with(|c: char| c.is_ascii_digit());
    let is_prose =
        |piece: &&str| piece.matches('/').count() < 2 && !piece.contains('=') && !is_a_name(piece);
    let mut words = lower.split_whitespace().filter(is_prose).flat_map(words);
    ["/infiniband", "rdma://"].iter().any(|it| lower.contains(it))
        || words.any(|it| {
            OF_RDMA.contains(&it)
                || is_device(it)
                || it.starts_with("rdma_")
                || (it.starts_with("ibv_") && !it.starts_with("ibv_dev"))
        })
}

/// The last line of a traceback, such as `torch.OutOfMemoryError: ...`, or what C++ and Rust print
/// in its place.
pub fn exception(message: &str, lower: &str) -> Option<Symptom> {
    let mut starts = message.split_whitespace().take(3).filter_map(|it| it.strip_suffix(':'));
    let alone = Some(message).filter(|it| !it.contains(' '));
    let is_class = |name: &&str| {
        let class = name.rsplit('.').next().unwrap_or_default();
        let has_ending = ["Error", "Exception", "Iteration"].iter().any(|it| class.ends_with(it));
        has_ending && class != "Error" && !class.contains("LNet") && !class.contains("Lustre")
    };
    let class = starts.find(is_class).or(alone.filter(is_class));
    if class.is_none() && !message.starts_with("what():") && !message.contains("panicked at") {
        return None;
    }
    Some(if class.is_some_and(|class| OF_A_PROGRAM.contains(&class)) {
        Symptom::Other(OtherFault::ProgramError)
    } else if OF_COMMUNICATION.iter().any(|word| lower.contains(word)) {
        Symptom::Effect(Effect::Exit)
    } else {
        Symptom::Other(OtherFault::Exception)
    })
}
