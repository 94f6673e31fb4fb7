//! `ibv diff`: each departure once, with the hosts that have it.

use std::collections::HashSet;

use serde::Serialize;

use super::findings::Findings;
use super::{Document, Report, Text, Tone};
use crate::model::host::{Basis, Comparison, Difference, NodeKind, SharedValue, Split};
use crate::model::text;

const MAX_HOSTS: usize = 12;

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Diff<'a> {
    #[serde(flatten)]
    pub comparison: Comparison,
    pub unreadable: Vec<Unread>,
    /// Of every rule. One finding sums up all the differences of its rule.
    pub findings: Findings<'a>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Unread {
    /// A file, a line of one, or a launcher's label.
    pub origin: String,
    pub cause: String,
}

impl Report for Diff<'_> {
    fn write(&self, document: &mut Document) {
        self.findings.write_unchecked(document);
        self.write_differences(document);
        for split in &self.comparison.splits {
            write_split(document, split);
        }
        for Unread { origin, cause } in &self.unreadable {
            let label = Text::new(Tone::Bad, "not read: ");
            document.labelled(label, Text::plain(format!("{origin}: {cause}")));
        }
        self.findings.write_if_verbose(document);
        document.gap();
        self.write_method(document);
        document.paragraph(Tone::Plain, self.findings.headline(self.summary()) + ".");
    }
}

impl Diff<'_> {
    fn write_differences(&self, document: &mut Document) {
        fn identity(found: &Difference) -> impl Ord {
            (&found.field, found.basis, &found.expected, &found.value)
        }
        let differences = self.comparison.differences.iter();
        let mut sorted: Vec<_> = differences.filter(|it| it.basis != Basis::Commonest).collect();
        sorted.sort_by(|a, b| {
            text::natural_order(&a.subject, &b.subject).then_with(|| identity(a).cmp(&identity(b)))
        });
        for group in sorted.chunk_by(|a, b| a.subject == b.subject && identity(a) == identity(b)) {
            let Difference { subject, field, value, expected, basis, .. } = group[0];
            let whose = match basis {
                Basis::Earlier => "was",
                Basis::First => "the first has",
                Basis::Majority | Basis::Commonest => "most have",
            };
            document.labelled(
                Text::new(Tone::Strong, format!("{subject} {field}: ")),
                Text::new(Tone::Warning, format!("{value} ({whose} {expected})")),
            );
            let hosts = text::short_list(group.iter().map(|found| &found.host), MAX_HOSTS);
            document.labelled(Text::new(Tone::Faint, "  on "), Text::plain(hosts));
        }
    }

    fn write_method(&self, document: &mut Document) {
        let Comparison { compared, kinds, repeated, .. } = &self.comparison;
        if kinds.len() > 1 {
            let words = format!("There are {} kinds of node, each compared apart:", kinds.len());
            document.paragraph(Tone::Plain, words);
            for NodeKind { adapters, hosts } in kinds {
                let names = text::short_list(hosts, 4);
                let kind = format!("{} with {adapters}: {names}", text::count(hosts.len(), "host"));
                document.labelled(Text::plain("  "), Text::plain(kind));
            }
        }
        if *compared > 2 && !repeated.is_empty() {
            let words = format!(
                "{} came more than once. A host counts once, by its last snapshot, and that is \
                 compared with its first.",
                text::short_list(repeated, MAX_HOSTS)
            );
            document.paragraph(Tone::Faint, words);
        }
    }

    fn summary(&self) -> String {
        let Comparison { compared, differences, kinds, .. } = &self.comparison;
        let host_count = kinds.iter().map(|kind| kind.hosts.len()).sum();
        let odd_hosts: HashSet<_> = differences.iter().map(|found| &found.host).collect();
        let place = match odd_hosts.len().min(host_count) {
            odd @ 1.. if host_count > 1 => format!(" on {odd} of {host_count} hosts"),
            _ => String::new(),
        };
        let found = text::count(differences.len(), "difference");
        format!("{} compared, with {found}{place}", text::count(*compared, "snapshot"))
    }
}

fn write_split(document: &mut Document, Split { subject, field, values, .. }: &Split) {
    document.labelled(
        Text::new(Tone::Strong, format!("{subject} {field}: ")),
        Text::new(Tone::Warning, "no value has a majority"),
    );
    for SharedValue { value, hosts } in values.iter().take(MAX_HOSTS) {
        let count = text::count(hosts.len(), "host");
        let holders = format!("{value} on {count}: {}", text::short_list(hosts, MAX_HOSTS));
        document.labelled(Text::plain("  "), Text::plain(holders));
    }
    document.more(values.len(), MAX_HOSTS);
}
