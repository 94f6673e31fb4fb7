//! Trees from real machines.

use serde_json::json;

use crate::common::tree::Tree;
use crate::common::*;

#[test]
#[ignore = "needs ../shared"]
fn connectx3() {
    let tree = Tree::capture("connectx3");
    let devices = &tree.ibv("devices --json").run().ok().json()["devices"];
    assert_has(
        &devices[0],
        json!({"name": "mlx4_0", "node_guid": "0002:c903:00f9:bfa0", "driver": "mlx4_core",
            "pci_address": "0000:82:00.0", "numa_node": 1, "function": "pf"}),
    );
    assert_has(&devices[0]["ports"][0], json!({"rate_gbps": 56.0, "lid": 932, "netdev": "ib0"}));
    assert_eq!(
        column(&tree.ibv("gid --json").run().json()["gids"], "gid"),
        json!(["fe80::2:c903:f9:bfa1"])
    );
    assert_eq!(column(&tree.ibv("pkey --json").run().json()["pkeys"], "pkey"), json!(["0xffff"]));
    assert_eq!(tree.linked("ibdev2netdev", "").run().stdout, "mlx4_0 port 1 ==> ib0 (Up)\n");
}

#[test]
#[ignore = "needs ../shared"]
fn h100_node() {
    let tree = Tree::capture("h100-node");
    let ran = tree.ibv("devices").run().ok().says("mlx5_bond_0/1 active RoCE 200");
    assert_eq!(squeezed(&ran.stdout).matches("active IB 400 28.41.1000").count(), 8);
    assert_has(
        &tree.ibv("devices --json").run().json()["devices"][0],
        json!({"node_guid": null, "function": null}),
    );
    tree.ibv("doctor --interval 1ms").run().exits(1).says("link_downed have reached");
    let settings = tree.ibv("doctor --env").run().ok();
    assert!(!settings.stdout.contains("mlx5_bond_0"));
    tree.ibv("gid").run().ok().says("mlx5_0/1: cannot read the GID table: absent");
}

#[test]
#[ignore = "needs ../shared"]
fn iwarp_and_mlx4() {
    let tree = Tree::capture("iwarp-and-mlx4");
    let devices = &tree.ibv("devices --json").run().ok().json()["devices"];
    assert_eq!(column(&devices[0]["ports"], "rate_gbps"), json!([10.0]));
    assert_eq!(column(&devices[1]["ports"], "rate_gbps"), json!([40.0, 40.0]));
}

#[test]
#[ignore = "needs ../shared"]
fn doctor_finds_no_fault_in_a_sound_machine() {
    for tree in ["connectx3", "h100-node", "iwarp-and-mlx4"].map(Tree::capture) {
        let json = tree.ibv("doctor --json").run().ok().json();
        let memlock = json["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|finding| finding["rule"] == "stack.memlock");
        assert_eq!(memlock.unwrap()["status"], "skipped");
    }
}
