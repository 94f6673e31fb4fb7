//! The lab compares `qos` with `dcb`.

use serde_json::{Value, json};

use crate::common::tree::Tree;
use crate::common::*;

/// Two rails, with PFC on priority 3 and DSCP trusted unless `edit` changes that.
fn rails(edit: impl Fn(usize, &mut Value)) -> Tree {
    let tree = Tree::new();
    let mut host = tree.roce(0, &["10.0.0.1"]).roce(1, &["10.0.1.1"]).ibv("snapshot").run().json();
    for number in 0..2 {
        let qos = &mut host["devices"][number]["ports"][0]["qos"];
        *qos = json!({"pfc_priorities": [3], "trust": "dscp", "dscp_map": {"26": 3, "48": 6}});
        edit(number, qos);
    }
    tree.write("host.json", &host.to_string());
    tree
}

fn warnings(tree: &Tree, setting: (&str, &str)) -> Vec<String> {
    let mut doctor = ibv("doctor --json --from");
    let report = doctor.arg(tree.path("host.json")).env(setting.0, setting.1).run().json();
    let is_told =
        |it: &&Value| it["status"] == "warning" && it["rule"].to_string().contains("qos.");
    let told = report["findings"].as_array().unwrap().iter().filter(is_told);
    told.map(|it| format!("{} {}", it["message"].as_str().unwrap(), it["fix"].as_str().unwrap()))
        .collect()
}

#[test]
fn nccls_traffic_must_have_pfc_only_where_some_priority_has() {
    const UNSET: (&str, &str) = ("NCCL_IB_TC", "");
    let by_dscp = rails(|_, _| ());
    assert!(warnings(&by_dscp, UNSET)[0].ends_with("export NCCL_IB_TC=106"));
    assert!(
        warnings(&by_dscp, ("NCCL_IB_TC", "160"))[0]
            .contains("priority 5 (NCCL_IB_TC=160, so its DSCP is 40)")
    );
    let by_pcp = rails(|_, qos| qos["trust"] = "pcp".into());
    assert!(warnings(&by_pcp, ("NCCL_IB_TC", "106"))[0].ends_with("export NCCL_IB_SL=3"));
    for (tree, setting) in [
        (by_dscp, ("NCCL_IB_TC", "106")),
        (by_pcp, ("NCCL_IB_SL", "3")),
        (rails(|_, qos| qos["pfc_priorities"] = json!([])), UNSET),
        (rails(|_, qos| qos["forced_tclass"] = 106.into()), UNSET),
        (rails(|_, qos| qos["roce_priority"] = 3.into()), UNSET),
    ] {
        assert_eq!(warnings(&tree, setting), [""; 0]);
    }
}

#[test]
fn rails_and_hosts_that_differ_are_told() {
    let odd = rails(|number, qos| qos["pfc_priorities"] = json!([[3, 4], [3, 5]][number]));
    let told = warnings(&odd, ("NCCL_IB_TC", "106"));
    assert!(
        told.len() == 1
            && told[0].starts_with("its pfc_priorities is 3, 4, and that of mlx5_1/1 is 3, 5")
    );
    let mut diff = ibv("diff");
    let usual = rails(|_, _| ());
    diff.args([usual.path("host.json"), odd.path("host.json")])
        .run()
        .exits(1)
        .says("mlx5_0/1 pfc_priorities: 3, 4");
}

#[test]
fn ecn_and_a_forced_class_come_from_sysfs_and_infiniband_has_none() {
    let tree = Tree::new();
    tree.infiniband(1).ibv("qos").run().ok().says("No port is on Ethernet");
    tree.roce(0, &["10.0.0.1"])
        .write("class/infiniband/mlx5_0/tc/1/traffic_class", "Global tclass=106");
    for priority in 0..8 {
        tree.write(
            &format!("class/net/eth0/ecn/roce_rp/enable/{priority}"),
            if priority == 3 { "1" } else { "0" },
        );
    }
    assert_has(
        &tree.ibv("qos --json").run().ok().json()["ports"][0],
        json!({"netdev": "eth0", "ecn_priorities": [3], "forced_tclass": 106, "pfc_priorities": null}),
    );
}
