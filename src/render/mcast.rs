//! `ibv mcast send`, `recv` and `loopback`.

use schemars::JsonSchema;
use serde::Serialize;

use super::pingpong::{describe, draw_counters};
use super::{Cell, Page, Report, Table, Tone};
use crate::model::*;

/// A sender knows only what it sent, so its other counts are null.
#[derive(Serialize, JsonSchema)]
pub struct Mcast<'a> {
    pub ok: bool,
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
        let ok = result.error.is_none()
            && [lost, duplicate, corrupt].iter().flatten().all(|&count| count == 0);
        let received = result.reception.as_ref().map(|reception| reception.received);
        Self { ok, received, lost, duplicate, reordered, corrupt, result }
    }
}

impl Report for Mcast<'_> {
    fn draw(&self, page: &mut Page) {
        let result = self.result;
        let mlid = result.mlid.map(|lid| format!(", MLID {:#x}", lid.0)).unwrap_or_default();
        let choices = [
            ("group", result.mgid.map(|mgid| format!("{}{mlid}", mgid.ip()))),
            ("sender", result.sending_end.as_ref().map(describe)),
            ("receiver", result.receiving_end.as_ref().map(describe)),
        ];
        page.fields(
            0,
            &choices.into_iter().filter_map(|(name, text)| Some((name, text?))).collect::<Vec<_>>(),
        );
        page.gap();
        let row = |SenderReception { sender, sent, reception: r }: &SenderReception| {
            let [a, b, c, d, e, f] =
                [*sent, Some(r.received), r.lost, r.duplicate, r.reordered, r.corrupt]
                    .map(Cell::maybe);
            [Cell::of(sender), a, b, c, d, e, f]
        };
        if !result.senders.is_empty() {
            let titles =
                ["SENDER", "SENT", "RECEIVED", "LOST", "DUPLICATE", "REORDERED", "CORRUPT"];
            page.table(&Table::new(titles, result.senders.iter().map(row)));
            page.gap();
        }
        draw_counters(page, "moved here: ", &result.soft_counters);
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
        let word = if self.ok { (Tone::Good, "ok: ") } else { (Tone::Bad, "failed: ") };
        page.hanging(
            word,
            (Tone::Plain, &(verdict + if result.interrupted { " (interrupted)" } else { "" })),
        );
    }

    fn failure(&self) -> Option<&Failure> {
        self.result.error.as_ref()
    }
}
