use serde_json::json;

use crate::common::tree::Tree;
use crate::common::*;

#[test]
fn a_device_goes_by_many_names() {
    for name in [
        "mlx5_1",
        "mlx5_1/1",
        "mlx5_1:1",
        "ib1",
        "0000:40:00.0",
        "40:00.0",
        "0200:0003:0017:0010",
        "0x0200000300170010",
        "02:00:00:03:00:17:00:10",
        "40:00.0/0x1",
    ] {
        let json = ibv(&format!("--demo devinfo --json -d {name}")).run().ok().json();
        assert_eq!(column(&json["devices"], "name"), json!(["mlx5_1"]), "{name}");
    }
}

#[test]
fn an_unknown_name_lists_the_known() {
    ibv("--demo devinfo -d mlx5_7").run().exits(2).says("the devices are mlx5_0, mlx5_1, mlx5_2");
    ibv("--demo devinfo -d mlx5_0/2").run().exits(2).says("no port 2; the ports are mlx5_0/1");
    ibv("--demo devinfo -i 3").run().exits(2).says("no port 3");
}

#[test]
fn what_sysfs_lacks_is_null() {
    let tree = Tree::new();
    let json = tree.infiniband(0).ibv("devinfo --json").run().ok().json();
    assert_has(&json, json!({"schema_version": 1, "source": "sysfs"}));
    assert_has(&json["devices"][0], json!({"max_qp": null, "odp_caps": null, "board_id": "MT_1"}));
    let port = &json["devices"][0]["ports"][0];
    assert_has(
        port,
        json!({"active_mtu": null, "active_speed": "ndr", "port_cap_flags": ["cm_sup"]}),
    );
}

#[test]
fn the_list_is_a_name_a_line() {
    let tree = Tree::new();
    assert_eq!(
        tree.infiniband(0).infiniband(1).ibv("devinfo -l").run().ok().stdout,
        "mlx5_0\nmlx5_1\n"
    );
}

#[test]
fn control_characters_stay_text() {
    let tree = Tree::new();
    let hostile = "a\x1b[2J\x07\u{9b}\x7f\u{202e}b";
    tree.infiniband(0)
        .files("class/infiniband/mlx5_0", &[("node_desc", hostile), ("fw_ver", hostile)]);
    for mut command in ["devinfo", "devinfo --json", "devices --wide", "snapshot"]
        .map(|arguments| tree.ibv(arguments))
        .into_iter()
        .chain([tree.linked("ibstat", "")])
    {
        let stdout = command.run().ok().stdout;
        assert!(stdout.chars().all(|c| c.is_ascii_graphic() || " \t\n".contains(c)), "{stdout:?}");
    }
    assert_eq!(tree.ibv("devinfo --json").run().json()["devices"][0]["node_desc"], hostile);
}

#[test]
fn a_listing_takes_several_devices_in_any_usual_way() {
    let names = |arguments: &str| ibv(&format!("--demo devinfo -l {arguments}")).run().ok().stdout;
    for arguments in
        ["mlx5_1 mlx5_4", "-d mlx5_4 -d mlx5_1", "-d ib1,10.40.0.17", "ens8 -d mlx5_1/1"]
    {
        assert!(names(arguments).ends_with("machine.\nmlx5_1\nmlx5_4\n"), "{arguments}");
    }
    ibv("--demo devinfo -d mlx5_1,mlx5_7").run().exits(2).says("no device is called 'mlx5_7'");
    ibv("--demo gid mlx5_1,mlx5_2/2").run().exits(2).says("no port 2; the ports are mlx5_2/1");
}

#[test]
fn a_port_that_is_down_shows_no_rate() {
    let ran = ibv("--demo devinfo -v mlx5_3").run().ok().says("pcie 32 GT/s x16");
    assert!(!ran.stdout.contains("rate_gbps") && !ran.stdout.contains("active_speed"));
    ibv("--demo devinfo mlx5_2").run().ok().says("rate_gbps 200");
}

#[test]
fn a_device_with_no_port_is_said_to_have_none() {
    let tree = Tree::new();
    tree.infiniband(0).remove("class/infiniband/mlx5_0/ports");
    tree.ibv("devinfo -i 1").run().exits(2).says("sysfs shows no port of mlx5_0");
}
