//! `ibv diff`: each departure once, with the hosts that have it.

use serde::Serialize;

use super::{Document, Report, Text, Tone};
use crate::model::{Difference, text};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Diff {
    pub compared: usize,
    pub differences: Vec<Difference>,
    pub unreadable: Vec<Unread>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Unread {
    /// A file, a line of one, or a launcher's label.
    pub origin: String,
    pub cause: String,
}

impl Report for Diff {
    fn write(&self, document: &mut Document) {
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
            document.labelled(
                Text::new(Tone::Strong, format!("{subject} {field}: ")),
                Text::new(Tone::Warning, format!("{value} ({others} {expected})")),
            );
            let hosts = text::short_list(group.iter().map(|difference| &difference.host), 12);
            document.labelled(Text::new(Tone::Faint, "  on "), Text::plain(hosts));
        }
        for Unread { origin, cause } in &self.unreadable {
            let label = Text::new(Tone::Bad, "not read: ");
            document.labelled(label, Text::plain(format!("{origin}: {cause}")));
        }
        document.gap();
        let odd = self.differences.chunk_by(|a, b| a.host == b.host).count();
        document.paragraph(
            Tone::Plain,
            format!(
                "{} compared: {} on {odd}.",
                text::count(self.compared, "snapshot"),
                text::count(self.differences.len(), "difference")
            ),
        );
    }
}
