use serde_json::json;

use crate::common::tree::Tree;
use crate::common::*;

#[test]
fn filled_slots_show_their_membership() {
    let tree = Tree::new();
    tree.infiniband(0)
        .port(0, &[("pkeys/0", "0x7fff"), ("pkeys/1", "0x8000"), ("pkeys/2", "0x8001")]);
    assert_eq!(
        tree.ibv("pkey --json").run().ok().json()["pkeys"],
        json!([
            {"device": "mlx5_0", "port": 1, "index": 0, "pkey": "0x7fff", "membership": "limited"},
            {"device": "mlx5_0", "port": 1, "index": 2, "pkey": "0x8001", "membership": "full"},
        ])
    );
    assert_eq!(
        column(&tree.ibv("pkey --all --json").run().json()["pkeys"], "index"),
        json!([0, 1, 2])
    );
}
