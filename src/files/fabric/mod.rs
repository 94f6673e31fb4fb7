//! A subnet in a file: as a sweep saved it, as it is planned, and the names of its nodes.

mod cable_list;
pub mod demo;
pub mod name_map;
mod saved;
#[cfg(test)]
mod tests;
mod topology;

use std::io::Read;
use std::path::Path;

use super::input;
use crate::model::{CablePlan, Cause, Fabric, Failure, MOST_NODES, NameMap, Stage, Subject, text};

const MOST_BYTES: u64 = 256 << 20;

pub fn load(path: &Path, names: &NameMap) -> Result<Fabric, Failure> {
    let hint = "save one with ibv fabric --json, or with ibnetdiscover";
    read(path, Stage::ReadSnapshot, "the fabric", hint, |content| parse(content, names))
}

pub fn load_plan(path: &Path, names: &NameMap) -> Result<CablePlan, Failure> {
    let hint = "give what ibv fabric --json or ibnetdiscover saved, or a CSV file with the columns \
                from, from_port, to and to_port";
    read(path, Stage::ReadConfig, "the plan", hint, |content| parse_plan(content, names))
}

/// A fabric as `ibv fabric --json` or `ibnetdiscover` prints it.
pub fn parse(content: &str, names: &NameMap) -> Result<Fabric, String> {
    let mut fabric = match content {
        _ if is_json(content) || content.trim().is_empty() => saved::parse(content)?,
        _ if topology::is_one(content) => topology::parse(content)?,
        _ => {
            let start = content.trim_start().lines().next().unwrap_or_default();
            return Err(format!(
                "it begins with '{start:.40}', and is neither JSON nor a topology"
            ));
        }
    };
    fabric.name_nodes(names);
    Ok(fabric)
}

pub fn parse_plan(content: &str, names: &NameMap) -> Result<CablePlan, String> {
    let plan = match is_json(content) || topology::is_one(content) {
        true => CablePlan::of(&parse(content, names)?),
        false => cable_list::parse(content)?,
    };
    if plan.cables.is_empty() { Err("it has no cable".into()) } else { Ok(plan) }
}

/// Whether a file holds a fabric and no snapshot. A pipe cannot be read twice, so is not looked at.
pub fn is_saved_in(path: &Path) -> bool {
    let mut start = Vec::new();
    if path.is_file() {
        // Whoever reads it next reports any error.
        let _ = input::open(path).and_then(|file| file.take(64 << 10).read_to_end(&mut start));
    }
    let start = String::from_utf8_lossy(&start);
    let has_its_keys = start.contains("\"master_sm_lid\":") || start.contains("\"ends\":");
    if is_json(&start) { has_its_keys } else { topology::is_one(&start) }
}

fn is_json(content: &str) -> bool {
    content.trim_start().starts_with('{')
}

fn check_node_count(count: usize) -> Result<(), String> {
    if count > MOST_NODES {
        return Err(format!("it has more than {MOST_NODES} nodes, which no subnet has"));
    }
    Ok(())
}

fn read<T>(
    path: &Path,
    stage: Stage,
    what: &str,
    hint: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, Failure> {
    let refuse = |cause, reason: String| {
        let message = format!("cannot read {what} {}: {reason}", path.display());
        Failure::new(stage, cause, message, hint).about(Subject::file(path))
    };
    let content = input::read(path, MOST_BYTES)
        .map_err(|error| refuse(Cause::of_io(&error), text::cause(&error)))?;
    parse(&content).map_err(|reason| refuse(Cause::BadInput, reason))
}
