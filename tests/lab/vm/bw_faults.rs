//! `ibv bw` on a broken link, with a broken peer, or with too little memory.

use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use super::bw::{across, finding};
use super::*;

/// Starts a client, and waits until its packets reach rxe0.
pub fn flowing(client: &mut Command) -> Running {
    let counter = "/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts";
    let packets = || std::fs::read_to_string(counter).unwrap().trim().parse::<u64>().unwrap();
    let before = packets();
    let mut client = client.start();
    wait_until("packets flow", || packets() > before + 5000 || client.has_ended());
    assert!(!client.has_ended(), "{}", client.printed());
    client
}

fn endless_run() -> (Running, Running) {
    let server = serve(&mut ibv("bw -d rxe0 --json"));
    (server, flowing(&mut ibv("bw 127.0.0.1 -d rxe1 -D 1h --timeout 2s --json")))
}

#[test]
#[ignore = "lab"]
fn loss_shows_as_retransmissions() {
    let _neighbours = fixed_neighbours();
    let _loss = lose(3, "lab0");
    let json = across("-n 400 -s 4k --json").run().exits(1).json();
    assert!(json["retransmissions"].as_u64().unwrap() > 0 && json["corrupt"] == 0, "{json:#}");
    let found = finding(&json, "bw.retransmissions");
    assert!(found["status"] == "warning" && found["message"].as_str().unwrap().contains("rxe0/1"));
}

#[test]
#[ignore = "lab"]
fn corruption_shows_as_corruption() {
    for op in ["write", "send"] {
        let arguments =
            format!("bw --loopback -d rxe0 --peer-device rxe1 --op {op} -n 20 -s 4k --json");
        let json = shimmed("SHIM_CORRUPT", "3", &arguments).run().exits(1).json();
        assert!(json["corrupt"].as_u64().unwrap() > 0 && json["ok"] == false, "{json:#}");
        assert_eq!(finding(&json, "bw.corrupt")["status"], "critical");
    }
}

#[test]
#[ignore = "lab"]
fn a_dead_or_stopped_peer_ends_the_run_in_time() {
    let _clean = nothing_left();
    let ends_with = |survivor: Running, cause: &str| {
        let start = Instant::now();
        let json = survivor.finish().exits(1).json();
        assert_eq!(json["error"]["cause"], cause, "{json:#}");
        // The timeout, and as long again for the peer's account of the run.
        assert!(start.elapsed() < Duration::from_secs(7), "{:?}", start.elapsed());
    };
    let (server, client) = endless_run();
    drop(server);
    ends_with(client, "peer_left");
    let (server, client) = endless_run();
    let stopped = server.signal(Signal::STOP);
    ends_with(client, "timeout");
    drop(stopped);
    let (server, client) = endless_run();
    let _stopped = client.signal(Signal::STOP);
    ends_with(server, "timeout");
}

#[test]
#[ignore = "lab"]
fn a_link_that_is_blocked_during_the_run_is_named_on_both_ends() {
    // Adding a queue discipline drops a packet in a way that is fatal to Soft-RoCE.
    let _netem = lose(0, "lab1");
    let (server, client) = endless_run();
    sh("tc qdisc change dev lab1 root netem loss 100%");
    let error = client.finish().exits(1).json()["error"].clone();
    assert!(error["cause"] == "retries_exceeded" || error["cause"] == "timeout", "{error:#}");
    assert!(error["hint"].as_str().unwrap().contains("4791"), "{error:#}");
    server.finish().exits(1).says("on the client: a write on rxe1/1");
}

#[test]
#[ignore = "lab"]
fn a_signal_reports_what_there_is_and_a_removal_is_not_held_up() {
    let (server, client) = endless_run();
    std::thread::sleep(Duration::from_secs(2));
    let client = client.signal(Signal::INT).finish().ok().json();
    assert!(client["interrupted"] == true && client["bytes"].as_u64().unwrap() > 0, "{client:#}");
    assert_has(
        &server.finish().ok().json(),
        json!({"interrupted": true, "bytes": client["bytes"]}),
    );

    let (server, client) = endless_run();
    let _removed = remove_in_time("rxe1", "lab1");
    for ran in [client.finish(), server.finish()] {
        assert_eq!(ran.exits(1).json()["error"]["cause"], "device_removed");
    }
}

#[test]
#[ignore = "lab"]
fn too_little_memlock_is_named_with_the_amount() {
    shell("ulimit -l 1024; setpriv --bounding-set -ipc_lock $IBV bw --loopback -d rxe0 -s 4M -n 1")
        .run()
        .exits(1)
        .says("the test needs 8 MiB of locked memory at this end, and the memlock limit is 1 MiB")
        .says("ulimit -l unlimited");
}
