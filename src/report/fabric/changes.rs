//! `ibv diff` of two saved fabrics.

use serde::Serialize;

use super::rows::FindingRow;
use crate::model::{Fabric, Finding, text};
use crate::report::{Document, Report, Tone, findings};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Changes<'a> {
    /// How the second departs from the first, as `fabric --expect` would find.
    findings: Vec<FindingRow<'a>>,
    /// Whether both have counters, without which no flap or error can be seen.
    compared_counters: bool,
}

impl<'a> Changes<'a> {
    pub fn new(later: &Fabric, findings: &'a [Finding]) -> Self {
        let compared_counters = later.ends().any(|end| end.rise.is_some());
        Self { findings: FindingRow::all(findings), compared_counters }
    }
}

impl Report for Changes<'_> {
    fn write(&self, document: &mut Document) {
        if !self.compared_counters {
            document
                .unchecked("flaps and errors, which need two files of ibv fabric --errors --json");
        }
        findings::write(document, self.findings.iter().map(|row| row.finding));
        document.gap();
        let found = text::count(self.findings.len(), "difference");
        document.paragraph(
            Tone::Plain,
            format!("With the first fabric as its plan, the second has {found}."),
        );
    }
}
