//! A list of findings, as `doctor` and `fabric` show it.

use super::{Page, Tone};
use crate::model::{Finding, Status, text};

/// Of one rule's findings, this many are shown; the JSON has them all.
const MOST_SHOWN: usize = 20;

pub fn tone(status: Status) -> Tone {
    match status {
        Status::CRITICAL => Tone::Bad,
        Status::WARNING => Tone::Warning,
        Status::OK => Tone::Good,
        _ => Tone::Faint,
    }
}

/// Findings of one rule that have one fix stand together, above that fix.
pub fn draw(page: &mut Page, findings: &[Finding]) {
    for group in findings.chunk_by(|a, b| (a.rule, a.status, &a.fix) == (b.rule, b.status, &b.fix))
    {
        let Finding { rule, status, fix, .. } = &group[0];
        page.gap();
        page.hanging((tone(*status), &format!("{status} ")), (Tone::Heading, rule));
        let alike: Vec<_> = group.chunk_by(|a, b| a.message == b.message).collect();
        for findings in alike.iter().take(MOST_SHOWN) {
            let subjects =
                text::short_list(findings.iter().map(|finding| &finding.subject), MOST_SHOWN);
            page.hanging(
                (Tone::Plain, "  "),
                (Tone::Plain, &format!("{subjects}: {}", findings[0].message)),
            );
        }
        if let Some(more @ 1..) = alike.len().checked_sub(MOST_SHOWN) {
            page.line(
                Tone::Faint,
                format!("  and {}; --json has them all", text::count(more, "other")),
            );
        }
        fix.iter().for_each(|fix| page.advice("  fix: ", fix));
    }
}
