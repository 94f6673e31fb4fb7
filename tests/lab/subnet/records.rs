use std::collections::BTreeSet;

use serde_json::json;

use super::*;

const GROUP: &str = "ff12:401b:ffff::1234";

#[test]
#[ignore = "lab"]
fn partitions_agree_with_smpquery() {
    let subnet = Subnet::start("");
    let table = subnet.on("host2", "smpquery", "pkeys 4").run().ok().stdout;
    let theirs: Vec<_> = table
        .split_whitespace()
        .filter(|word| word.starts_with("0x") && *word != "0x0000")
        .collect();
    for peer in ["4", "0x0200000000000401", "0200:0000:0000:0400", "fe80::200:0:0:401"] {
        let json = subnet.ibv("host2", &format!("pkey --json --peer {peer}")).run().ok().json();
        assert_eq!(column(&json["peer"]["pkeys"], "pkey"), json!(theirs));
        assert_has(
            &json["partitions"][0],
            json!({"pkey": "0x0010", "local": "limited", "remote": "limited", "can_talk": false}),
        );
        assert_eq!(column(&json["partitions"], "can_talk"), json!([false, false, true]));
    }
    subnet
        .ibv("host1", "pkey --peer 4")
        .run()
        .ok()
        .says("0x0010 full (index 1) limited (index 1) yes");
    subnet.ibv("host1", "pkey --peer 99").run().exits(2).says("LID 99: it does not answer");
}

#[test]
#[ignore = "lab"]
fn groups_agree_with_saquery_and_a_join_is_undone() {
    let subnet = Subnet::start("");
    let theirs = || {
        let listing = subnet.on("host1", "saquery", "-g").run().ok().stdout;
        listing
            .lines()
            .filter_map(|line| Some(line.split_once("MGID")?.1.trim_start_matches('.').to_owned()))
            .collect::<BTreeSet<_>>()
    };
    let ours =
        || subnet.ibv("host1", "mcast groups --sm-key 1 --json").run().ok().json()["groups"].take();
    let before = theirs();
    assert_eq!(before, serde_json::from_value(column(&ours(), "mgid")).unwrap());
    assert_has(
        &ours()[0],
        json!({"mlid": 0xc000, "pkey": "0xffff", "qkey": 0xb1b, "mtu": 2048, "members": []}),
    );

    let holder = subnet.ibv("host2", &format!("mcast join {GROUP}")).start().awaiting("Holding");
    assert!(theirs().contains(GROUP));
    subnet.ibv("host2", &format!("mcast join {GROUP}")).run().ok().says("a member already");
    assert_has(&ours()[2], json!({"mgid": GROUP, "members": ["fe80::200:0:0:301"]}));
    holder.signal(Signal::INT).finish().ok().says("Created the group");
    assert_eq!(theirs(), before);
}

#[test]
#[ignore = "lab"]
fn a_refused_join_is_explained() {
    let subnet = Subnet::start("");
    let refusal = |host, arguments| {
        subnet.ibv(host, &format!("mcast join --duration 0s {arguments}")).run().exits(1)
    };
    refusal("host4", "ff12:401b:8010::ffff:ffff").says("is not in partition 0x0010");
    refusal("host1", "ff12:401b:ffff::ffff:ffff --mtu 1024")
        .says("the group's MTU is 2048, not 1024");
    refusal("host5", "ff12:401b:ffff::ffff:ffff")
        .says("the group's rate, 10 Gb/s, is above the 2.5 Gb/s");
}

#[test]
#[ignore = "lab"]
fn the_subnet_reports_groups_and_ports() {
    let subnet = Subnet::start("");
    let watcher = subnet
        .ibv("host1", "asyncwatch --subnet --json")
        .env("SIM_SET_ISSM", "1")
        .start()
        .awaiting("Watching");
    subnet.ibv("host2", &format!("mcast join {GROUP} --duration 0s")).run().ok();
    let watcher = watcher.awaiting("group_deleted");
    subnet.console("Unlink \"sw2\"[1]");
    let events =
        watcher.awaiting("gid_out_of_service").signal(Signal::TERM).finish().ok().json_lines();
    assert_has(&events[0], json!({"event": "group_created", "gid": GROUP}));
    assert_has(&events[2], json!({"event": "gid_out_of_service", "gid": "fe80::200:0:0:401"}));
    assert!(
        !subnet.on("host1", "saquery", "--smkey 1 IIR").run().stdout.contains("InformInfoRecord")
    );
}

#[test]
#[ignore = "lab"]
fn query_and_discover_read_serve_across_reloads() {
    let subnet = Subnet::start("");
    let file = subnet.folder.path().join("unit.toml");
    std::fs::copy(format!("{ROOT}/tests/samples/controllers.toml"), &file).unwrap();
    let server = subnet
        .ibv("host2", "dm serve unit.toml")
        .env("SIM_SET_ISSM", "1")
        .start()
        .awaiting("Serving");
    let query = || {
        let mut unit = subnet.ibv("host1", "dm query 3 --json").run().ok().json();
        // The simulator's library garbles a datagram's last bytes, which hold every fourth ID.
        unit.pointer_mut("/controllers/0/services/3/id").map(serde_json::Value::take);
        unit
    };
    let first = query();
    assert_has(
        &first["controllers"][0],
        json!({"slot": 1, "guid": "0002:c903:00f9:bfa0", "id": "Scratch array", "vendor_id": 0x2c9}),
    );
    assert_eq!(
        first["controllers"][0]["services"][4],
        json!({"name": "a name that fills all its forty bytes...", "id": "0xffffffffffffffff"})
    );
    subnet.ibv("host1", "dm discover").run().ok().says("Found 0 agents");
    assert_eq!(
        subnet.ibv("host1", "dm discover --probe --json").run().json()["agents"][0]["lid"],
        3
    );
    subnet
        .ibv("host1", "dm discover --probe")
        .run()
        .ok()
        .says("LID 3")
        .says("slot 16: Tape robot")
        .says("Found 1 agent.");

    std::fs::write(&file, "[[controller]]\nguid = 1").unwrap();
    let server = server.signal(Signal::HUP).awaiting("keeps what it had");
    assert_eq!(query(), first);
    std::fs::write(&file, "").unwrap();
    let server = server.signal(Signal::HUP).awaiting("change id 2");
    assert_has(&query(), json!({"change_id": 2, "slots": 16, "controllers": []}));
    server.signal(Signal::TERM).finish().ok();
}
