//! What the operator says that this kind of node has.

use crate::doctor::*;

const FIX: &str = "ibv devices shows what the node has";

pub fn ports(facts: &Facts) -> Looks {
    let Expectations { ports, rate_gbps, link_layer, .. } = facts.expected;
    let right_layer = |port: &Port| link_layer.is_none() || port.link_layer == *link_layer;
    let look = |port: &Port| match (port.state, port.rate_gbps, *rate_gbps) {
        (None, ..) => unknown("its state"),
        _ if !port.is_active() => {
            critical(format!("it {}", port.why_inactive().0), port.why_inactive().1)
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
        _ => FINE,
    };
    let at_least = |wanted: usize| {
        let good =
            facts.host.ports().filter(|(_, port)| matches!(look(port), Look::Fine(_))).count();
        let kind = [
            link_layer.map(|layer| format!(" on {layer}")),
            rate_gbps.map(|rate| format!(" at {rate} Gb/s")),
        ];
        let evidence = format!(
            "{good} of the {wanted} expected ports are active{}",
            kind.into_iter().flatten().collect::<String>()
        );
        of_host(if good >= wanted { FINE } else { critical(evidence, FIX) })
    };
    match ports {
        Some(ExpectedPorts::AtLeast(count)) => at_least(*count),
        Some(ExpectedPorts::Named(names)) => {
            let named = |name: &String| {
                let found: Looks = facts
                    .each_port(|device, port| names_port(name, device, port).then(|| look(port)));
                if found.is_empty() {
                    vec![(name.clone(), critical("it is expected, and missing", FIX))]
                } else {
                    found
                }
            };
            names.iter().flat_map(named).collect()
        }
        None if rate_gbps.is_none() && link_layer.is_none() => {
            of_host(Look::Unknown("no --expect was given".into()))
        }
        None => match facts
            .each_port(|_, port| (port.is_active() && right_layer(port)).then(|| look(port)))
        {
            none if none.is_empty() => at_least(1),
            looks => looks,
        },
    }
}
