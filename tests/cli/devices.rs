use serde_json::json;

use crate::common::tree::Tree;
use crate::common::*;

#[test]
fn physical_functions_come_first_in_natural_order() {
    let tree = Tree::new();
    tree.infiniband(10).infiniband(2).roce(1, &["10.0.0.1"]).make_vf(1, 2);
    let devices = &tree.ibv("devices --json").run().ok().json()["devices"];
    assert_eq!(column(devices, "name"), json!(["mlx5_2", "mlx5_10", "mlx5_1"]));
    assert_has(
        &devices[2],
        json!({"function": "vf", "driver": "mlx5_core", "pci_address": "0000:01:00.0", "numa_node": 1}),
    );
    assert_has(
        &devices[2]["ports"][0],
        json!({"state": "active", "phys_state": "link_up", "link_layer": "ethernet",
            "rate_gbps": 100.0, "netdev": "eth1", "netdev_mtu": 9000, "address": "10.0.0.1"}),
    );
}

#[test]
fn the_table_fits_80_columns_and_widens() {
    let narrow = ibv("--demo devices").run().ok().says("This is a demo").says("--wide also shows");
    assert!(narrow.stdout.lines().all(|line| line.len() <= 80) && !narrow.stdout.contains('\x1b'));
    ibv("--demo devices").env("COLUMNS", "120").run().says("PF 28.41.1000");
}

#[test]
fn a_down_port_shows_no_invented_rate() {
    let tree = Tree::new();
    tree.infiniband(0).port(0, &[("state", "1: DOWN"), ("rate", "10 Gb/sec (4X SDR)")]);
    tree.ibv("devices").run().ok().says("mlx5_0/1 down IB - ib0");
}

#[test]
fn an_odd_file_costs_one_fact() {
    let tree = Tree::new();
    tree.infiniband(0).port(0, &[("rate", "N/A (no PMA)"), ("lid", ""), ("state", "9: NEW")]);
    tree.write(&format!("{}/numa_node", Tree::function(0)), "-1");
    tree.remove("class/infiniband/mlx5_0/node_guid")
        .link("class/infiniband/mlx5_0/node_guid", "gone");
    tree.remove("class/infiniband/mlx5_0/fw_ver").link("class/infiniband/vanished", "gone");
    shell("mkfifo fw_ver").current_dir(tree.path("class/infiniband/mlx5_0")).run().ok();

    let devices = &tree.ibv("devices --json").run().ok().json()["devices"];
    assert_has(
        &devices[0],
        json!({"node_guid": null, "numa_node": null, "fw_ver": null, "function": "pf"}),
    );
    assert_has(
        &devices[0]["ports"][0],
        json!({"rate_gbps": null, "lid": null, "state": "unknown_9"}),
    );
    assert_has(&devices[1], json!({"name": "vanished", "ports": []}));
    tree.ibv("devinfo -v").run().ok().says("lid (empty), rate (reads 'N/A (no PMA)')");
}

#[test]
fn a_pods_address_is_found_past_the_slots_that_it_cannot_see() {
    let tree = Tree::new();
    tree.roce(0, &[]);
    (0..60).for_each(|slot| tree.clear_gid(0, slot));
    tree.gid(0, 41, "10.9.0.7", "RoCE v2");
    tree.ibv("devices").run().ok().says("eth0 9000 10.9.0.7");
}

#[test]
fn no_device_names_the_missing_layer() {
    let tree = Tree::new();
    tree.ibv("devices").run().exits(1).says("--demo").says("Soft-RoCE");
    tree.files("bus/pci/devices/0000:3b:00.0", &[("class", "0x020700"), ("vendor", "0x15b3")]);
    let json = tree.ibv("devices --json").run().exits(1).says("modprobe mlx5_ib").json();
    assert_eq!(json["devices"], json!([]));
    assert_eq!(
        json["error"]["message"],
        "no RDMA device: the adapter at PCI 0000:3b:00.0 has no driver"
    );
}
