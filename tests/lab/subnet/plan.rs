//! `fabric --expect`, with each kind of plan.

use serde_json::Value;

use super::*;

const PLANS: [&str; 3] = ["plan.json", "plan.topology", "plan.csv"];

fn save_plans(subnet: &Subnet) {
    let sweep = subnet.ibv("host1", "fabric --json").run();
    let mut list = "\u{feff}Row B;;;\r\nFrom;From Port;To;To Port\r\n".to_owned();
    for link in sweep.json()["links"].as_array().unwrap() {
        let end = |end: &Value| format!("{};{}", end["description"], end["port"]).to_uppercase();
        list += &format!("{};{}\r\n", end(&link["ends"][0]), end(&link["ends"][1]));
    }
    let topology = subnet.on("host1", "ibnetdiscover", "").run().ok().stdout;
    for (name, content) in PLANS.into_iter().zip([sweep.stdout, topology, list]) {
        subnet.save(name, &content);
    }
}

/// Each plan gives just this finding, once the subnet manager has brought the new links up.
#[track_caller]
fn assert_finds(subnet: &Subnet, expected: &str, words: &str) {
    let sweep = |flags: &str| subnet.ibv("host1", &format!("fabric --json {flags}")).run();
    subnet.signal_manager(Signal::HUP);
    wait_until("every link is active", || !sweep("").stdout.contains("link_inactive"));
    for plan in PLANS {
        let findings = sweep(&format!("--expect {plan}")).exits(1).json()["findings"].take();
        let [found] = &findings.as_array().unwrap()[..] else { panic!("{plan}: {findings}") };
        let told = |key: &str| found[key].as_str().unwrap().to_lowercase();
        assert_eq!(format!("{} {}", told("rule"), told("subject")), expected, "{plan}");
        assert!(told("message").contains(words), "{plan}: {found}");
    }
}

#[test]
#[ignore = "lab"]
fn each_fault_is_found_exactly_from_each_kind_of_plan() {
    let subnet = fat_tree();
    subnet.console("Unlink \"host49\"");
    save_plans(&subnet);
    for plan in PLANS {
        subnet.ibv("host1", &format!("fabric --strict --expect {plan}")).run().ok();
    }

    subnet.console("Unlink \"leaf0\"[6]");
    assert_finds(&subnet, "fabric.link_missing leaf0[6] <-> spine1[1]", "is down (polling)");
    subnet.console("ReLink \"leaf0\"[6]");

    subnet.console("Unlink \"leaf3\"");
    assert_finds(&subnet, "fabric.node_missing leaf3", "cuts off 4 nodes: host12");
    subnet.console("ReLink \"leaf3\"");

    subnet.console("ReLink \"host49\"");
    assert_finds(&subnet, "fabric.link_new host49", "is on leaf12[2]");
    subnet.console("Unlink \"host49\"");

    subnet.console("Unlink \"host2\"\nUnlink \"host5\"");
    subnet.console("Link \"host2\"[1] \"leaf1\"[2]\nLink \"host5\"[1] \"leaf0\"[3]");
    let words = "host2[1] goes to leaf1[2], and should go to leaf0[3]";
    assert_finds(&subnet, "fabric.miswired host2[1], host5[1]", words);
}
