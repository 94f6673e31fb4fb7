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
