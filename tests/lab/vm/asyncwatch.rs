use rustix::process::Signal;
use serde_json::{Value, json};

use super::*;

const FLAP: (&str, &str) = ("ip link set lab0 down; sleep 1", "ip link set lab0 up");

fn watch(arguments: &str) -> Running {
    ibv(&format!("asyncwatch --json {arguments}")).start().awaiting("Watching")
}

fn events(watcher: Running) -> Vec<Value> {
    watcher.signal(Signal::INT).finish().ok().json_lines()
}

#[test]
#[ignore = "lab"]
fn a_flap_is_timed_and_summed_up() {
    let watcher = watch("-d lab0");
    drop(change(FLAP.0, FLAP.1));
    let events = events(watcher.awaiting("port_active"));
    assert!(events.iter().all(|event| event["device"] != "rxe1"));
    let hostname = sh("uname -n");
    assert!(events.iter().all(|event| event["hostname"] == hostname.trim()));
    let back = events.iter().find(|event| event["event"] == "port_active").unwrap();
    assert!(back["down_s"].as_f64().unwrap() >= 0.9, "{back}");
    assert_has(
        &events.last().unwrap()["flaps"][0],
        json!({"device": "rxe0", "times_down": 1, "still_down": false}),
    );
}

#[test]
#[ignore = "lab"]
fn a_gid_change_names_its_slot() {
    let watcher = watch("--count 1");
    let _address =
        change("ip addr add 198.51.100.1/24 dev lab1", "ip addr del 198.51.100.1/24 dev lab1");
    let changes = json!([{"field": "gid", "index": 2, "old": null, "new": "::ffff:198.51.100.1"}]);
    assert_has(
        &watcher.finish().ok().json_lines()[0],
        json!({"device": "rxe1", "event": "gid_change", "changes": changes}),
    );
}

#[test]
#[ignore = "lab"]
fn a_removal_is_not_held_up_and_the_new_device_is_watched() {
    let _clean = nothing_left();
    let (watcher, link) =
        (watch(""), linked("ibv_asyncwatch", "-d rxe1").start().awaiting("async event FD"));
    drop(change("timeout 20 rdma link del rxe1", "rdma link add rxe1 type rxe netdev lab1"));
    link.finish().exits(1);
    let watcher = watcher.awaiting("device_added");
    drop(change(FLAP.0, FLAP.1));
    let events = events(watcher.awaiting(r#""device":"rxe1","port":1,"event":"port_err""#));
    assert_has(&events[0], json!({"device": "rxe1", "event": "device_removed"}));
}

#[test]
#[ignore = "lab"]
fn idle_it_never_wakes() {
    let watcher = watch("");
    let switches = || sh(&format!("sleep 2; grep ctxt_switches /proc/{}/status", watcher.pid()));
    assert_eq!(switches(), switches());
}

#[test]
#[ignore = "lab"]
fn the_link_prints_the_stock_lines() {
    let both = [command("ibv_asyncwatch", ""), linked("ibv_asyncwatch", "")]
        .map(|mut c| c.start().awaiting("FD"));
    drop(change(FLAP.0, FLAP.1));
    let both = both.map(|running| running.awaiting("IBV_EVENT_PORT_ACTIVE"));
    wait_until("both have printed the same", || both[0].printed() == both[1].printed());
    for arguments in ["-h", "-x", "-d none"] {
        crate::assert_same_as_stock("ibv_asyncwatch", arguments, |_| ());
    }
}

#[test]
#[ignore = "lab"]
fn many_devices_raise_the_soft_limit_on_files_or_name_the_hard_one() {
    let each = |script: &str| format!("for n in $(seq 2 17); do {script}; done");
    let _many = change(
        &each("ip link add many$n type veth; rdma link add rxe$n type rxe netdev many$n"),
        &each("rdma link del rxe$n; ip link del many$n"),
    );
    let limited = |limit| shell(&format!("ulimit {limit} 32; exec $IBV asyncwatch -n 0")).run();
    let raised = limited("-Sn").ok();
    assert_eq!(raised.stderr.matches("rxe").count(), 18, "{}", raised.stderr);
    assert!(!raised.stderr.contains("cannot"), "{}", raised.stderr);
    limited("-n").ok().says("this process may open only 32 files").says("0 events");
}
