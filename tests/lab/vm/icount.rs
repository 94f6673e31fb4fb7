//! What needs a clock that the host's load cannot move. These run under `rdma-vm --icount`.

use serde_json::json;

use super::bw::{across, finding};
use super::*;

#[test]
#[ignore = "lab"]
fn the_figure_on_a_capped_link_is_within_one_percent() {
    let _cap = change(
        "modprobe sch_tbf; tc qdisc add dev lab0 root tbf rate 20mbit burst 4kb limit 4mb",
        "tc qdisc del dev lab0 root",
    );
    for limit in ["-n 100", "-D 3"] {
        let json = across(&format!("{limit} --min 0.1 --json")).run().exits(1).json();
        let mbps = json["gbps"].as_f64().unwrap() * 1000.0;
        assert!((mbps / 18.93 - 1.0).abs() < 0.01, "{mbps} Mbit/s with {limit}");
        assert_has(finding(&json, "bw.minimum"), json!({"status": "critical"}));
    }
}

#[test]
#[ignore = "lab"]
fn top_reads_a_capped_link_within_three_percent() {
    let _cap = change(
        "modprobe sch_tbf; tc qdisc add dev lab0 root tbf rate 20mbit burst 4kb limit 4mb",
        "tc qdisc del dev lab0 root",
    );
    let _load = across("-D 60").start();
    let sent = || sh("cat /sys/class/net/lab0/statistics/tx_bytes").trim().parse::<u64>().unwrap();
    let before = sent();
    wait_until("the warm-up is over", || sent() > before + 2_000_000);
    for sample in ibv("top --json --count 2").run().ok().json_lines() {
        for (port, way) in [(0, "tx_gbps"), (1, "rx_gbps")] {
            let mbps = sample["ports"][port][way].as_f64().unwrap() * 1000.0;
            assert!((mbps / 20.0 - 1.0).abs() < 0.03, "{sample}");
        }
    }
}
