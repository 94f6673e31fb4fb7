//! Lines that look like some failure, whoever wrote them and whatever it was.

use std::ops::Range;

/// A log is searched for these all at once, which is fast for up to 64. Where a word's first letter
/// is left out, it may be of either case.
#[rustfmt::skip]
pub const ALARMING_WORDS: &[&str] = &[
    "error", "Error", "ERROR", "ERR ", "errno", "fail", "Fail", "FAIL", "fatal", "Fatal", "FATAL",
    "abort", "Abort", "CRITICAL", "panic", "xception", "Traceback", "ssertion", "NCCL WARN",
    "UCX  WARN", "imed out", "imeout", "annot ", "an't ", "nable to", "ould not", "ouldn't",
    "efused", "ejected", "denied", "ot permitted", "nreachable", "o route to", "eset by ",
    "roken pipe", "onnection closed", "was lost", "o such ", "ot found", "o data avail",
    "ot available", "ot active", "ot supported", "nvalid", "xceeded", "ut of memory",
    "egmentation", "segfault", "core dumped", "Killed", "killed", "CANCELLED", "aught signal",
    "non-zero", "xit code", "xitcode", "ink down", " is down", "o usable", "Xid ", "bad completion",
];

/// An alarming word with what stands around it: `before stemWORDrest: value`.
struct Context<'a> {
    before: &'a [u8],
    stem: &'a [u8],
    word: &'a [u8],
    is_assigned: bool,
    value: &'a [u8],
}

/// Splits after the bytes at the start that are wanted.
fn split_while(text: &[u8], is_wanted: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|&&byte| is_wanted(byte)).count())
}

impl<'a> Context<'a> {
    fn of(log: &'a [u8], found: Range<usize>) -> Self {
        const NEAR: usize = 48;
        let is_of_a_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let before = &log[found.start.saturating_sub(NEAR)..found.start];
        let stem_length = before.iter().rev().take_while(|&&byte| is_of_a_name(byte)).count();
        let (before, stem) = before.split_at(before.len() - stem_length);
        let (_, after) =
            split_while(&log[found.end..log.len().min(found.end + NEAR)], is_of_a_name);
        let (separator, after) = split_while(after, |byte| b" :=\"'".contains(&byte));
        let (value, _) = split_while(after, |byte| is_of_a_name(byte) || byte == b'.');
        Self { before, stem, word: &log[found], is_assigned: separator.contains(&b'='), value }
    }

    fn word_is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.word == word.as_bytes())
    }

    fn has_a_figure(&self) -> bool {
        self.value.first().is_some_and(u8::is_ascii_digit)
    }

    /// `errors 0`, `"error": null`, `0 failed`, `no errors`.
    fn counts_none(&self) -> bool {
        let is_nothing = |it: &&str| self.value.eq_ignore_ascii_case(it.as_bytes());
        let is_negated = |it: &&str| self.before.ends_with(it.as_bytes());
        let is_a_count = self.word_is_any(&["error", "fail"]);
        let has_a_value =
            is_a_count || self.is_assigned || self.word_is_any(&["xit code", "xitcode"]);
        (has_a_value && ["0", "none", "null", "false"].iter().any(is_nothing))
            || (is_a_count && [" 0 ", " no ", "No ", "without "].iter().any(is_negated))
    }

    /// `mean_squared_error 0.31`.
    fn is_a_metric(&self) -> bool {
        let has_one_point = self.value.iter().filter(|&&byte| byte == b'.').count() == 1;
        self.word == b"error" && self.has_a_figure() && has_one_point && !self.value.ends_with(b".")
    }

    /// `TORCH_NCCL_ASYNC_ERROR_HANDLING=1`, `ddp_timeout: 1800`.
    fn is_a_setting(&self) -> bool {
        let is_of_a_library = |it: &&str| self.stem.starts_with(it.as_bytes());
        let is_named = self.is_assigned || self.stem.contains(&b'_');
        (self.is_assigned && ["NCCL_", "TORCH_", "UCX_"].iter().any(is_of_a_library))
            || (self.word == b"imeout" && self.has_a_figure() && is_named)
    }
}

/// Whether the alarming word at `found` only names a count of zero, a metric or a setting. Such
/// words fill some logs, so this looks at a few bytes and allocates nothing.
pub fn is_harmless(log: &[u8], found: Range<usize>) -> bool {
    let context = Context::of(log, found);
    context.counts_none() || context.is_a_metric() || context.is_a_setting()
}
