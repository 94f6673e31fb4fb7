//! `ibv fabric`: a summary and findings for people, and everything in JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Cell, Document, Report, Table, Tone, findings};
use crate::model::{
    Fabric, Finding, Guid, Lid, Link, LinkEnd, Manager, ManagerState, Node, NodeType, PortError,
    PortState, Speed, Width, link_label, text,
};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Swept<'a> {
    complete: bool,
    master_sm_lid: Option<Lid>,
    master_sm: ManagerState,
    /// The problems, then the notes.
    findings: Vec<&'a Finding>,
    nodes: &'a [Node],
    links: Vec<LinkRow<'a>>,
    #[serde(skip)]
    every_finding: &'a [Finding],
    #[serde(skip)]
    fabric: &'a Fabric,
    #[serde(skip)]
    verbose: bool,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct LinkRow<'a> {
    ends: [EndRow<'a>; 2],
    state: PortState,
    width: Width,
    speed: Speed,
    rate_gbps: Option<f64>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct EndRow<'a> {
    /// The node's.
    guid: Guid,
    description: Option<&'a str>,
    port: u8,
    port_guid: Guid,
    lid: Option<Lid>,
    #[serde(skip_serializing_if = "is_default")]
    lmc: u8,
    /// The widest and fastest that the port may train to, where it was asked.
    limit: Option<(Width, Speed)>,
    #[serde(skip_serializing_if = "is_default")]
    set_to_one_lane: bool,
    /// With `--errors`, the counters that are not zero.
    errors: Option<&'a [PortError]>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl<'a> Swept<'a> {
    pub fn new(fabric: &'a Fabric, findings: &'a [Finding], verbose: bool) -> Self {
        let end = |end: &'a LinkEnd| EndRow {
            guid: fabric.nodes[end.node].guid,
            description: fabric.nodes[end.node].description.as_deref(),
            port: end.port,
            port_guid: end.port_guid,
            lid: fabric.lid_of(end),
            lmc: end.lmc,
            limit: end.best,
            set_to_one_lane: end.set_to_one_lane,
            errors: end.errors.as_deref(),
        };
        let row = |link: &'a Link| LinkRow {
            ends: link.ends.each_ref().map(end),
            state: link.state,
            width: link.width,
            speed: link.speed,
            rate_gbps: link.rate_gbps(),
        };
        let is_shown = |finding: &&Finding| finding.is_problem() || finding.is_note;
        Self {
            complete: fabric.is_complete(),
            master_sm_lid: fabric.manager.lid(),
            master_sm: fabric.manager.state(),
            findings: findings.iter().filter(is_shown).collect(),
            nodes: &fabric.nodes,
            links: fabric.links.iter().map(row).collect(),
            every_finding: findings,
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
    fn write(&self, document: &mut Document) {
        let fabric = self.fabric;
        document.fields([
            ("nodes", format!("{} ({})", fabric.nodes.len(), node_kinds(fabric))),
            ("links", format!("{} ({})", fabric.links.len(), link_rates(fabric))),
            ("manager", manager(fabric)),
            ("sweep", self.summary()),
        ]);
        if self.verbose {
            findings::write(document, self.every_finding);
            document.gap();
            document.table(link_table(fabric));
        } else {
            findings::write(document, self.findings.iter().copied());
        }
    }
}

/// `switches 2, adapters 8`.
fn node_kinds(fabric: &Fabric) -> String {
    let kinds =
        [(NodeType::SWITCH, "switches"), (NodeType::CA, "adapters"), (NodeType::ROUTER, "routers")];
    let describe = |(kind, name)| {
        let count = fabric.nodes.iter().filter(|node| node.kind == kind).count();
        (count > 0).then(|| format!("{name} {count}"))
    };
    text::list(kinds.into_iter().filter_map(describe))
}

/// `8 at 4X NDR, 1 at 4X HDR`.
fn link_rates(fabric: &Fabric) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for link in &fabric.links {
        *counts.entry((link.speed, link.width)).or_default() += 1;
    }
    let describe = |((speed, width), count)| format!("{count} at {}", link_label(width, speed));
    text::list(counts.into_iter().rev().map(describe))
}

fn manager(fabric: &Fabric) -> String {
    let place = |lid| match fabric.nodes.iter().find(|node| node.lid == Some(lid)) {
        Some(node) => format!("LID {lid} ({})", node.name()),
        None => format!("LID {lid}"),
    };
    match fabric.manager {
        Manager::Answers(lid) => place(lid),
        Manager::Silent(lid) => format!("{}, which does not answer", place(lid)),
        Manager::Absent => "none".into(),
        Manager::Unknown => "unknown: too little of the subnet answered".into(),
    }
}

fn link_table(fabric: &Fabric) -> Table {
    let row = |link: &Link| {
        let [from, to] = link.ends.each_ref().map(|end| Cell::of(fabric.port(end)));
        let tone = if link.state == PortState::ACTIVE { Tone::Plain } else { Tone::Warning };
        [from, to, Cell::of(link_label(link.width, link.speed)), Cell::of(link.state).toned(tone)]
    };
    Table::new(["FROM", "TO", "LINK", "STATE"], fabric.links.iter().map(row))
}
