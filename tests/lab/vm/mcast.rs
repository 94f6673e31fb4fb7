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
    let linger = Path::new(IBV).with_file_name("linger.so");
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
