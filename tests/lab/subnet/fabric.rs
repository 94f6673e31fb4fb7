use serde_json::{Value, json};

use super::*;

/// A topology file's lines, in an order that does not depend on where the sweep began.
fn lines(topology: Ran) -> Vec<String> {
    let mut lines: Vec<_> = topology
        .ok()
        .stdout
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(str::to_owned)
        .collect();
    lines.sort();
    lines
}

#[test]
#[ignore = "lab"]
fn nodes_and_links_agree_with_ibnetdiscover() {
    for subnet in [Subnet::start(""), fat_tree()] {
        let theirs = lines(subnet.on("host1", "ibnetdiscover", "").run());
        assert_eq!(lines(subnet.ibv("host1", "fabric --topology").run()), theirs);
        let json = subnet.ibv("host1", "fabric --json").run().ok().json();
        let count = |start| theirs.iter().filter(|line| line.starts_with(start)).count();
        assert_eq!(json["nodes"].as_array().unwrap().len(), count("vendid"));
        assert_eq!(json["links"].as_array().unwrap().len() * 2, count("["));
    }
}

#[test]
#[ignore = "lab"]
fn the_topology_loads_in_the_simulator() {
    let saved = Subnet::start("").ibv("sm", "fabric --topology").run();
    let again = with_topology(&saved.stdout);
    assert_eq!(lines(again.ibv("H-0200000000000200", "fabric --topology").run()), lines(saved));
}

#[test]
#[ignore = "lab"]
fn slow_links_and_errors_are_tied_to_their_cables() {
    assert_has(
        &fat_tree().ibv("host1", "fabric --errors --json").run().ok().json(),
        json!({"findings": [], "master_sm_lid": 1}),
    );
    let subnet = Subnet::start("");
    subnet.console("PerformanceSet \"sw2\"[3] PortCounters.SymbolErrorCounter=1234");
    subnet.console("PerformanceSet \"sw2\"[3] PortCounters.LocalLinkIntegrityErrors=15");
    subnet
        .on("host1", "perfquery", "12 3")
        .run()
        .ok()
        .says("...1234")
        .says("LocalLinkIntegrityErrors:........15");
    let findings =
        subnet.ibv("host1", "fabric --errors --json").run().ok().json()["findings"].take();
    assert_eq!(
        column(&findings, "subject"),
        json!(["sw2[3] <-> host5[1]", "sw2[3] <-> host5[1]", "sw2[2] <-> host4[1]"])
    );
    assert_eq!(column(&findings, "status"), json!(["warning", "warning", "ok"]));
    assert_eq!(
        findings[1]["message"],
        "sw2[3] has symbol_error 1234, local_link_integrity_errors 15 or more"
    );
    subnet
        .ibv("host1", "fabric -v")
        .run()
        .ok()
        .says("it runs 1X SDR, and most links like it run 4X EDR; sw2[3] is set to use one lane")
        .says("it runs 4X QDR, all that its ports allow")
        .says("complete, 1 finding, 1 note");
    subnet
        .ibv("host1", "fabric --dot")
        .run()
        .ok()
        .says("label=\"1X SDR\", taillabel=3, headlabel=1, color=red")
        .says("label=\"4X QDR\", taillabel=2, headlabel=1, color=black");
}

#[test]
#[ignore = "lab"]
fn loss_is_ridden_out_and_silence_is_reported() {
    let subnet = fat_tree();
    let whole = lines(subnet.ibv("host1", "fabric --topology").run());
    subnet.console("Error \"host1\"[1] 5");
    subnet.console("Error \"leaf0\" 5");
    assert_eq!(lines(subnet.ibv("host1", "fabric --topology").run()), whole);
    subnet.console("Error \"host9\"[1] 100");
    let ran = subnet
        .ibv("host1", "fabric --json")
        .run()
        .exits(1)
        .says("could not reach what is behind port 2 of leaf2");
    assert_eq!(ran.json()["complete"], false);
}

#[test]
#[ignore = "lab"]
fn duplicates_are_found() {
    let subnet = Subnet::start("");
    subnet.console("Baselid \"host3\"[1] 3");
    subnet.console("Guid \"host4\" 0x0200000000000300");
    subnet
        .ibv("host1", "fabric")
        .run()
        .exits(1)
        .says("this GUID belongs to host2, host4")
        .says("fabric.duplicate_lid");
}

