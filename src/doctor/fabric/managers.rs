//! Whether the subnet has one master manager, and whether that answers.

use super::{Facts, named, of_subnet};
use crate::doctor::outcome::{Outcomes, PASSED, critical, skipped, unchecked};
use crate::model::fabric::{Manager, SmState};
use crate::model::{Subject, text};

pub fn no_master(&Facts { fabric, .. }: &Facts) -> Outcomes {
    of_subnet(match fabric.manager {
        Manager::Answers(_) => PASSED,
        Manager::Silent(_) => skipped("one is there, and does not answer"),
        Manager::Absent => critical(
            "no master subnet manager was found",
            "start the one that this subnet is meant to have, on its host or its switch. Another, \
             with default settings, would undo its partitions and routing",
        ),
        Manager::Unknown if fabric.is_complete() => {
            unchecked("the file does not have the managers")
        }
        Manager::Unknown => unchecked("too little of the subnet answered to tell whether one runs"),
    })
}

pub fn silent_master(&Facts { fabric, .. }: &Facts) -> Outcomes {
    match fabric.manager {
        Manager::Answers(_) => of_subnet(PASSED),
        Manager::Silent(lid) => {
            let port = fabric.owner_of(lid);
            let node = port.map(|(node, _)| &fabric.nodes[node]);
            let place = node.map_or("there".to_owned(), |node| format!("on {}", node.name()));
            let evidence = format!(
                "the subnet manager {place} does not answer, though its port does; running jobs \
                 go on, but no port can come up and no path can be looked up"
            );
            let fix = "see whether it is stopped or overloaded, and read its log. A restart makes \
                       it sweep the subnet anew, which may change routes under running jobs";
            vec![(named(fabric, format!("LID {lid}"), port), critical(evidence, fix))]
        }
        Manager::Absent | Manager::Unknown => of_subnet(skipped("no manager is known")),
    }
}

pub fn several_masters(&Facts { fabric, .. }: &Facts) -> Outcomes {
    let masters = fabric.managers.iter().filter(|port| port.state == Some(SmState::MASTER));
    let ports: Vec<_> = masters.take(16).filter_map(|port| fabric.owner_of(port.lid)).collect();
    match ports.len() {
        0 => of_subnet(skipped("no manager is known")),
        1 => of_subnet(PASSED),
        _ => {
            let names = text::list(ports.iter().map(|&(node, _)| fabric.nodes[node].name()));
            let evidence = format!("the managers on {names} each say that they are the master");
            let fix = "if it lasts, give them the same SM key, or stop all but one; the one that \
                       is left may change routes under running jobs";
            vec![(named(fabric, Subject::Subnet, ports), critical(evidence, fix))]
        }
    }
}
