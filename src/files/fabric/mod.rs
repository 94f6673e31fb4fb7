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

use super::input::{self, FileKind};
use super::json_file;
use crate::model::fabric::{CablePlan, Fabric, MAX_NODES, NameMap};
use crate::model::{Result, Stage};

const MAX_BYTES: u64 = 256 << 20;

pub fn load(path: &Path, names: &NameMap) -> Result<Fabric> {
    let hint = "save one with ibv fabric --json, or with ibnetdiscover";
    let kind = FileKind { stage: Stage::ReadSnapshot, action: "read the fabric", hint };
    kind.load(path, MAX_BYTES, |content| parse(content, names))
}

pub fn load_plan(path: &Path, names: &NameMap) -> Result<CablePlan> {
    let hint = "give what ibv fabric --json or ibnetdiscover saved, or a CSV file with the columns \
                from, from_port, to and to_port";
    let kind = FileKind { stage: Stage::ReadConfig, action: "read the plan", hint };
    kind.load(path, MAX_BYTES, |content| parse_plan(content, names))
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
    // Whoever reads it next reports any error.
    let open = || path.is_file().then(|| input::open(path).ok()).flatten();
    let Some(file) = open() else { return false };
    if let Some(key) =
        json_file::first_of_keys(file, &["master_sm_lid", "links", "devices", "kind"])
    {
        return matches!(key, "master_sm_lid" | "links");
    }
    let mut start = Vec::new();
    let _ = open().map(|file| file.take(64 << 10).read_to_end(&mut start));
    topology::is_one(&String::from_utf8_lossy(&start))
}

fn is_json(content: &str) -> bool {
    content.trim_start().starts_with('{')
}

fn check_node_count(count: usize) -> Result<(), String> {
    if count > MAX_NODES {
        return Err(format!("it has more than {MAX_NODES} nodes, which no subnet has"));
    }
    Ok(())
}
