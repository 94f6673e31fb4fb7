//! `ibv fabric NODE`: one node's ports and neighbours.

use serde::Serialize;

use super::rows::{EndRow, FindingRow};
use super::{errors_cell, state_cell};
use crate::model::fabric::{Cable, Cabling, Fabric, Node, PortError};
use crate::model::{Finding, PhysState, PortState, Speed, Width};
use crate::report::{Cell, Document, Report, Table, Tone, findings};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct OneNode<'a> {
    complete: bool,
    node: &'a Node,
    ports: Vec<PortRow<'a>>,
    /// Those that concern this node.
    findings: Vec<FindingRow<'a>>,
    #[serde(skip)]
    fabric: &'a Fabric,
}

/// All but its number is null for a port that this subnet does not reach.
#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct PortRow<'a> {
    port: u8,
    state: Option<PortState>,
    phys_state: Option<PhysState>,
    width: Option<Width>,
    speed: Option<Speed>,
    rate_gbps: Option<f64>,
    /// With `--errors`, the counters that are not zero.
    errors: Option<&'a [PortError]>,
    neighbour: Option<EndRow<'a>>,
    #[serde(skip)]
    cable: Option<Cable<'a>>,
}

impl<'a> OneNode<'a> {
    pub fn new(fabric: &'a Fabric, position: usize, findings: &'a [Finding]) -> Self {
        let node = &fabric.nodes[position];
        let cabling = Cabling::of(fabric);
        let row = |port| {
            let cable = cabling.at((position, port));
            let link = cable.map(|cable| cable.link);
            let down_state = node.down_state(port);
            PortRow {
                port,
                state: link.map_or(down_state.and(Some(PortState::DOWN)), |link| link.state),
                phys_state: link.and(Some(PhysState::LINK_UP)).or(down_state),
                width: link.map(|link| link.width),
                speed: link.map(|link| link.speed),
                rate_gbps: link.and_then(|link| link.rate_gbps()),
                errors: cable.and_then(|it| it.near.counts.as_ref()).map(|it| &it.errors[..]),
                neighbour: cable.map(|cable| EndRow::new(fabric, cable.far)),
                cable,
            }
        };
        let last_cabled = cabling.of_node(position).last().map_or(0, |cable| cable.near.port);
        Self {
            complete: fabric.is_complete(),
            node,
            ports: (1..=node.port_count.max(last_cabled)).map(row).collect(),
            findings: FindingRow::all(findings),
            fabric,
        }
    }

    fn cells(&self, row: &PortRow) -> [Cell; 6] {
        let state = match (row.cable, row.phys_state) {
            (Some(cable), _) => state_cell(cable.link),
            (None, down) => {
                Cell::maybe(down.map(|down| format!("down ({down})"))).toned(Tone::Faint)
            }
        };
        [
            Cell::of(row.port),
            state,
            Cell::maybe(row.cable.map(|cable| cable.link.label())),
            Cell::maybe(row.cable.map(|cable| self.fabric.port(cable.far.place()))),
            Cell::maybe(row.cable.and_then(|cable| self.fabric.lid_of(cable.far))),
            row.cable.map_or(Cell::maybe(None::<u8>), |cable| errors_cell(cable.link)),
        ]
    }
}

impl Report for OneNode<'_> {
    fn write(&self, document: &mut Document) {
        let node = self.node;
        document.known_fields([
            ("name", node.mapped_name.clone()),
            ("description", node.description.clone()),
            ("type", Some(node.kind.to_string())),
            ("GUID", Some(node.guid.to_string())),
            ("LID", node.lid.map(|lid| lid.to_string())),
        ]);
        document.gap();
        let titles = ["PORT", "STATE", "LINK", "NEIGHBOUR", "LID", "ERRORS"];
        let rows = self.ports.iter().map(|row| self.cells(row));
        document.table(Table::new(titles, rows).optional(&["ERRORS", "LID"]));
        findings::write(document, self.findings.iter().map(|row| row.finding));
    }
}
