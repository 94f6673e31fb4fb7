//! `ibv fabric`: a summary and findings for people, and everything in JSON.

pub mod files;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Cell, Page, Report, Table, Tone, findings};
use crate::model::*;

#[derive(Serialize, JsonSchema)]
pub struct Swept<'a> {
    complete: bool,
    master_sm_lid: Option<Lid>,
    findings: &'a [Finding],
    nodes: &'a [Node],
    links: Vec<LinkRow<'a>>,
    #[serde(skip)]
    fabric: &'a Fabric,
    #[serde(skip)]
    verbose: bool,
}

#[derive(Serialize, JsonSchema)]
struct LinkRow<'a> {
    ends: [EndRow<'a>; 2],
    state: PortState,
    width: Width,
    speed: Speed,
    rate_gbps: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
struct EndRow<'a> {
    /// The node's.
    guid: Guid,
    description: Option<&'a str>,
    port: u8,
    port_guid: Guid,
    lid: Option<Lid>,
    /// With `--errors`, the counters that are not zero.
    errors: Option<&'a [PortError]>,
}

impl<'a> Swept<'a> {
    pub fn new(fabric: &'a Fabric, findings: &'a [Finding], verbose: bool) -> Self {
        let end = |end: &'a LinkEnd| EndRow {
            guid: fabric.nodes[end.node].guid,
            description: fabric.nodes[end.node].description.as_deref(),
            port: end.port,
            port_guid: end.port_guid,
            lid: fabric.lid_of(end),
            errors: end.errors.as_deref(),
        };
        let row = |link: &'a Link| LinkRow {
            ends: link.ends.each_ref().map(end),
            state: link.state,
            width: link.width,
            speed: link.speed,
            rate_gbps: link.rate_gbps(),
        };
        let (complete, links) =
            (fabric.unreached.is_empty(), fabric.links.iter().map(row).collect());
        Self {
            complete,
            master_sm_lid: fabric.master_sm,
            findings,
            nodes: &fabric.nodes,
            links,
            fabric,
            verbose,
        }
    }

    /// `complete, 1 finding, 2 notes`.
    fn summary(&self) -> String {
        let problems = self.findings.iter().filter(|finding| finding.is_problem()).count();
        let notes = self.findings.len() - problems;
        let state = if self.complete { "complete" } else { "incomplete" };
        let mut parts = vec![state.to_owned(), text::count(problems, "finding")];
        if notes > 0 {
            parts.push(text::count(notes, "note"));
        }
        parts.join(", ")
    }
}

impl Report for Swept<'_> {
    fn draw(&self, page: &mut Page) {
        let fabric = self.fabric;
        let kinds = [
            (NodeType::SWITCH, "switches"),
            (NodeType::CA, "adapters"),
            (NodeType::ROUTER, "routers"),
        ];
        let kinds = kinds.map(|(kind, name)| {
            (fabric.nodes.iter().filter(|node| node.kind == kind).count(), name)
        });
        let kinds = text::list(
            kinds
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, name)| format!("{name} {count}")),
        );
        let mut rates = BTreeMap::<_, usize>::new();
        fabric
            .links
            .iter()
            .for_each(|link| *rates.entry((link.speed, link.width)).or_default() += 1);
        let rates =
            text::list(rates.iter().rev().map(|(&(speed, width), count)| {
                format!("{count} at {}", link_label(width, speed))
            }));
        let manager = fabric.master_sm.map(|lid| {
            let node = fabric.nodes.iter().find(|node| node.lid == Some(lid));
            format!(
                "LID {lid}{}",
                node.map(|node| format!(" ({})", node.name())).unwrap_or_default()
            )
        });
        page.fields(
            0,
            &[
                ("nodes", format!("{} ({kinds})", fabric.nodes.len())),
                ("links", format!("{} ({rates})", fabric.links.len())),
                ("manager", manager.unwrap_or("none".into())),
                ("sweep", self.summary()),
            ],
        );
        findings::draw(page, self.findings);
        if self.verbose {
            let row = |link: &Link| {
                let [a, b] = link.ends.each_ref().map(|end| Cell::of(fabric.port_name(end)));
                let tone =
                    if link.state == PortState::ACTIVE { Tone::Plain } else { Tone::Warning };
                [
                    a,
                    b,
                    Cell::of(link_label(link.width, link.speed)),
                    Cell::of(link.state).toned(tone),
                ]
            };
            page.gap();
            page.table(&Table::new(["FROM", "TO", "LINK", "STATE"], fabric.links.iter().map(row)));
        }
    }
}
