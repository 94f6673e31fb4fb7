//! A subnet as a graph for Graphviz. A description stays inside its quotes.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use crate::model::fabric::{Fabric, LinkEnd};
use crate::model::{FabricPort, Finding, text};

/// A node goes by its GUID, and an edge's ends by their ports. A link with a problem is red, and a
/// cable that is only planned is dashed.
pub fn graph(fabric: &Fabric, findings: &[Finding]) -> String {
    let problems = findings.iter().filter(|finding| finding.is_problem());
    let ports = problems.clone().flat_map(|finding| finding.subject.fabric_ports());
    let flagged: HashSet<_> = ports.map(|port| (port.guid, port.port)).collect();
    let key = |end: &LinkEnd| (Some(fabric.nodes[end.node].guid), end.port);

    let mut out = "graph fabric {\n".to_owned();
    let ids = identifiers(fabric);
    for (node, id) in fabric.nodes.iter().zip(&ids) {
        let label = escaped(&node.name());
        let shape = if node.is_switch() { "box" } else { "ellipse" };
        let _ = writeln!(
            out,
            "  \"{id}\" [label=\"{label}\", shape={shape}, tooltip=\"{}\"];",
            node.guid
        );
    }
    let mut drawn = HashSet::new();
    for link in &fabric.links {
        let [tail, head] = &link.ends;
        drawn.extend([[key(tail), key(head)], [key(head), key(tail)]]);
        let is_flagged = link.ends.iter().any(|end| flagged.contains(&key(end)));
        let _ = writeln!(
            out,
            "  \"{}\" -- \"{}\" [label=\"{}\", taillabel={}, headlabel={}, color={}];",
            ids[tail.node],
            ids[head.node],
            link.label(),
            tail.port,
            head.port,
            if is_flagged { "red" } else { "black" }
        );
    }
    let mut declared: HashSet<_> = ids.into_iter().collect();
    for ends in problems.flat_map(|finding| finding.subject.cables()) {
        if !drawn.contains(&ends.each_ref().map(|end| (end.guid, end.port))) {
            write_planned(&mut out, ends, &mut declared);
        }
    }
    out + "}\n"
}

/// Two nodes with one GUID are still drawn apart.
fn identifiers(fabric: &Fabric) -> Vec<String> {
    let mut counts = HashMap::<_, usize>::new();
    let identify = |guid| match *counts.entry(guid).and_modify(|count| *count += 1).or_insert(1) {
        1 => format!("{guid}"),
        count => format!("{guid} {count}"),
    };
    fabric.nodes.iter().map(|node| node.guid).map(identify).collect()
}

fn write_planned(out: &mut String, ends: &[FabricPort; 2], declared: &mut HashSet<String>) {
    let [tail, head] = ends.each_ref().map(|end| {
        let label = escaped(&end.node_name);
        let id = end.guid.map_or(label.clone(), |guid| guid.to_string());
        if declared.insert(id.clone()) {
            let _ = writeln!(out, "  \"{id}\" [label=\"{label}\", color=red, style=dashed];");
        }
        id
    });
    let _ = writeln!(
        out,
        "  \"{tail}\" -- \"{head}\" [taillabel={}, headlabel={}, color=red, style=dashed];",
        ends[0].port, ends[1].port
    );
}

fn escaped(label: &str) -> String {
    text::printable(label).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
