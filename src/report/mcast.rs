//! `ibv mcast send`, `recv` and `loopback`.

use serde::Serialize;

use super::pingpong::{describe, write_counters, write_verdict};
use super::{Cell, Document, Report, Table};
use crate::doctor::verdict;
use crate::model::{Failure, McastResult, Reception, SenderReception, text};

/// A sender knows only what it sent, so its other counts are null.
#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Mcast<'a> {
    ok: bool,
    received: Option<u64>,
    lost: Option<u64>,
    duplicate: Option<u64>,
    reordered: Option<u64>,
    corrupt: Option<u64>,
    #[serde(flatten)]
    result: &'a McastResult,
}

impl<'a> Mcast<'a> {
    pub fn new(result: &'a McastResult) -> Self {
        let Reception { lost, duplicate, reordered, corrupt, .. } =
            result.reception.clone().unwrap_or_default();
        let ok = verdict::mcast(result).is_pass();
        let received = result.reception.as_ref().map(|reception| reception.received);
        Self { ok, received, lost, duplicate, reordered, corrupt, result }
    }
}

impl Report for Mcast<'_> {
    fn write(&self, document: &mut Document) {
        let result = self.result;
        let mlid = result.mlid.map(|lid| format!(", MLID {:#x}", lid.0)).unwrap_or_default();
        document.known_fields([
            ("group", result.mgid.map(|mgid| format!("{}{mlid}", mgid.ip()))),
            ("sender", result.sending_end.as_ref().map(describe)),
            ("receiver", result.receiving_end.as_ref().map(describe)),
        ]);
        document.gap();
        let row = |SenderReception { sender, sent, reception }: &SenderReception| {
            [
                Cell::of(sender),
                Cell::maybe(*sent),
                Cell::of(reception.received),
                Cell::maybe(reception.lost),
                Cell::maybe(reception.duplicate),
                Cell::maybe(reception.reordered),
                Cell::maybe(reception.corrupt),
            ]
        };
        if !result.senders.is_empty() {
            let titles =
                ["SENDER", "SENT", "RECEIVED", "LOST", "DUPLICATE", "REORDERED", "CORRUPT"];
            document.table(Table::new(titles, result.senders.iter().map(row)));
            document.gap();
        }
        write_counters(document, "moved here: ", &result.soft_counters);
        let counts = [
            (result.sent, "sent"),
            (self.received, "received"),
            (self.lost, "lost"),
            (self.duplicate, "duplicate"),
            (self.reordered, "reordered"),
            (self.corrupt, "corrupt"),
            (Some(result.foreign).filter(|&count| count > 0), "not ours"),
        ];
        let verdict = text::list(
            counts.iter().filter_map(|(count, what)| Some(format!("{} {what}", (*count)?))),
        );
        let interrupted = if result.interrupted { " (interrupted)" } else { "" };
        write_verdict(document, self.ok, verdict + interrupted);
    }

    fn failure(&self) -> Option<&Failure> {
        self.result.error.as_ref()
    }
}