/// A switch with a host on each of `speeds`, all with Mellanox's device IDs or none.
fn star(speeds: &[&str], is_mellanox: bool) -> Subnet {
    let identity = |id| format!("vendid=0x2c9\ndevid={}\n", if is_mellanox { id } else { "0x1" });
    let mut hosts = String::new();
    let mut switch = identity("0xc738") + "Switch 8 \"sw\" # \"sw\" enhanced port 0 lid 9 lmc 0\n";
    for (speed, port) in speeds.iter().zip(1..) {
        hosts += &identity("0x1003");
        hosts += &format!("Ca 1 \"host{port}\"\n");
        hosts += &format!("[1] \"sw\"[{port}] # lid {port} lmc 0 \"sw\" lid 9 4x{speed}\n\n");
        switch += &format!("[{port}] \"host{port}\"[1] # \"host{port}\" lid {port} 4x{speed}\n");
    }
    with_topology(&(hosts + &switch))
}

#[test]
#[ignore = "lab"]
fn fdr10_is_told_from_qdr_where_ibnetdiscover_tells_it() {
    for (is_mellanox, fdr10_links) in [(true, 2), (false, 0)] {
        let subnet = star(&["FDR", "FDR10", "QDR", "FDR10"], is_mellanox);
        let theirs = lines(subnet.on("host2", "ibnetdiscover", "").run());
        assert_eq!(lines(subnet.ibv("host2", "fabric --topology").run()), theirs);
        let link_info = subnet.on("host2", "iblinkinfo", "").run().ok().stdout;
        assert_eq!(link_info.matches("(FDR10)").count(), 2 * fdr10_links);
        let json = subnet.ibv("host2", "fabric --json").run().ok().json();
        let speeds = column(&json["links"], "speed").to_string().to_lowercase();
        assert_eq!(speeds.matches("fdr10").count(), fdr10_links);
        assert!(!json["findings"].to_string().contains("warning"), "{json}");
    }
}

#[test]
#[ignore = "lab"]
fn an_older_host_at_its_best_is_only_a_note() {
    let subnet = star(&["HDR", "HDR", "EDR"], true);
    let findings = subnet.ibv("host1", "fabric --json").run().ok().json()["findings"].take();
    assert_eq!(column(&findings, "subject"), json!(["sw[3] <-> host3[1]"]));
    assert_has(&findings[0], json!({"rule": "fabric.link_limited", "status": "ok", "fix": null}));
}

#[test]
#[ignore = "lab"]
fn a_manager_that_hangs_is_a_finding_until_it_goes_on() {
    let subnet = Subnet::start("");
    subnet.signal_manager(Signal::STOP);
    let json = subnet.ibv("host1", "fabric --json").run().exits(1).json();
    assert_has(&json, json!({"complete": true, "master_sm": "silent", "master_sm_lid": 1}));
    assert_has(&json["findings"][0], json!({"rule": "fabric.sm_silent", "status": "critical"}));
    subnet.signal_manager(Signal::CONT);
    // Its late replies go to the next program that starts, and crash the simulator's shim there.
    wait_until("the manager to catch up", || {
        subnet.on("host1", "sminfo", "").output().unwrap().status.success()
    });
    assert_eq!(subnet.ibv("host1", "fabric --json").run().ok().json()["master_sm"], "answers");
}

#[test]
#[ignore = "lab"]
fn a_manager_behind_a_lossy_link_is_unknown() {
    let subnet = Subnet::start("");
    subnet.console("Error \"sm\"[1] 100");
    let ran = subnet.ibv("host1", "fabric").run().exits(1).says("manager unknown");
    assert!(!ran.stdout.contains("opensm") && !ran.stdout.contains("sm_silent"), "{}", ran.stdout);
}

#[test]
#[ignore = "lab"]
fn a_rule_can_be_listed_and_ignored() {
    let subnet = Subnet::start("");
    subnet.ibv("host1", "fabric -v").run().ok().says("ok fabric.duplicate_lid");
    let ignoring = "fabric --json --ignore-rule fabric.link_narrow,fabric.link_limited";
    assert_eq!(subnet.ibv("host1", ignoring).run().ok().json()["findings"], json!([]));
}

