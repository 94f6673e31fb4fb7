//! Other ports' counters, beside `perfquery`.

use serde_json::{Value, json};

use super::*;

fn set(subnet: &Subnet, port: &str, counter: &str, value: u64) {
    subnet.console(&format!("PerformanceSet {port} PortCounters{counter}={value}"));
}

/// By its name's letters: perfquery's `PortXmitPkts` is our `port_xmit_packets`.
fn spelling(name: &str) -> String {
    let letters = name.to_lowercase().replace('_', "").replace("pkts", "packets");
    letters.trim_start_matches("port").trim_end_matches("counter").to_owned()
}

#[test]
#[ignore = "lab"]
fn a_remote_port_agrees_with_perfquery() {
    let subnet = Subnet::start("");
    // No request crosses a port that has no cable, so its traffic counters stand still.
    let port = "\"sw2\"[5]";
    let narrow = "SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors \
        PortRcvRemotePhysicalErrors PortRcvSwitchRelayErrors PortXmitDiscards VL15Dropped \
        PortXmitConstraintErrors PortRcvConstraintErrors LocalLinkIntegrityErrors \
        ExcessiveBufferOverrunErrors PortXmitWait";
    for (name, value) in narrow.split(' ').zip(1..) {
        set(&subnet, port, &format!(".{name}"), value);
    }
    let wide = "PortXmitData PortRcvData PortXmitPkts PortRcvPkts PortUnicastXmitPkts \
        PortUnicastRcvPkts PortMultiCastXmitPkts PortMultiCastRcvPkts";
    for (name, value) in wide.split(' ').zip(1 << 40..) {
        set(&subnet, port, &format!("Extended.{name}"), value);
    }

    let mut theirs = std::collections::BTreeMap::new();
    for flags in ["", "-x"] {
        let printed = subnet.on("host1", "perfquery", &format!("{flags} 12 5")).run().ok().stdout;
        for (name, value) in printed.lines().filter_map(|line| line.split_once(":.")) {
            let bytes_each = if name.ends_with("Data") { 4 } else { 1 };
            if let Ok(value) = value.trim_start_matches('.').parse::<u64>() {
                theirs.insert(spelling(name), value * bytes_each);
            }
        }
    }
    theirs.retain(|name, _| !["select", "qp1dropped"].contains(&&**name));
    let read = |peer: &str| subnet.ibv("host1", &format!("counters --json --peer {peer}")).run();
    for peer in ["12:5", "sw2:5", "0200:0000:0000:1200:5"] {
        let counters = read(peer).ok().json()["counters"].take();
        let entry =
            |it: &Value| (spelling(it["name"].as_str().unwrap()), it["value"].as_u64().unwrap());
        assert_eq!(theirs, counters.as_array().unwrap().iter().map(entry).collect());
    }
    assert_eq!(read("sw2").ok().json()["counters"].as_array().unwrap().len(), 8 * 21);
    assert_has(&read("host3").ok().json()["counters"][0], json!({"device": "host3", "port": 1}));
    read("sw2:9").exits(2).says("sw2 has no port 9");
}

#[test]
#[ignore = "lab"]
fn an_interval_ranks_what_rose_and_resets_nothing() {
    let subnet = fat_tree();
    set(&subnet, "\"leaf1\"[1]", ".LinkDownedCounter", 3);
    set(&subnet, "\"leaf1\"[2]", ".SymbolErrorCounter", 5000);
    let watch = subnet.ibv("host1", "fabric --interval 10min --json").start().awaiting("Watching");
    set(&subnet, "\"leaf2\"[1]", ".SymbolErrorCounter", 7);
    set(&subnet, "\"host9\"[1]", ".PortRcvErrors", 90);
    set(&subnet, "\"leaf4\"[1]", ".PortXmitDiscards", 50);
    set(&subnet, "\"leaf5\"[1]", ".PortXmitWait", 4_000_000_000);
    let report = watch.signal(Signal::INT).finish().exits(1).json();
    let told =
        |it: &Value| format!("{} {} {}", it["status"], it["rule"], it["subject"]).replace('"', "");
    assert_eq!(
        report["findings"].as_array().unwrap().iter().map(told).collect::<Vec<_>>(),
        [
            "warning fabric.port_errors leaf2[2] <-> host9[1]",
            "warning fabric.port_errors leaf2[1] <-> host8[1]",
            "warning fabric.congestion leaf4[1] <-> host16[1]",
            "ok fabric.port_errors leaf1[2] <-> host5[1]",
            "ok fabric.congestion leaf5[1] <-> host20[1]",
        ]
    );
    let again = subnet.ibv("host1", "fabric --errors").run().ok();
    again.says("symbol_error 5000").says("a sound fabric has too: link_downed 3");
}

#[test]
#[ignore = "lab"]
fn an_interval_sees_a_cleared_counter_a_pulled_cable_and_a_host_that_goes() {
    let subnet = fat_tree();
    set(&subnet, "\"leaf1\"[2]", ".SymbolErrorCounter", 5000);
    set(&subnet, "\"leaf1\"[3]", ".SymbolErrorCounter", 5);
    let watch = subnet.ibv("host1", "fabric --interval 10min --json").start().awaiting("Watching");
    set(&subnet, "\"leaf1\"[2]", ".SymbolErrorCounter", 30);
    set(&subnet, "\"leaf1\"[3]", ".SymbolErrorCounter", 0);
    subnet.console("Unlink \"leaf4\"[8]");
    subnet.console("Unlink \"host9\"[1]");
    let saved = watch.signal(Signal::INT).finish().exits(1);
    subnet.save("watched.json", &saved.stdout);
    for ran in [saved, subnet.ibv("host1", "fabric --from watched.json").run().exits(1)] {
        ran.says("counted symbol_error 30; the counters of leaf1[2] were cleared")
            .says("the counters of leaf1[3] were cleared")
            .says("it went down during the interval")
            .says("leaf4[8]")
            .says("it went during the interval, and was on leaf2[2] <-> host9[1]");
    }
}

#[test]
#[ignore = "lab"]
fn a_quiet_interval_passes_and_two_saved_sweeps_show_a_flap() {
    let subnet = Subnet::start("");
    subnet.ibv("host1", "fabric --interval 100ms").run().ok();
    let save =
        |name| subnet.save(name, &subnet.ibv("host1", "fabric --errors --json").run().stdout);
    save("before.json");
    set(&subnet, "\"sw2\"[1]", ".LinkDownedCounter", 2);
    save("after.json");
    subnet.ibv("host1", "diff after.json after.json").run().ok();
    subnet
        .ibv("host1", "diff before.json after.json")
        .run()
        .exits(1)
        .says("sw2[1] counted link_downed 2");
}
