use rustix::process::Signal;
use serde_json::json;

use super::*;

const GROUP: &str = "239.1.1.1";

fn receiver(command: &mut Command) -> Running {
    command.args([GROUP, "--json"]).start().awaiting("Joined")
}

#[test]
#[ignore = "lab"]
fn loopback_finds_a_neighbour_and_leaves_the_group() {
    let _clean = nothing_left();
    let json = ibv("mcast loopback -n 50 --json").run().ok().json();
    assert_has(
        &json,
        json!({"ok": true, "sent": 50, "received": 50, "lost": 0, "duplicate": 0, "corrupt": 0}),
    );
    receiver(&mut ibv("mcast recv -d rxe0"))
        .signal(Signal::TERM)
        .finish()
        .exits(1)
        .says("no message came");
    assert!(!sh("ip maddr").contains("239."));
    ibv("mcast send 239.1.1.1 -s 2k").run().exits(2).says("larger than the MTU");
}

#[test]
#[ignore = "lab"]
fn mckey_in_both_roles() {
    let ours = receiver(&mut ibv("mcast recv -d rxe0 --stock -n 10"));
    let linger = built("linger.so");
    command("mckey", "-m 239.1.1.1 -b 192.0.2.2 -s").env("LD_PRELOAD", linger).run().ok();
    assert_has(&ours.finish().ok().json(), json!({"received": 10, "lost": 0, "corrupt": null}));

    let theirs =
        command("stdbuf", "-oL mckey -m 239.1.1.1 -b 192.0.2.1").start().awaiting("joined");
    ibv("mcast send 239.1.1.1 --bind 192.0.2.2 --stock").run().ok().says("10 sent");
    theirs.finish().ok().says("test complete");
}

#[test]
#[ignore = "lab"]
fn a_queue_pair_attached_twice_gets_one_copy() {
    let ours = receiver(&mut shimmed("SHIM_TWICE", "1", "mcast recv -d rxe0"));
    ibv("mcast send 239.1.1.1 -d rxe1 -n 30 --send-only").run().ok();
    assert_has(
        &ours.finish().ok().says("extra attach: 0").json(),
        json!({"received": 30, "duplicate": 0}),
    );
}

#[test]
#[ignore = "lab"]
fn loss_and_duplicates_are_counted() {
    let _faults = change(
        "tc qdisc add dev lab1 root netem loss 15% duplicate 15%",
        "tc qdisc del dev lab1 root",
    );
    let ours = receiver(&mut ibv("mcast recv -d rxe0 --timeout 5s"));
    ibv("mcast send 239.1.1.1 -d rxe1 -n 200").run().ok();
    let json = ours.finish().exits(1).json();
    let count = |key: &str| json[key].as_u64().unwrap();
    assert!(
        count("lost") > 0 && count("duplicate") > 0 && count("received") + count("lost") == 200,
        "{json:#}"
    );
}

#[test]
#[ignore = "lab"]
fn an_interrupted_sender_is_named_and_says_where_it_stopped() {
    let ours = receiver(&mut ibv("mcast recv -d rxe0 --rate 5"));
    let sender = ibv("mcast send 239.1.1.1 -d rxe1 -n 100000 --rate 100 --json").start();
    let sender = sender.awaiting("Joined").after_wakeups(30).signal(Signal::INT);
    let sent = sender.finish().ok().json()["sent"].take();
    let json = ours.finish().ok().says("--rate had no effect").json();
    assert_has(&json, json!({"sent": sent, "received": sent, "lost": 0}));
    assert_has(&json["senders"][0], json!({"sender": "192.0.2.2", "planned": 100000}));
    assert_eq!(json["hostname"], sh("uname -n").trim());
}

#[test]
#[ignore = "lab"]
fn a_stopped_receivers_overflow_is_not_the_networks_loss() {
    let ours = ibv("mcast recv 239.1.1.1 -d rxe0 --timeout 2s").start().awaiting("Joined");
    let ours = ours.signal(Signal::STOP);
    ibv("mcast send 239.1.1.1 -d rxe1 -n 600").run().ok();
    let ran = ours.signal(Signal::CONT).finish().exits(1);
    ran.says("its own queue overflowed").says("accounts for 88 of the 88 lost");
}

#[test]
#[ignore = "lab"]
fn a_removed_device_is_let_go_and_named() {
    for test in ["recv", "send -n 1000 --rate 1"] {
        let running = receiver(&mut ibv(&format!("mcast {test} -d rxe0")));
        let _removed = remove_in_time("rxe0", "lab0");
        let json = running.finish().exits(1).json();
        assert_has(&json, json!({"ok": false, "interrupted": false}));
        assert_has(&json["error"], json!({"cause": "device_removed", "subject": "rxe0"}));
    }
}

#[test]
#[ignore = "lab"]
fn a_loopback_that_hears_nothing_asks_for_no_sender() {
    let _loss = lose(100, "lab0");
    let ran = ibv("mcast loopback -n 5").run().exits(1).says("check that rxe0/1 reaches that port");
    assert!(!ran.stderr.contains("start a sender"));
}
