use serde_json::json;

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

fn with_topology(topology: &str) -> Subnet {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, topology).unwrap();
    Subnet::start(&format!("--topology {}", file.path().display()))
}

fn fat_tree() -> Subnet {
    with_topology(&command(&format!("{ROOT}/tests/lab/fat-tree"), "50 --radix 8").run().ok().stdout)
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
        json!(["sw2[2] <-> host4[1]", "sw2[3] <-> host5[1]", "sw2[3]"])
    );
    assert_eq!(
        findings[2]["message"],
        "symbol_error 1234, local_link_integrity_errors 15 or more (its cable goes to host5[1])"
    );
    subnet
        .ibv("host1", "fabric -v")
        .run()
        .ok()
        .says("it runs 1X SDR, and most links like it run 4X EDR");
    subnet
        .ibv("host1", "fabric --dot")
        .run()
        .ok()
        .says("label=\"1X SDR\", taillabel=3, headlabel=1, color=red");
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
