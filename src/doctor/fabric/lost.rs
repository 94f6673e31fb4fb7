//! Links and nodes that went while the fabric was watched.

use std::collections::BTreeMap;

use super::{Facts, of_subnet, or_passed};
use crate::doctor::outcome::{Outcomes, skipped, warning};
use crate::model::fabric::Link;
use crate::model::{Subject, text};

pub fn check(&Facts { fabric, cabling, .. }: &Facts) -> Outcomes {
    if fabric.interval_s.is_none() && !fabric.links.iter().any(Link::is_gone) {
        return of_subnet(skipped("links are watched only with --interval"));
    }
    // The first node is where the sweeps began.
    let is_cut_off = |node| node > 0 && cabling.of_node(node).iter().all(|it| it.link.is_gone());
    let mut outcomes = Outcomes::new();
    let mut by_node = BTreeMap::<usize, Vec<&Link>>::new();
    for link in fabric.links.iter().filter(|link| link.is_gone()) {
        match link.ends.each_ref().map(|end| Some(end.node).filter(|&node| is_cut_off(node))) {
            [None, None] => {
                let fix = "unless it was pulled on purpose, reseat or replace the cable";
                outcomes
                    .push((fabric.cable(link), warning("it went down during the interval", fix)));
            }
            [Some(node), None] | [None, Some(node)] => by_node.entry(node).or_default().push(link),
            // Nothing is known of a link behind one that has gone.
            [Some(_), Some(_)] => {}
        }
    }
    for (node, links) in by_node {
        let cables: Vec<_> = links.iter().map(|link| fabric.ports_of(link)).collect();
        let names = text::short_list(links.iter().map(|link| fabric.cable(link)), 4);
        let mut evidence = format!("it went during the interval, and was on {names}");
        if let behind @ 1.. = cabling.neighbours(node).filter(|&other| is_cut_off(other)).count() {
            evidence += &format!("; {} behind it went too", text::count(behind, "link"));
        }
        let fix = "unless it was restarted or unplugged on purpose, check its power and its cable";
        let subject = Subject::Cables { name: fabric.nodes[node].name(), cables };
        outcomes.push((subject, warning(evidence, fix)));
    }
    or_passed(outcomes)
}
