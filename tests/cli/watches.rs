//! What changes between two looks at a host is seen, by `doctor --interval` and by `diff`.

use rustix::process::Signal;
use serde_json::json;

use crate::common::tree::Tree;
use crate::common::*;

const PORT: &str = "class/infiniband/mlx5_1/ports/1";

/// `doctor` on a RoCE port, while one file goes from one count to another.
fn watch(file: &str, before: &str, after: &str) -> Ran {
    let tree = Tree::new();
    tree.roce(1, &["10.0.1.1"]).write(file, before);
    let watching = tree.ibv("doctor --interval 1h").start().awaiting("Watching");
    tree.write(file, after);
    watching.signal(Signal::INT).finish()
}

#[test]
fn doctor_sees_loss_as_the_receiver_does_and_the_ethernet_links_own_errors() {
    let gaps = format!("{PORT}/hw_counters/out_of_sequence");
    watch(&gaps, "7", "50007").exits(1).says("out_of_sequence rose by 50000");
    watch(&gaps, "50007", "50007").ok();
    watch("class/net/eth1/statistics/rx_crc_errors", "0", "40").exits(1).says("replace the cable");
    watch("class/net/eth1/carrier_down_count", "1", "2")
        .exits(2)
        .says("carrier_down_count rose by 1");
}

#[test]
fn doctor_does_not_pass_a_counter_that_was_reset_or_a_port_that_has_none() {
    let errors = format!("{PORT}/counters/symbol_error");
    watch(&errors, "5000", "900").exits(1).says("symbol_error was reset, and then rose by 900");
    watch(&errors, "5000", "0").ok().says("not checked: counters.errors: some counters were reset");
    watch("unrelated", "0", "0").ok().says("not checked: counters.errors: the port shows no error");
}

#[test]
fn two_snapshots_with_no_host_name_are_one_hosts_if_they_have_its_guid() {
    let tree = Tree::new();
    tree.infiniband(1);
    let save = |name: &str, flaps: &str| {
        tree.port(1, &[("counters/link_downed", flaps)]);
        tree.write(name, &tree.ibv("snapshot --counters").run().ok().stdout);
    };
    save("a.json", "0");
    save("b.json", "40");
    save("c.json", "3");
    let diff = |files| ibv(&format!("diff {files}")).current_dir(tree.path("")).run();
    diff("a.json b.json").exits(1).says("link_downed: 40 (was 0)");
    diff("b.json c.json").exits(1).says("link_downed: 3 (was 40)");
    diff("b.json a.json").ok();
}

#[test]
fn a_host_that_the_later_set_lacks_is_named() {
    let tree = Tree::new();
    let mut host = tree.infiniband(1).ibv("snapshot").run().ok().json();
    let mut set = |numbers: &[u8]| {
        let snapshot = |number: &u8| {
            host["hostname"] = format!("n{number}").into();
            format!("{host}\n")
        };
        numbers.iter().map(snapshot).collect::<String>()
    };
    tree.write("before", &set(&[1, 2, 3, 4])).write("after", &set(&[1, 2, 4, 5]));
    for script in ["$IBV diff before after --json", "cat before after | $IBV diff - --json"] {
        let report = shell(script).current_dir(tree.path("")).run().exits(1).json();
        assert_eq!(column(&report["differences"], "host"), json!(["n3"]));
        assert_has(&report["differences"][0], json!({"field": "present", "value": "no"}));
    }
    let same = ibv("diff before before").current_dir(tree.path("")).run();
    same.ok().says("not checked: fleet.counters: flaps and errors");
}
