//! A subnet as `ibv fabric --json` saved it. Its facts are read, and judged anew.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::{input, json_file};
use crate::model::{
    Cause, Fabric, Failure, Guid, Lid, Link, LinkEnd, Manager, ManagerState, Node, PortError,
    PortState, SCHEMA_VERSION, Speed, Stage, Subject, Width, text,
};

const MOST_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
struct Saved {
    schema_version: u64,
    complete: bool,
    master_sm_lid: Option<Lid>,
    master_sm: Option<ManagerState>,
    findings: Vec<SavedFinding>,
    nodes: Vec<Node>,
    links: Vec<SavedLink>,
}

#[derive(Deserialize)]
struct SavedFinding {
    rule: String,
    message: String,
}

#[derive(Deserialize)]
struct SavedLink {
    ends: [SavedEnd; 2],
    state: PortState,
    width: Width,
    speed: Speed,
}

#[derive(Deserialize)]
struct SavedEnd {
    guid: Guid,
    description: Option<String>,
    port: u8,
    port_guid: Guid,
    lid: Option<Lid>,
    #[serde(default)]
    lmc: u8,
    limit: Option<(Width, Speed)>,
    #[serde(default)]
    set_to_one_lane: bool,
    errors: Option<Vec<PortError>>,
}

pub fn load(path: &Path) -> Result<Fabric, Failure> {
    let refuse = |cause, reason: String| {
        let message = format!("cannot read the fabric {}: {reason}", path.display());
        let hint = "save one with: ibv fabric --json > FILE";
        Failure::new(Stage::ReadSnapshot, cause, message, hint).about(Subject::file(path))
    };
    let content = input::read(path, MOST_BYTES)
        .map_err(|error| refuse(Cause::of_io(&error), text::cause(&error)))?;
    parse(&content).map_err(|reason| refuse(Cause::BadInput, reason))
}

pub fn parse(content: &str) -> Result<Fabric, String> {
    let saved: Saved =
        serde_json::from_str(content).map_err(|error| json_file::describe(&error, content))?;
    if saved.schema_version > SCHEMA_VERSION.into() {
        let version = saved.schema_version;
        return Err(format!("its version, {version}, is newer than {SCHEMA_VERSION}"));
    }
    Ok(Fabric {
        links: links(&saved)?,
        saved_gaps: gaps(&saved),
        manager: manager(&saved),
        nodes: saved.nodes,
        ..Fabric::default()
    })
}

fn links(saved: &Saved) -> Result<Vec<Link>, String> {
    // Two nodes that share a GUID, which is a fault to report, may still differ in description.
    let nodes = saved.nodes.iter().zip(0..);
    let positions: HashMap<_, _> =
        nodes.map(|(node, position)| ((node.guid, &node.description), position)).collect();
    let end = |end: &SavedEnd| {
        let node = *positions
            .get(&(end.guid, &end.description))
            .ok_or_else(|| format!("a link ends at {}, which is not among its nodes", end.guid))?;
        Ok::<_, String>(LinkEnd {
            node,
            port: end.port,
            port_guid: end.port_guid,
            lid: end.lid.filter(|_| !saved.nodes[node].is_switch()),
            // The field has three bits.
            lmc: end.lmc.min(7),
            best: end.limit,
            set_to_one_lane: end.set_to_one_lane,
            errors: end.errors.clone(),
            ..LinkEnd::default()
        })
    };
    let link = |&SavedLink { ends: [ref near, ref far], state, width, speed }: &SavedLink| {
        Ok(Link { ends: [end(near)?, end(far)?], state, width, speed })
    };
    saved.links.iter().map(link).collect()
}

fn gaps(saved: &Saved) -> Vec<String> {
    let unreached = saved.findings.iter().filter(|finding| finding.rule == "fabric.unreached");
    let mut gaps: Vec<_> = unreached.map(|finding| finding.message.clone()).collect();
    if gaps.is_empty() && !saved.complete {
        gaps.push("the saved sweep did not reach every node".into());
    }
    gaps
}

/// The first release saved only the LID.
fn manager(saved: &Saved) -> Manager {
    match (saved.master_sm_lid, saved.master_sm) {
        (Some(lid), Some(ManagerState::Silent)) => Manager::Silent(lid),
        (Some(lid), _) => Manager::Answers(lid),
        (None, Some(ManagerState::Absent)) => Manager::Absent,
        (None, None) if saved.complete => Manager::Absent,
        (None, _) => Manager::Unknown,
    }
}
