//! What the operator says that this kind of node has.

use super::Facts;
use crate::advice::port::{Inactive, why_inactive};
use crate::doctor::outcome::{Outcome, Outcomes, PASSED, critical, of_host, skipped, unknown};
use crate::model::{Expectations, ExpectedPorts, Port, Role, Subject, names_port, text};

const FIX: &str = "ibv devices shows what the node has";

pub fn ports(facts: &Facts) -> Outcomes {
    let Expectations { ports, rate_gbps, link_layer, .. } = facts.expected;
    let right_layer = |port: &Port| link_layer.is_none() || port.link_layer == *link_layer;
    let judge = |port: &Port| match (port.state, port.usable_gbps(), *rate_gbps) {
        (None, ..) => unknown("its state"),
        _ if !port.is_active() => {
            let Inactive { problem, fix } = why_inactive(port);
            critical(format!("it {problem}"), fix)
        }
        _ if !right_layer(port) => critical(
            format!(
                "its link layer is {}, not {}",
                text::list(port.link_layer),
                text::list(*link_layer)
            ),
            FIX,
        ),
        (_, None, Some(_)) => unknown("its rate"),
        (_, Some(rate), Some(expected)) if rate < expected => critical(
            format!("it runs at {rate} Gb/s, not {expected}"),
            "reseat or replace the cable",
        ),
        _ => PASSED,
    };
    let at_least = |wanted: usize| {
        let data_ports = facts.host.ports().filter(|(_, port)| port.role.reaches_other_hosts());
        let good = data_ports.filter(|(_, port)| matches!(judge(port), Outcome::Passed(_))).count();
        let kind = [
            link_layer.map(|layer| format!(" on {layer}")),
            rate_gbps.map(|rate| format!(" at {rate} Gb/s")),
        ];
        let evidence = format!(
            "{good} of the {wanted} expected ports are active{}",
            kind.into_iter().flatten().collect::<String>()
        );
        of_host(if good >= wanted { PASSED } else { critical(evidence, FIX) })
    };
    match ports {
        Some(ExpectedPorts::AtLeast(count)) => at_least(*count),
        Some(ExpectedPorts::Named(names)) => {
            let named = |name: &String| {
                let found: Outcomes = facts
                    .each_port(|device, port| names_port(name, device, port).then(|| judge(port)));
                if found.is_empty() {
                    vec![(
                        Subject::Named(name.clone()),
                        critical("it is expected, and missing", FIX),
                    )]
                } else {
                    found
                }
            };
            names.iter().flat_map(named).collect()
        }
        None if rate_gbps.is_none() && link_layer.is_none() => {
            of_host(skipped("no --expect was given"))
        }
        None => {
            // Another NIC is not held to the rails' rate, unless it is the kind that was asked for.
            let rails_fit = facts.host.rails().any(|(_, port)| right_layer(port));
            let outcomes = facts.each_data_port(|_, port| {
                let is_meant = right_layer(port) && (port.role == Role::RAIL || !rails_fit);
                (port.is_active() && is_meant).then(|| judge(port))
            });
            if outcomes.is_empty() { at_least(1) } else { outcomes }
        }
    }
}
