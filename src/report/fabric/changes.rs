//! `ibv diff` of two saved fabrics.

use serde::Serialize;

use super::rows::FindingRow;
use crate::model::{Finding, text};
use crate::report::{Document, Report, Tone, findings};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Changes<'a> {
    /// How the second departs from the first, as `fabric --expect` would find.
    findings: Vec<FindingRow<'a>>,
}

impl<'a> Changes<'a> {
    pub fn new(findings: &'a [Finding]) -> Self {
        Self { findings: FindingRow::all(findings) }
    }
}

impl Report for Changes<'_> {
    fn write(&self, document: &mut Document) {
        findings::write(document, self.findings.iter().map(|row| row.finding));
        document.gap();
        let found = text::count(self.findings.len(), "difference");
        document.paragraph(
            Tone::Plain,
            format!("With the first fabric as its plan, the second has {found}."),
        );
    }
}
