//! `ibv diff` of two saved fabrics.

use serde::Serialize;

use super::rows::FindingRow;
use crate::model::fabric::Fabric;
use crate::model::text;
use crate::report::findings::Findings;
use crate::report::{Document, Report, Tone};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Changes<'a> {
    /// How the second departs from the first, as `fabric --expect` would find.
    findings: Vec<FindingRow<'a>>,
    /// Whether both have counters, without which no flap or error can be seen.
    compared_counters: bool,
    /// Those that passed or were skipped too.
    rules: Findings<'a>,
}

impl<'a> Changes<'a> {
    pub fn new(later: &Fabric, rules: Findings<'a>) -> Self {
        let compared_counters = later.ends().any(|end| end.rise.is_some());
        Self { findings: FindingRow::all(rules.all), compared_counters, rules }
    }
}

impl Report for Changes<'_> {
    fn write(&self, document: &mut Document) {
        if !self.compared_counters {
            document
                .unchecked("flaps and errors, which need two files of ibv fabric --errors --json");
        }
        self.rules.write(document);
        document.gap();
        let found = text::count(self.findings.len(), "difference");
        let summary = format!("With the first fabric as its plan, the second has {found}");
        document.paragraph(Tone::Plain, self.rules.headline(summary) + ".");
    }
}
