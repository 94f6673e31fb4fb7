//! `doctor --since`, on snapshots with a kernel log.

use serde_json::{Value, json};

use crate::common::tree::Tree;
use crate::common::*;

/// The demo's rules of history, on a log of these messages. Its snapshot is of 03:07.
fn judged(messages: &[(&str, &str, &str)], edit: fn(&mut Value)) -> Vec<String> {
    let mut host = ibv("--demo snapshot").run().json();
    let message = |(time, kind, text): &(&str, &str, &str)| json!({"time": format!("2026-03-14T{time}Z"), "kind": kind, "text": text});
    host["kernel_log"] = json!({"messages": messages.iter().map(message).collect::<Vec<_>>()});
    edit(&mut host);
    let tree = Tree::new();
    tree.write("host.json", &host.to_string());
    let report = ibv("doctor --json --since 1h --from").arg(tree.path("host.json")).run().json();
    let is_told = |it: &&Value| {
        it["rule"].as_str().unwrap().starts_with("history")
            && it["message"].to_string().contains("T0")
    };
    let told = report["findings"].as_array().unwrap().iter().filter(is_told);
    told.map(|it| {
        format!("{} {} {}: {}", it["status"], it["rule"], it["subject"], it["message"])
            .replace('"', "")
    })
    .collect()
}

const DOWN: &str = "mlx5_core 0000:d8:00.0 ens8: Link down";
const UP: &str = "mlx5_core 0000:d8:00.0 ens8: Link up";

#[test]
fn a_flap_in_the_window_is_told_with_its_time_and_its_length() {
    let log = [
        ("01:00:00", "link_down", DOWN),
        ("01:00:05", "link_up", UP),
        ("01:30:00", "link_down", DOWN),
        ("01:30:05", "link_up", UP),
        ("02:30:00", "link_down", DOWN),
        ("02:30:28.5", "link_up", UP),
    ];
    let flap =
        "history.flaps mlx5_4/1: its link went down 1 time: at 2026-03-14T02:30:00Z for 28.5 s";
    assert_eq!(judged(&log, |_| ()), [format!("warning {flap}")]);
    let just_booted =
        |host: &mut Value| host["kernel_log"]["booted"] = "2026-03-14T02:29:00Z".into();
    assert!(judged(&log, just_booted).contains(&format!("ok {flap}, as the host was starting")));
    assert_eq!(judged(&log[4..], |_| ()), [""; 0], "a driver that starts has its link down");
}

#[test]
fn a_message_is_tied_to_its_adapter_or_to_a_bridge_above_it() {
    let corrected = "pcieport 0000:3f:00.0: PCIe Bus Error: severity=Correctable";
    let of_a_disk = "nvme 0000:05:00.0: PCIe Bus Error: severity=Uncorrectable (Fatal)";
    let power = "mlx5_core 0000:18:00.0: Detected insufficient power on the PCIe slot (27W).";
    let log = [
        ("01:00:00", "firmware", "mlx5_core 0000:18:00.0: device's health compromised"),
        ("03:00:00", "slot_power", power),
        ("03:01:00", "pcie_corrected", corrected),
        ("03:02:00", "pcie_uncorrected", of_a_disk),
    ];
    assert_eq!(
        judged(&log, |_| ()),
        [
            format!(
                "ok history.power mlx5_0: the kernel logged '{power}' (1 message, at 2026-03-14T03:00:00Z)"
            ),
            format!(
                "ok history.pcie mlx5_1: the kernel logged '{corrected}' (1 message, at 2026-03-14T03:01:00Z)"
            ),
        ]
    );
    let harmed = judged(&[log[1], ("03:05:00", "firmware", log[0].2)], |_| ());
    assert!(harmed[0].starts_with("warning history.power mlx5_0"), "{harmed:?}");
    assert!(judged(&[log[2]; 10], |_| ())[0].starts_with("warning history.pcie mlx5_1"));
}

#[test]
fn without_a_log_the_rules_are_skipped_with_the_reason() {
    let tree = Tree::new();
    tree.infiniband(0).ibv("doctor -v --since 1h").run().says("does not have the kernel's log");
    ibv("--demo doctor -v").run().says("is read only with --since");
    ibv("--demo doctor --since 1h").run().says("went down 2 times").says("High Temperature");
}
