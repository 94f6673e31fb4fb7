use serde_json::json;

use crate::common::tree::Tree;
use crate::common::*;

#[test]
fn filled_slots_have_type_interface_and_scope() {
    let tree = Tree::new();
    tree.roce(0, &["10.0.0.1"]).remove("class/infiniband/mlx5_0/ports/1/gid_attrs/types/2");
    let gids = &tree.ibv("gid --json").run().ok().json()["gids"];
    assert_eq!(column(gids, "type"), json!(["roce_v1", "roce_v2", null, "roce_v2"]));
    assert_eq!(column(gids, "scope"), json!(["link_local", "link_local", "routable", "routable"]));
    assert_has(
        &gids[3],
        json!({"device": "mlx5_0", "index": 3, "gid": "::ffff:10.0.0.1", "netdev": "eth0"}),
    );
}

#[test]
fn all_tells_an_empty_slot_from_an_unreadable_one() {
    let tree = Tree::new();
    tree.infiniband(0).port(0, &[("gids/2", "junk")]);
    let gids = &tree.ibv("gid --all --json").run().ok().json()["gids"];
    assert_eq!(column(gids, "gid"), json!(["fe80::2:c903:1:0", "::", null]));
}

#[test]
fn a_port_without_gids_is_named() {
    let tree = Tree::new();
    tree.roce(0, &[]);
    (0..2).for_each(|slot| tree.clear_gid(0, slot));
    tree.ibv("gid").run().ok().says("mlx5_0/1: the GID table is empty");
}
