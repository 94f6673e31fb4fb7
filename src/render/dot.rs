//! A subnet as a graph for Graphviz. A description stays inside its quotes.

use std::collections::HashSet;
use std::fmt::Write;

use crate::model::{Fabric, Finding, LinkEnd, link_label, text};

/// A link with a problem is red.
pub fn graph(fabric: &Fabric, findings: &[Finding]) -> String {
    let problems = findings.iter().filter(|finding| finding.is_problem());
    let ports = problems.flat_map(|finding| finding.subject.fabric_ports());
    let flagged: HashSet<_> = ports.map(|port| (port.guid, port.port)).collect();
    let is_flagged = |end: &LinkEnd| flagged.contains(&(fabric.nodes[end.node].guid, end.port));

    let mut out = "graph fabric {\n".to_owned();
    for (number, node) in fabric.nodes.iter().enumerate() {
        let label = escaped(&node.name());
        let shape = if node.is_switch() { "box" } else { "ellipse" };
        let guid = node.guid;
        let _ =
            writeln!(out, "  n{number} [label=\"{label}\", shape={shape}, tooltip=\"{guid}\"];");
    }
    for link in &fabric.links {
        let [tail, head] = &link.ends;
        let rate = link_label(link.width, link.speed);
        let colour = if link.ends.iter().any(is_flagged) { "red" } else { "black" };
        let _ = writeln!(
            out,
            "  n{} -- n{} [label=\"{rate}\", taillabel={}, headlabel={}, color={colour}];",
            tail.node, head.node, tail.port, head.port
        );
    }
    out + "}\n"
}

fn escaped(label: &str) -> String {
    text::printable(label).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
