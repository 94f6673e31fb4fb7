//! `top` off a terminal. The lab drives it in tmux.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::common::tree::Tree;
use crate::common::*;

/// Waits for a sample, after those printed so far, whose first port is as wanted.
fn await_port(top: &Running, is_wanted: impl Fn(&Value) -> bool) -> Value {
    let before = top.printed().lines().count();
    let mut found = None;
    wait_until("the port is as wanted", || {
        let printed = top.printed();
        let samples = printed.lines().skip(before).flat_map(serde_json::from_str::<Value>);
        found = samples.map(|mut sample| sample["ports"][0].take()).find(&is_wanted);
        found.is_some()
    });
    found.unwrap()
}

/// A file that is written in place is empty for a moment.
fn set(tree: &Tree, counter: &str, value: &str) {
    tree.write("new", value);
    let file = tree.path(&format!("class/infiniband/mlx5_0/ports/1/counters/{counter}"));
    std::fs::rename(tree.path("new"), file).unwrap();
}

#[test]
fn rates_are_in_bits_and_outlast_a_failed_counter_and_a_device_that_goes() {
    let tree = Tree::new();
    let counters = ["port_rcv_data", "port_xmit_data", "symbol_error"].map(|name| (name, "0"));
    tree.infiniband(0).files("class/infiniband/mlx5_0/ports/1/counters", &counters);
    let top = tree.ibv("top --json --interval 100ms").start();
    let idle = await_port(&top, |_| true);
    assert_has(&idle, json!({"rx_gbps": 0.0, "errors_per_s": 0.0, "retransmissions_per_s": null}));

    set(&tree, "port_rcv_data", "1000000000");
    let gbps = await_port(&top, |port| port["rx_gbps"] != 0.0)["rx_gbps"].as_f64().unwrap();
    assert!((3.2..=700.0).contains(&gbps), "{gbps} Gb/s from 32 Gb in about 0.1 s");

    set(&tree, "symbol_error", "N/A");
    await_port(&top, |port| port["errors_per_s"].is_null());
    set(&tree, "symbol_error", "0");
    (0..3).for_each(|_| assert!(await_port(&top, |_| true)["errors_per_s"].is_null()));

    let (listed, away) = (tree.path("class/infiniband/mlx5_0"), tree.path("away"));
    std::fs::rename(&listed, &away).unwrap();
    await_port(&top, |port| port["reading"] == "gone" && port["rx_gbps"].is_null());
    std::fs::rename(&away, &listed).unwrap();
    await_port(&top, |port| port["errors_per_s"] == 0.0);
    top.signal(Signal::INT).finish().ok().json_lines();
}

#[test]
fn a_line_is_printed_for_each_sample_and_a_snapshot_has_no_rates() {
    let lines = ibv("--demo top --interval 10ms --count 3").run().ok().says("mlx5_3/1 down").stdout;
    assert_eq!(lines.lines().filter(|line| line.contains(" Gb/s")).count(), 3);
    let saved =
        shell("$IBV --demo snapshot | $IBV top --from - --json").run().ok().says("no rates");
    assert_has(&saved.json()["ports"][0], json!({"state": "active", "rx_gbps": null}));
    shell("$IBV --demo top --interval 10ms | head -n 1").run().ok();
    ibv("--demo top --interval 0").run().exits(2);
}