#[test]
#[ignore = "lab"]
fn a_peer_goes_by_its_description() {
    let subnet = Subnet::start("");
    let peer = |name| subnet.ibv("host1", &format!("pkey --json --peer {name}")).run();
    assert_eq!(peer("host2").json()["peer"], peer("3").json()["peer"]);
    let unknown = peer("host99").exits(2).says("no node is called 'host99'");
    assert_eq!(unknown.json()["error"]["cause"], "not_found");
}

#[test]
#[ignore = "lab"]
fn a_saved_sweep_reads_back_the_same() {
    let subnet = Subnet::start("");
    subnet.console("PerformanceSet \"sw2\"[3] PortCounters.SymbolErrorCounter=1234");
    subnet.console("Error \"host3\"[1] 100");
    let live = subnet.ibv("host1", "fabric --errors --json").run().exits(1);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &live.stdout).unwrap();
    let mut read = ibv("fabric --json --from").arg(file.path()).run().exits(1).json();
    read["source"] = json!("live");
    assert_eq!(read, live.json());
}

#[test]
#[ignore = "lab"]
fn what_ibnetdiscover_prints_reads_back_as_our_own_sweep() {
    /// The nodes and the links, in no order and without what the file lacks.
    fn facts(fabric: Value) -> Vec<String> {
        let pick = |item: &Value, keys: &[&str]| {
            json!(keys.iter().map(|&key| &item[key]).collect::<Vec<_>>()).to_string()
        };
        let node_keys = [
            "guid",
            "type",
            "description",
            "lid",
            "port_count",
            "sys_image_guid",
            "vendor_id",
            "device_id",
        ];
        let mut facts: Vec<_> =
            fabric["nodes"].as_array().unwrap().iter().map(|node| pick(node, &node_keys)).collect();
        for link in fabric["links"].as_array().unwrap() {
            let mut ends =
                [0, 1].map(|side| pick(&link["ends"][side], &["guid", "port", "port_guid", "lid"]));
            ends.sort();
            facts.push(ends.concat() + &pick(link, &["width", "speed", "rate_gbps"]));
        }
        facts.sort();
        facts
    }
    let subnet = fat_tree();
    let ours = facts(subnet.ibv("host1", "fabric --json").run().ok().json());
    for flags in ["", "-g", "-f", "-s"] {
        let ran = subnet.on("host1", "ibnetdiscover", flags).run().ok();
        subnet.save("saved", &(ran.stderr + &ran.stdout));
        assert_eq!(
            facts(subnet.ibv("host1", "fabric --from saved --json").run().ok().json()),
            ours
        );
    }
}

#[test]
#[ignore = "lab"]
fn the_master_and_a_standby_agree_with_sminfo() {
    let subnet = Subnet::start("");
    let mut second = subnet.on("host3", "opensm", "-f standby.log -q off");
    let _standby = second.env("OSM_CACHE_DIR", ".").env("OSM_TMP_DIR", ".").start();
    let info = |lid: &Value| subnet.on("host1", "sminfo", &lid.to_string()).run();
    wait_until("it stands by", || info(&json!(4)).stdout.contains("STANDBY"));
    let managers = subnet.ibv("host1", "fabric --json").run().ok().json()["managers"].take();
    assert_eq!(column(&managers, "state"), json!(["master", "standby"]));
    for manager in managers.as_array().unwrap() {
        let guid = manager["guid"].as_str().unwrap().replace(':', "");
        info(&manager["lid"])
            .says(&format!("sm guid 0x{},", guid.trim_start_matches('0')))
            .says(&format!("priority {} ", manager["priority"]))
            .says(&manager["state"].as_str().unwrap().to_uppercase());
    }
}

#[test]
#[ignore = "lab"]
fn without_a_plan_a_leaf_that_lost_an_uplink_is_named() {
    let subnet = fat_tree();
    subnet.console("Unlink \"leaf3\"[6]");
    let found =
        subnet.ibv("host1", "fabric --strict --json").run().exits(1).json()["findings"].take();
    assert_eq!(column(&found, "subject"), json!(["leaf3"]));
    assert_eq!(column(&found[0]["ports"], "port"), json!([6]));
    subnet.ibv("host1", "fabric leaf3").run().ok().says("6 down (polling)");
}
