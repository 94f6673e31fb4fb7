//! `ibv trace` beside `ibtracert`.

use serde_json::{Value, json};

use super::*;

/// Each hop as `[OUT] -> {PORT_GUID}[IN]`.
#[track_caller]
fn assert_same_path(subnet: &Subnet, from: u16, to: u16) {
    let theirs = subnet.on("host1", "ibtracert", &format!("-n {from} {to}")).run().ok().stdout;
    let ours = subnet.ibv("host1", &format!("trace --json {from} {to}")).run().ok().json();
    let hop = |hop: &Value| {
        let guid = hop["to"]["port_guid"].as_str().unwrap().replace(':', "");
        format!("[{}] -> {{0x{guid}}}[{}]", hop["from"]["port"], hop["to"]["port"])
    };
    let hops: Vec<_> = ours["hops"].as_array().unwrap().iter().map(hop).collect();
    let expected: Vec<_> = theirs.lines().filter(|line| line.starts_with('[')).collect();
    assert_eq!(hops, expected, "{from} to {to}");
}

#[test]
#[ignore = "lab"]
fn every_path_of_the_default_subnet_agrees_with_ibtracert() {
    let subnet = Subnet::start("");
    let lids = [1, 2, 3, 4, 5, 6, 11, 12];
    for from in lids {
        lids.into_iter().for_each(|to| assert_same_path(&subnet, from, to));
    }
}

#[test]
#[ignore = "lab"]
fn a_hundred_paths_of_a_fat_tree_agree_with_ibtracert() {
    let subnet = fat_tree();
    let mut random = fastrand::Rng::with_seed(4791);
    for _ in 0..100 {
        assert_same_path(&subnet, random.u16(1..=70), random.u16(1..=70));
    }
}

#[test]
#[ignore = "lab"]
fn a_path_shows_its_bottleneck_its_errors_and_a_dead_end() {
    let subnet = Subnet::start("");
    subnet.console("PerformanceSet \"sw2\"[2] PortCounters.PortRcvErrors=77");
    let trace = |arguments: &str| subnet.ibv("host1", &format!("trace {arguments}")).run();
    let path = trace("host4 --json").ok().says("sw2[2] has port_rcv_errors 77").json();
    assert_eq!(column(&path["hops"], "rate_gbps"), json!([100.0, 100.0, 40.0]));
    trace("0x0200000000000301 host4").ok().says("the bottleneck is sw2[2] <-> host4[1]");
    trace("99").exits(1).says("sw1: its table has no port for LID 99");

    subnet.signal_manager(Signal::STOP);
    subnet.console("Unlink \"sw2\"[2]");
    let cut = trace("5 --json").exits(1).says("by port 2, which is down").json();
    assert_has(&cut["findings"][0], json!({"rule": "trace.dead_end", "subject": "sw2"}));
    // The tables no longer lead to the path's beginning, so a sweep finds the way there.
    let used = &path["hops"][1]["from"]["port"];
    subnet.console(&format!("Unlink \"sw1\"[{used}]"));
    for from in ["4", "6"] {
        trace(&format!("{from} 12")).ok().says("over 1 cable");
    }
}
