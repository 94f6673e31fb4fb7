use serde_json::json;

use crate::common::tree::Tree;
use crate::common::*;

#[test]
fn words_become_bytes_and_a_stuck_counter_is_marked() {
    let tree = Tree::new();
    tree.infiniband(0).port(
        0,
        &[
            ("counters/link_downed", "255"),
            ("counters/port_rcv_data", "10"),
            ("counters/symbol_error", "N/A (no PMA)"),
        ],
    );
    tree.port(0, &[("hw_counters/lifespan", "12"), ("hw_counters/out_of_buffer", "4294967295")]);
    let counters = &tree.ibv("counters --json").run().ok().json()["counters"];
    assert_eq!(column(counters, "value"), json!([255, 40, null, 4294967295u32]));
    assert_eq!(column(counters, "saturated"), json!([true, false, false, false]));
    tree.ibv("counters --prometheus")
        .run()
        .ok()
        .says(r#"ibv_port_data_bytes_total{device="mlx5_0",port="1",counter="port_rcv_data"} 40"#);
    assert!(!tree.ibv("snapshot").run().stdout.contains("link_downed"));
}

#[test]
fn a_rise_is_a_rate_and_doctor_judges_only_that() {
    let tree = Tree::new();
    tree.infiniband(0)
        .port(0, &[("counters/link_downed", "7"), ("counters/symbol_error", "65534")]);
    tree.ibv("doctor -v --interval 10ms").run().ok().says("error counters are quiet");
    let mut both = ["counters --json", "doctor"]
        .map(|command| tree.ibv(&format!("{command} --interval 1s")).start());
    let mut flaps = 7;
    wait_until("both have ended", || {
        flaps = (flaps + 1).min(254);
        tree.port(0, &[("next", &flaps.to_string())]);
        let port = tree.path("class/infiniband/mlx5_0/ports/1");
        std::fs::rename(port.join("next"), port.join("counters/link_downed")).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(100));
        both.iter_mut().all(Running::has_ended)
    });
    let [counters, doctor] = both.map(Running::finish);
    assert!(counters.json()["counters"][0]["rate_per_s"].as_f64().unwrap() > 0.0);
    doctor.exits(2).says("link_downed rose by");
}
