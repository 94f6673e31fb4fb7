//! The lab compares `ps` with `rdma resource`.

use serde_json::json;

use crate::common::tree::Tree;
use crate::common::*;

#[test]
fn a_snapshot_keeps_the_processes_and_one_without_them_says_so() {
    let tree = Tree::new();
    tree.write("saved", &ibv("--demo snapshot").run().ok().stdout);
    let saved = ibv("ps -d mlx5_3 --json --from").arg(tree.path("saved")).run().ok().json();
    assert_eq!(column(&saved["processes"], "command"), json!(["python3", "ib_core"]));
    assert_has(&saved["processes"][0], json!({"pid": 41203, "qps": 4, "qp_states": {"err": 4}}));
    ibv("--demo ps -v").run().ok().says("[ib_core]").says("mlx5_3/1 213 rc err 913");
    Tree::new().infiniband(0).ibv("ps").run().exits(2).says("this source does not have them");
}

#[test]
fn a_snapshot_with_users_a_log_and_priorities_opens() {
    let read = |command| {
        ibv(&format!("{command} --from {ROOT}/tests/samples/release-2/snapshot.json")).run()
    };
    read("ps").ok().says("41200 python3 mlx5_0 4 4 rts 12 1.50 GiB");
    read("qos").ok().says("mlx5_4/1 ens8 3 dscp off 3");
    read("topo").ok().says("0 0000:19:00.0 mlx5_0 PIX 0 0-47,96-143");
    read("doctor --since 1h").exits(1).says("went down 2 times");
}
