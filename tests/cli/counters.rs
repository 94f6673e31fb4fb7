use rustix::process::Signal;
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
fn a_drivers_own_bytes_are_bytes_and_no_words() {
    let tree = Tree::new();
    let names = ["rx_bytes", "rdma_read_resp_bytes", "ip4InOctets", "ip6OutMcastOctets"];
    tree.infiniband(0)
        .files("class/infiniband/mlx5_0/ports/1/hw_counters", &names.map(|n| (n, "7")));
    let metrics = tree.ibv("counters --prometheus").run().ok().stdout;
    for name in names {
        let labels = format!(r#"{{device="mlx5_0",port="1",counter="{name}"}}"#);
        assert!(metrics.contains(&format!("ibv_port_data_bytes_total{labels} 7\n")), "{metrics}");
    }
}

#[test]
fn quiet_hardware_counters_do_not_vouch_for_an_infiniband_link() {
    let tree = Tree::new();
    tree.infiniband(0).port(0, &[("hw_counters/packet_seq_err", "7")]);
    tree.ibv("doctor --interval 10ms").run().says("the link's own counters are hidden");
}

#[test]
fn a_rise_is_a_rate_and_doctor_judges_only_that() {
    let tree = Tree::new();
    tree.infiniband(0)
        .port(0, &[("counters/link_downed", "7"), ("counters/symbol_error", "65534")]);
    tree.ibv("doctor -v --interval 10ms").run().ok().says("error counters are quiet");
    let [counters, doctor] = watching(&tree, ["counters --json", "doctor"], || {
        tree.port(0, &[("counters/link_downed", "9")]);
    });
    let counters = counters.ok().json();
    let rise = counters["counters"][0]["rate_per_s"].as_f64().unwrap()
        * counters["interval_s"].as_f64().unwrap();
    assert_eq!((rise.round(), &counters["interrupted"]), (2.0, &json!(true)));
    doctor.exits(2).says("link_downed rose by 2").says("Interrupted: the counters were watched");
}

/// Makes a change between the two readings, and then ends the interval with a signal.
fn watching<const N: usize>(tree: &Tree, commands: [&str; N], change: impl FnOnce()) -> [Ran; N] {
    let start = |command| tree.ibv(&format!("{command} --interval 1h")).start();
    let running = commands.map(|command| start(command).awaiting("Watching the counters for 1h"));
    change();
    let mut signals = [Signal::INT, Signal::TERM].into_iter().cycle();
    running.map(|running| running.signal(signals.next().unwrap()).finish())
}

#[test]
fn a_device_that_goes_during_the_interval_is_named_and_drains_nothing() {
    let tree = Tree::new();
    tree.infiniband(0).infiniband(1);
    let commands = ["counters", "doctor", "doctor --json -d mlx5_1"];
    let [counters, doctor, alone] =
        watching(&tree, commands, || _ = tree.remove("class/infiniband/mlx5_1"));
    counters.ok().says("mlx5_1 was removed during the interval.");
    doctor.exits(1).says("mlx5_1: it was removed during the interval");
    assert_eq!(alone.exits(3).json()["error"]["cause"], "device_removed");
}

#[test]
fn the_table_has_units_and_never_drops_a_warning() {
    let tree = Tree::new();
    tree.infiniband(0).port(
        0,
        &[
            ("counters/port_rcv_data", "230454669431839"),
            ("counters/excessive_buffer_overrun_errors", "15"),
            ("counters/symbol_error", "0"),
        ],
    );
    let ran = tree.ibv("counters --interval 1ms").env("COLUMNS", "40").run().ok();
    ran.says("port_rcv_data 838 TiB")
        .says("15 (saturated)")
        .says("The table leaves out 1 counter at zero; --all shows every one.");
    tree.ibv("counters --interval 1ms").run().says("838 TiB 0 b/s");
}
