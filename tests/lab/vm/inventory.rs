use std::os::unix::process::CommandExt;

use serde_json::json;

use super::*;
use crate::assert_same_as_stock;

fn compare(cases: &[(&str, &[&str])]) {
    for (name, all) in cases {
        all.iter().for_each(|arguments| assert_same_as_stock(name, arguments, |_| ()));
    }
}

fn compare_listings() {
    compare(&[
        ("ibv_devices", &[""]),
        ("ibv_devinfo", &["", "-v", "-l", "-d rxe0"]),
        ("ibstat", &["", "-l", "-p", "rxe0 1"]),
        ("ibstatus", &["", "rxe1:1"]),
    ]);
}

#[test]
#[ignore = "lab"]
fn the_four_commands_report_soft_roce() {
    let json = ibv("devices --json").run().ok().json();
    assert_eq!(column(&json["devices"], "name"), json!(["rxe0", "rxe1"]));
    assert_has(
        &json["devices"][0],
        json!({"node_guid": "0000:00ff:fe00:0001", "driver": "rxe", "function": null}),
    );
    assert_has(
        &json["devices"][1]["ports"][0],
        json!({"state": "active", "link_layer": "ethernet", "netdev": "lab1", "address": "192.0.2.2"}),
    );
    let device = &ibv("devinfo --json -d lab0").run().ok().json()["devices"][0];
    assert_has(device, json!({"max_sge": 32, "atomic_cap": "hca", "fw_ver": "0.0.0"}));
    assert_has(&device["ports"][0], json!({"active_mtu": 1024, "gid_tbl_len": 1024}));
    let gids = &ibv("gid --json -d rxe0").run().ok().json()["gids"];
    assert_eq!(column(gids, "gid"), json!(["fe80::ff:fe00:1", "::ffff:192.0.2.1"]));
    assert_has(&gids[1], json!({"type": "roce_v2", "netdev": "lab0", "scope": "routable"}));
    assert_eq!(
        column(&ibv("pkey --json").run().ok().json()["pkeys"], "pkey"),
        json!(["0xffff", "0xffff"])
    );
    assert_eq!(sh("$IBV snapshot | $IBV --from - devinfo -v"), sh("$IBV devinfo -v"));
    assert_eq!(sh("$IBV ibdev2netdev"), "rxe0 port 1 ==> lab0 (Up)\nrxe1 port 1 ==> lab1 (Up)\n");
}

#[test]
#[ignore = "lab"]
fn stock_names_match_over_their_flags_and_errors() {
    compare_listings();
    compare(&[
        ("ibv_devices", &["--help"]),
        (
            "ibv_devinfo",
            &["-vd rxe1 -i1", "--ib-dev=rxe1 --verb", "-d none", "-i 2", "-i 0", "-i x"],
        ),
        ("ibv_devinfo", &["-i 257", "-h", "-d", "--ib", "-l -h", "-h -l", "stray -l"]),
        ("ibstat", &["-s", "rxe1", "rxe1 -p", "-s rxe0 1", "none", "-l none"]),
        ("ibstat", &["--list", "-l -p", "-h", "-V", "-x", "-v", "-- rxe0 -1"]),
        ("ibstatus", &["-h", "rxe1 rxe0:2 none rxe0", "rxe0:", "rxe0:+", "-x", "rxe0:x:1"]),
    ]);
    // Later versions exit 0 for a port that does not exist.
    if other_rdma_core().is_none() {
        compare(&[("ibstat", &["rxe0 2", "rxe0 0"])]);
    }
}

#[test]
#[ignore = "lab"]
fn stock_names_match_with_a_port_down() {
    let _down = change("ip link set lab0 down", "ip link set lab0 up");
    ibv("devices").run().ok().says("rxe0/1 down RoCE - lab0");
    compare_listings();
}

#[test]
#[ignore = "lab"]
fn stock_names_match_with_a_device_renamed() {
    let _name = change(
        "rdma dev set rxe0 name zroce_with_18_char",
        "rdma dev set zroce_with_18_char name rxe0",
    );
    assert_eq!(ibv("devices --json").run().json()["devices"][1]["driver"], "rxe");
    compare_listings();
}

#[test]
#[ignore = "lab"]
fn hidden_device_files_are_named() {
    let _hidden = hide_device_files();
    compare_listings();
    ibv("devinfo")
        .run()
        .ok()
        .says("Programs cannot use it: /dev/infiniband/uverbs")
        .says("state active");
    assert_eq!(ibv("gid --json").run().ok().json()["gids"].as_array().unwrap().len(), 4);
}

#[test]
#[ignore = "lab"]
fn a_denied_device_file_is_named() {
    let _denied = change("chmod 600 /dev/infiniband/uverbs*", "chmod 666 /dev/infiniband/uverbs*");
    ibv("devinfo").uid(65534).run().ok().says("ibv_open_device: Permission denied");
    assert_same_as_stock("ibv_devinfo", "-d rxe0", |command| _ = command.uid(65534));
}

#[test]
#[ignore = "lab"]
fn a_missing_provider_or_a_broken_library_is_named() {
    let provider = hide_providers();
    ibv("devinfo").run().ok().says("libibverbs has no provider");
    compare_listings();
    drop(provider);

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("libibverbs.so.1"), "broken").unwrap();
    ibv("devinfo")
        .env("LD_LIBRARY_PATH", folder.path())
        .run()
        .ok()
        .says("cannot load libibverbs.so.1");
    let loaded = ibv("devices").env("LD_DEBUG", "files").run().ok().stderr;
    assert!(loaded.contains("libc.so") && !loaded.contains("libibverbs"));
}

#[test]
#[ignore = "lab"]
fn a_subnet_command_does_not_send_a_host_with_no_device_to_soft_roce() {
    let _none = change(
        "rdma link del rxe0; rdma link del rxe1",
        "rdma link add rxe0 type rxe netdev lab0; rdma link add rxe1 type rxe netdev lab1",
    );
    ibv("devices").run().exits(1).says("modprobe rdma_rxe");
    let refused = ibv("fabric").run().exits(2).says("ibv fabric --from FILE");
    assert!(!refused.stderr.contains("rxe"), "{}", refused.stderr);
}
