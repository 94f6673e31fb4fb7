//! The status of a completion, in each program's wording.

use super::fields::{after, number_after, word_after};
use crate::model::WcStatus;

/// The syndromes of mlx5's completions, which UCX prints as they are.
const SYNDROMES: &[(u8, WcStatus)] = &[
    (0x01, WcStatus::LOC_LEN_ERR),
    (0x02, WcStatus::LOC_QP_OP_ERR),
    (0x04, WcStatus::LOC_PROT_ERR),
    (0x05, WcStatus::WR_FLUSH_ERR),
    (0x06, WcStatus::MW_BIND_ERR),
    (0x10, WcStatus::BAD_RESP_ERR),
    (0x11, WcStatus::LOC_ACCESS_ERR),
    (0x12, WcStatus::REM_INV_REQ_ERR),
    (0x13, WcStatus::REM_ACCESS_ERR),
    (0x14, WcStatus::REM_OP_ERR),
    (0x15, WcStatus::RETRY_EXC_ERR),
    (0x16, WcStatus::RNR_RETRY_EXC_ERR),
    (0x22, WcStatus::REM_ABORT_ERR),
];

/// Those whose words in libibverbs mean nothing else in a log.
const DISTINCTIVE: &[WcStatus] = &[
    WcStatus::RETRY_EXC_ERR,
    WcStatus::RNR_RETRY_EXC_ERR,
    WcStatus::WR_FLUSH_ERR,
    WcStatus::LOC_LEN_ERR,
    WcStatus::LOC_QP_OP_ERR,
    WcStatus::LOC_PROT_ERR,
    WcStatus::LOC_ACCESS_ERR,
    WcStatus::REM_INV_REQ_ERR,
    WcStatus::REM_ACCESS_ERR,
    WcStatus::REM_OP_ERR,
];

/// Success stands also for a line that only repeats another's error.
pub fn status(line: &str) -> Option<WcStatus> {
    if let Some(rest) = after(line, "Got completion") {
        // NCCL: `with error 12`, `with status=12`, and `with status=IBV_WC_RETRY_EXC_ERR(12)`.
        let told = after(rest, " with error ").or_else(|| after(rest, " with status="));
        let is_repetition = |told: &&str| told.starts_with('(');
        return told.filter(|it| !is_repetition(it)).and_then(code).or(Some(WcStatus::SUCCESS));
    }
    if let Some(syndrome) = number_after::<u8>(line, "(synd ") {
        let known = SYNDROMES.iter().find(|(known, _)| *known == syndrome);
        return Some(known.map_or(WcStatus::GENERAL_ERR, |(_, status)| *status));
    }
    let is_of_rdma =
        |_: &&str| ["wr_id", "completion", "WC error"].iter().any(|it| line.contains(it));
    // perftest and the pingpongs, rping, Open MPI, and mlx5 in the kernel.
    let labels = ["Failed status", "failed status", "status number", "WC error:"];
    let numbered = labels.into_iter().find_map(|label| after(line, label)).filter(is_of_rdma);
    let is_error_name = |name: &&str| name.ends_with("_ERR");
    let named = || word_after(line, "IBV_WC_").filter(is_error_name)?.parse().ok();
    let in_words = || DISTINCTIVE.iter().copied().find(|status| line.contains(status.words()));
    let of_kernel = || line.contains("WR flushed").then_some(WcStatus::WR_FLUSH_ERR);
    numbered.and_then(code).or_else(named).or_else(in_words).or_else(of_kernel)
}

/// A number, or words with the number after them in brackets.
fn code(text: &str) -> Option<WcStatus> {
    number_after(text.trim_start(), "").or_else(|| number_after(text, "(")).map(WcStatus)
}

pub fn vendor_code(line: &str) -> Option<u32> {
    let labels =
        ["vendor err ", "vendor_err=", "vendor_err ", " vend ", "syndrom ", "vendor code "];
    labels.into_iter().find_map(|label| number_after(line, label))
}
