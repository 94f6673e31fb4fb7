//! Counters in Prometheus's text format. A counter's own name is a label, since a driver may call
//! it anything.

use std::fmt::Write;

use crate::model::host::{Counter, Host};
use crate::model::text;

pub fn metrics(host: &Host) -> String {
    let mut out = String::new();
    let known_ports = host.ports().filter(|(_, port)| port.state.is_some());
    let active = known_ports.map(|(device, port)| {
        let description = device.node_desc.as_deref().unwrap_or_default();
        sample(&device.name, port.port, ("node_desc", description), port.is_active().into())
    });
    family(&mut out, "ibv_port_active", "gauge", "Whether the port is active.", active);

    let values = |of_bytes: bool| {
        let counters =
            host.counters().filter(move |counter| counter.meaning().is_bytes() == of_bytes);
        counters.filter_map(|counter| Some(counter_sample(counter, counter.value?)))
    };
    let help = "Data sent or received.";
    family(&mut out, "ibv_port_data_bytes_total", "counter", help, values(true));
    let help = "Packets, errors and other events.";
    family(&mut out, "ibv_port_events_total", "counter", help, values(false));

    let saturated = host.counters().filter(|counter| counter.saturated);
    let samples = saturated.map(|counter| counter_sample(counter, 1));
    let help = "The count has stopped at its largest value.";
    family(&mut out, "ibv_port_saturated", "gauge", help, samples);
    out
}

fn family(
    out: &mut String,
    name: &str,
    kind: &str,
    help: &str,
    samples: impl Iterator<Item = String>,
) {
    let _ = writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}");
    for sample in samples {
        let _ = writeln!(out, "{name}{sample}");
    }
}

fn counter_sample(counter: &Counter, value: u64) -> String {
    sample(&counter.device, counter.port, ("counter", &counter.name), value)
}

fn sample(device: &str, port: u8, (label, text): (&str, &str), value: u64) -> String {
    let (device, text) = (escaped(device), escaped(text));
    format!("{{device=\"{device}\",port=\"{port}\",{label}=\"{text}\"}} {value}")
}

fn escaped(value: &str) -> String {
    let escape = |line| text::printable(line).replace('\\', "\\\\").replace('"', "\\\"");
    value.split('\n').map(escape).collect::<Vec<_>>().join("\\n")
}
