//! The status of a completion, in each program's wording.

use super::fields::{after, number_after, word_after};
use crate::model::WcStatus;

pub const DUMP_TITLE: &str = "completion with error:";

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

/// The words of libibverbs, the kernel, Open MPI and UCX that mean nothing else in a log. Of two
/// that overlap, the longer comes first.
const WORDS: &[(&str, WcStatus)] = &[
    ("rnr retry count", WcStatus::RNR_RETRY_EXC_ERR),
    ("ready retry count exceeded", WcStatus::RNR_RETRY_EXC_ERR),
    ("not ready retry exceeded", WcStatus::RNR_RETRY_EXC_ERR),
    ("transport retry count", WcStatus::RETRY_EXC_ERR),
    ("retry counter exceeded", WcStatus::RETRY_EXC_ERR),
    ("retry exceeded error", WcStatus::RETRY_EXC_ERR),
    ("work request flushed", WcStatus::WR_FLUSH_ERR),
    ("wr flushed", WcStatus::WR_FLUSH_ERR),
    ("local length error", WcStatus::LOC_LEN_ERR),
    ("local qp operation", WcStatus::LOC_QP_OP_ERR),
    ("local protection", WcStatus::LOC_PROT_ERR),
    ("local access error", WcStatus::LOC_ACCESS_ERR),
    ("invalid request error", WcStatus::REM_INV_REQ_ERR),
    ("remote access error", WcStatus::REM_ACCESS_ERR),
    ("remote operation error", WcStatus::REM_OP_ERR),
];

/// The status follows these in any line.
const LABELS: &[&str] = &[
    "Got completion with error ",
    "ibv_poll_cq failed, status: ",
    "WC error: ",
    "wc.status ",
    "wc.status=",
    "wc->status ",
    "wc->status=",
    "wc status ",
    "wc_status=",
    "WC status ",
];

/// It follows these only in a line that speaks of a completion.
const COMMON_LABELS: &[&str] = &[
    "status number ",
    "with status ",
    "Failed status",
    "status=",
    "status = ",
    "status: ",
    "status ",
    "with error ",
];
const OF_A_COMPLETION: &[&str] = &[
    "wr_id",
    "wrid",
    "vendor",
    "vend_err",
    "Got completion",
    "ork completion",
    "cq completion",
    "CQE",
];

/// `lower` is the message in lower case.
pub fn status(message: &str, lower: &str) -> Option<WcStatus> {
    if let Some(syndrome) = syndrome(message) {
        let known = SYNDROMES.iter().find(|(known, _)| *known == syndrome);
        return Some(known.map_or(WcStatus::GENERAL_ERR, |(_, status)| *status));
    }
    let name = |label| word_after(message, label).filter(|name| name.ends_with("_ERR"));
    let named = || name("IBV_WC_").or_else(|| name("IB_WC_"))?.parse().ok();
    let in_words = || WORDS.iter().find(|(words, _)| lower.contains(words)).map(|it| it.1);
    let is_of_a_completion = OF_A_COMPLETION.iter().any(|it| message.contains(it));
    let labels = LABELS.iter().chain(COMMON_LABELS.iter().filter(|_| is_of_a_completion));
    let numbered = || labels.filter_map(|label| code(after(message, label)?)).next();
    let is_error = |status: &WcStatus| *status != WcStatus::SUCCESS && status.name().is_some();
    named().or_else(in_words).or_else(numbered).filter(is_error)
}

fn syndrome(message: &str) -> Option<u8> {
    number_after(message, "(synd ").or_else(|| Some(dumped_codes(message)? as u8))
}

/// mlx5's provider dumps a completion as 16 words. The 14th ends in the vendor's code and the
/// syndrome.
fn dumped_codes(message: &str) -> Option<u32> {
    u32::from_str_radix(after(message, DUMP_TITLE)?.split_whitespace().nth(13)?, 16).ok()
}

/// A number, or words with the number after them in brackets.
fn code(text: &str) -> Option<WcStatus> {
    number_after(text.trim_start(), "").or_else(|| number_after(text, "(")).map(WcStatus)
}

pub fn vendor_code(message: &str) -> Option<u32> {
    let labels = [
        "vendor err ",
        "vendor error ",
        "vendor_err=",
        "vendor_err ",
        "vend_err ",
        " vend ",
        "syndrom ",
        "vendor code ",
        "vendor code=",
    ];
    let labelled = labels.into_iter().find_map(|label| number_after(message, label));
    labelled.or_else(|| Some(dumped_codes(message)? >> 8 & 0xff)).filter(|&code| code != 0)
}
