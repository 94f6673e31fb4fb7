//! `ibv mcast send`, `recv` and `loopback`.

use serde::Serialize;

use super::traffic::{describe, write_counters, write_verdict};
use super::{Cell, Document, Report, Table, Tone};
use crate::doctor::verdict;
use crate::model::traffic::{McastResult, Reception, SenderReception};
use crate::model::{Failure, text};

/// A sender knows only what it sent, so its other counts are null.
#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Mcast<'a> {
    ok: bool,
    received: Option<u64>,
    lost: Option<u64>,
    /// Of those lost, the ones that met this receiver's own full queue.
    overflowed: Option<u64>,
    duplicate: Option<u64>,
    reordered: Option<u64>,
    corrupt: Option<u64>,
    #[serde(flatten)]
    result: &'a McastResult,
}

impl<'a> Mcast<'a> {
    pub fn new(result: &'a McastResult) -> Self {
        let Reception { lost, overflowed, duplicate, reordered, corrupt, .. } =
            result.reception.clone().unwrap_or_default();
        let ok = verdict::mcast(result).is_pass();
        let received = result.reception.as_ref().map(|reception| reception.received);
        Self { ok, received, lost, overflowed, duplicate, reordered, corrupt, result }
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
        let row = |SenderReception { sender, sent, reception, .. }: &SenderReception| {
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
        self.explain_missing_messages(document);
        document.paragraphs(Tone::Faint, &result.notes);
        write_counters(document, "this end", &result.soft_counters);
    }

    fn failure(&self) -> Option<&Failure> {
        self.result.error.as_ref()
    }
}

impl Mcast<'_> {
    /// Not every message that fails to come was lost by the network.
    fn explain_missing_messages(&self, document: &mut Document) {
        let overflowed = self.overflowed.unwrap_or(0);
        if overflowed > 0 {
            let note = format!(
                "This receiver fell behind, and its own queue overflowed: that, and not the \
                 network, accounts for {overflowed} of the {} lost. Lower the sender's --rate.",
                self.lost.unwrap_or(overflowed)
            );
            document.paragraph(Tone::Warning, note);
        }
        for SenderReception { sender, sent, planned, lost_at_end, .. } in &self.result.senders {
            let (Some(sent), Some(planned)) = (sent, planned) else { continue };
            let lost_at_end = lost_at_end.unwrap_or(0);
            if sent < planned {
                let note =
                    format!("The sender {sender} stopped after {sent} of {planned} messages.");
                document.paragraph(Tone::Plain, note);
            } else if lost_at_end > overflowed && self.result.sending_end.is_none() {
                let note = format!(
                    "Nothing came from {sender} after message {} of {sent}. If that sender was \
                     killed, the rest were never sent.",
                    sent.saturating_sub(lost_at_end)
                );
                document.paragraph(Tone::Plain, note);
            }
        }
    }
}
