//! `ibv diff`: each departure once, with the hosts that have it.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Page, Report, Tone};
use crate::model::{Difference, text};

#[derive(Serialize, JsonSchema)]
pub struct Diff {
    pub compared: usize,
    pub differences: Vec<Difference>,
    pub unreadable: Vec<Unread>,
}

#[derive(Serialize, JsonSchema)]
pub struct Unread {
    /// A file, a line of one, or a launcher's label.
    pub origin: String,
    pub cause: String,
}

impl Report for Diff {
    fn draw(&self, page: &mut Page) {
        let mut sorted: Vec<_> = self.differences.iter().collect();
        sorted.sort_by(|a, b| {
            text::natural_order(&a.subject, &b.subject)
                .then_with(|| (&a.field, &a.value).cmp(&(&b.field, &b.value)))
        });
        let others = if self.compared == 2 { "was" } else { "most have" };
        for group in sorted
            .chunk_by(|a, b| (&a.subject, &a.field, &a.value) == (&b.subject, &b.field, &b.value))
        {
            let Difference { subject, field, value, expected, .. } = group[0];
            page.hanging(
                (Tone::Heading, &format!("{subject} {field}: ")),
                (Tone::Warning, &format!("{value} ({others} {expected})")),
            );
            page.hanging(
                (Tone::Faint, "  on "),
                (Tone::Plain, &text::short_list(group.iter().map(|d| &d.host), 12)),
            );
        }
        for Unread { origin, cause } in &self.unreadable {
            page.hanging((Tone::Bad, "not read: "), (Tone::Plain, &format!("{origin}: {cause}")));
        }
        page.gap();
        let odd = self.differences.chunk_by(|a, b| a.host == b.host).count();
        page.paragraph(
            Tone::Plain,
            format!(
                "{} compared: {} on {odd}.",
                text::count(self.compared, "snapshot"),
                text::count(self.differences.len(), "difference")
            ),
        );
    }
}
