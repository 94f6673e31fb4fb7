use serde_json::json;

use super::*;

/// Each port's role, in the order of the devices' names.
fn roles(tree: &Tree) -> String {
    let devices = tree.ibv("devices --json").run().ok().json()["devices"].take();
    let ports = devices.as_array().unwrap().iter().flat_map(|d| d["ports"].as_array().unwrap());
    ports.map(|port| port["role"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_sound_b200_keeps_its_nvlink_ports_from_jobs_whatever_can_be_read() {
    let by_subsystem = |bridge: Adapter| {
        bridge.pci(&[("subsystem_vendor", "0x15b3"), ("subsystem_device", "0x0087")])
    };
    let bridges = [
        (nvlink_bridge(marked), "nvlink_management"),
        (nvlink_bridge(by_subsystem), "nvlink_management"),
        (nvlink_bridge(|bridge| bridge), "other"),
        (nvlink_bridge(|bridge| bridge.board("MT4129", "RAIL")), "other"),
    ];
    for (bridge, role) in bridges {
        for count in [1, 8] {
            let tree = Tree::of([rails(count), bridge.clone()].concat());
            let wanted = [vec!["rail"; count.into()], vec![role; 4]].concat();
            assert_eq!(roles(&tree), wanted.join(" "));
            assert_eq!(problems(&tree, ""), NONE);
            let names: Vec<_> = (0..count).map(|n| format!("mlx5_{n}:1")).collect();
            assert_eq!(environment(&tree, "")["NCCL_IB_HCA"], format!("={}", names.join(",")));
        }
    }
}

#[test]
fn nvlink_ports_are_no_rails_even_when_named_or_alone() {
    let tree = Tree::of([rails(2), nvlink_bridge(marked)].concat());
    assert_eq!(problems(&tree, "NCCL_IB_HCA==mlx5_0,mlx5_8"), ["nccl.hca mlx5_8/1"]);
    doctor(&tree, "", "--expect-ports 3").exits(2).says("2 of the 3 expected");
    doctor(&tree, "", "--expect-rate 400").ok();
    tree.ibv("devices -d mlx5_8").run().says("nvlink_management");

    let down = rails(2).into_iter().map(Adapter::down).collect();
    let tree = Tree::of([down, nvlink_bridge(marked)].concat());
    doctor(&tree, "", "").exits(2).says("no port that reaches other hosts is active");
    assert_eq!(
        doctor(&tree, "", "--env").exits(2).says("each of mlx5_0/1, mlx5_1/1 is down").stdout,
        ""
    );
}

#[test]
fn a_slow_down_or_replaced_rail_is_still_a_rail() {
    let mut cards = rails(5);
    cards[1] = cards[1].clone().rate(200);
    cards[2] = cards[2].clone().down();
    cards[3] = cards[3].clone().board("MT4129", "SPARE_PART");
    let storage = (0..2).map(|n| Adapter::infiniband(format!("mlx5_{}", n + 5), 9, n));
    let tree = Tree::of(cards.into_iter().chain(storage.map(|port| port.board("MT4129", "DUAL"))));
    assert_eq!(roles(&tree), "rail rail rail rail rail other other");
    assert_eq!(problems(&tree, ""), ["port.down mlx5_2/1", "port.rate mlx5_1/1"]);
}

#[test]
fn infiniband_wins_a_tie() {
    let roce = Adapter::roce("a_roce", 1, 0, &["10.0.0.1"]);
    let more_roce = Adapter::roce("z_roce", 3, 0, &["10.0.1.1"]);
    let infiniband = Adapter::infiniband("mlx5_0", 2, 0);
    let tree = Tree::of([roce.rate(200), infiniband, more_roce.rate(200)]);
    assert_eq!(roles(&tree), "other rail other");
}

#[test]
fn ports_on_two_subnets_are_not_one_set() {
    let prefix = [("gids/0", "fe80:0000:0000:0002:0002:c903:0003:0000")];
    for mark in [&prefix, &[("sm_lid", "0x9")]] {
        let mut cards = rails(3);
        cards[2] = cards[2].clone().port(mark);
        let tree = Tree::of(cards);
        assert_eq!(problems(&tree, ""), ["nccl.subnets host", "ucx.subnets host"]);
        assert_eq!(environment(&tree, "")["UCX_NET_DEVICES"], "mlx5_0:1,mlx5_1:1");
        doctor(&tree, "", "--env").says("mlx5_2/1 is left out: it is on another InfiniBand subnet");
        assert_eq!(problems(&tree, "NCCL_CROSS_NIC=0"), NONE);
    }
}

#[test]
fn a_bonded_device_has_its_members_and_their_joint_rate() {
    for (mode, second, gbps, wanted) in [
        ("802.3ad 4", ("eth1_1", "active", "up"), 400.0, &NONE[..]),
        ("active-backup 1", ("eth1_1", "backup", "up"), 200.0, &NONE),
        ("802.3ad 4", ("eth1_1", "backup", "down"), 200.0, &["port.bond bond0"]),
    ] {
        let bonded = Adapter::roce("mlx5_bond_0", 1, 0, &["10.0.0.1"]).rate(200);
        let tree = Tree::of([bonded, Adapter::roce("gone", 1, 1, &[])]);
        tree.remove("class/infiniband/gone").remove("bus/pci/devices/0000:01:00.1/infiniband");
        tree.bond(mode, &[("eth1_0", "active", "up"), second]);
        let port = &tree.ibv("devices --json").run().json()["devices"][0]["ports"][0];
        assert_eq!((&port["role"], &port["bond"]["rate_gbps"]), (&json!("rail"), &json!(gbps)));
        let table = tree.ibv("devices").run().says(&format!("active RoCE {gbps}"));
        table.says("bonds eth1_0, eth1_1");
        assert_eq!(problems(&tree, ""), wanted);
    }
}

#[test]
fn a_bond_across_two_cards_is_a_finding_and_its_members_are_no_rails() {
    let members =
        [Adapter::roce("mlx5_4", 5, 0, &["10.9.0.1"]), Adapter::roce("mlx5_5", 6, 0, &[])];
    let tree = Tree::of(members.clone());
    let bond = [("eth5_0", "active", "up"), ("eth6_0", "backup", "up")];
    tree.bond("active-backup 1", &bond);
    assert_eq!(roles(&tree), "bond_member bond_member");
    assert_eq!(problems(&tree, ""), ["port.bond bond0"]);
    doctor(&tree, "", "").says("no bonded RDMA device").says("on different cards");
    doctor(&tree, "", "--env").exits(2).says("none is a rail: mlx5_4/1 (bond_member)");

    let tree = Tree::of([roce_rails(1), members.to_vec()].concat());
    tree.bond("active-backup 1", &bond);
    assert_eq!(environment(&tree, "")["NCCL_IB_HCA"], "=mlx5_0:1");
}

#[test]
fn a_representor_gets_no_container_advice() {
    let without_table = |tree: &Tree| {
        let gids = "class/infiniband/mlx5_7/ports/1/gids";
        std::fs::create_dir(tree.remove(gids).path(gids)).unwrap();
    };
    let representor = Adapter::roce("mlx5_7", 7, 0, &[]).without_gids();
    let tree = Tree::of([roce_rails(1), vec![representor.clone()]].concat());
    without_table(&tree);
    assert_eq!(roles(&tree), "rail representor");
    assert_eq!(problems(&tree, ""), NONE);
    tree.ibv("gid").run().ok().says("it is a representor, or has RoCE switched off");

    let alone = Tree::of([representor]);
    without_table(&alone);
    assert_eq!(problems(&alone, ""), ["port.none_active host"]);
    doctor(&alone, "", "").says("pci/0000:07:00.0 name enable_roce value true");
}

#[test]
fn the_planes_of_a_multi_plane_adapter_are_not_judged() {
    let parent = Adapter::infiniband("mlx5_0", 1, 0).rate(800).port(&[("cap_mask", "0xa751ec48")]);
    let plane = Adapter::infiniband("smi0", 1, 0).rate(200).port(&[("state", "2: INIT")]);
    let tree = Tree::of([parent, plane]);
    assert_eq!(roles(&tree), "rail smi");
    assert_eq!(problems(&tree, ""), NONE);
    assert_eq!(environment(&tree, "")["NCCL_IB_HCA"], "=mlx5_0:1");
}

#[test]
fn irdmas_lid_does_not_show_use() {
    let intel = |name, function, addresses: &[&str]| {
        let port = Adapter::roce(name, 9, function, addresses).driver("irdma").rate(25);
        port.without("board_id").without("hca_type").port(&[("lid", "0x1")])
    };
    let half_cabled = Tree::of([intel("irdma0", 0, &["10.0.0.1"]), intel("irdma1", 1, &[]).down()]);
    assert_eq!(problems(&half_cabled, ""), NONE);
    let uncabled = vec![intel("irdma0", 0, &[]).down(), intel("irdma1", 1, &[]).down()];
    assert_eq!(problems(&Tree::of([rails(1), uncabled].concat()), ""), NONE);
    let lost =
        Tree::of([intel("irdma0", 0, &["10.0.0.1"]), intel("irdma1", 1, &["10.0.1.1"]).down()]);
    assert_eq!(problems(&lost, ""), ["port.down irdma1/1"]);
}

#[test]
fn a_socket_that_the_other_cards_use_is_no_spare() {
    let mut ports: Vec<_> =
        (0..6).map(|n| Adapter::infiniband(format!("mlx5_{n}"), 1 + n / 2, n % 2)).collect();
    ports[5] = ports[5].clone().down().port(&[("lid", "0xffff")]);
    assert_eq!(problems(&Tree::of(ports), ""), ["port.down mlx5_5/1"]);
}

#[test]
fn advice_for_an_empty_socket_starts_with_the_cable() {
    let tree = Tree::of([rails(1), vec![Adapter::infiniband("mlx5_1", 2, 0).down()]].concat());
    doctor(&tree, "", "").exits(1).says("fix: check that the cable is plugged in");
}

#[test]
fn iwarp_has_no_address_in_its_gid_no_partitions_and_no_settings() {
    let iwarp = Adapter::roce("irdma0", 9, 0, &[])
        .driver("irdma")
        .device(&[("node_type", "4: RNIC")])
        .without("pkeys/0");
    let tree = Tree::of([iwarp.clone()]);
    let port = &tree.ibv("devices --json").run().json()["devices"][0]["ports"][0];
    assert_has(port, json!({"protocol": "iwarp", "address": null, "role": "rail"}));
    let gid = &tree.ibv("gid --json").run().json()["gids"][0];
    assert_has(gid, json!({"type": null, "scope": null, "picked_by": []}));
    tree.ibv("pkey").run().ok().says("iWARP has no partitions");
    doctor(&tree, "", "-v").ok().says("NCCL does not connect over iWARP");
    doctor(&tree, "", "--env").exits(2).says("neither NCCL nor UCX connects");

    // NCCL takes it for a RoCE port, and UCX passes it over.
    let beside_a_rail = Tree::of([roce_rails(1), vec![iwarp]].concat());
    assert_eq!(problems(&beside_a_rail, ""), ["nccl.link_layers host"]);
    assert_eq!(environment(&beside_a_rail, "")["NCCL_IB_HCA"], "=mlx5_0:1");
}
