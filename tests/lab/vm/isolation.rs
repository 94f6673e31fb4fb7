//! What a passing condition of the host must not be taken for.

use super::*;

/// `tests/lab/run` puts the program of the unit tests there.
#[test]
#[ignore = "lab"]
fn the_guards_of_the_safe_api_hold() {
    let program = built("unit-tests");
    command(program.to_str().unwrap(), "--ignored device_tests").run().ok().says("ok. 7 passed");
}

#[test]
#[ignore = "lab"]
fn too_few_descriptors_are_named_and_blame_no_device() {
    let doctor = |limit: &str| shell(&format!("ulimit {limit}; exec $IBV doctor --json")).run();
    for limit in [4, 6, 9, 13] {
        let ran = doctor(&format!("-n {limit}")).exits(3);
        assert_eq!(ran.json()["error"]["cause"], "resources");
    }
    doctor("-n 13").says("may open only 13 files");
    // Wherever the least limit that works lies, it gives the true verdict.
    for limit in 16..=22 {
        let ran = doctor(&format!("-n {limit}"));
        assert!(matches!(ran.code, Some(0 | 3)), "{limit}: {}", ran.stdout);
    }
    doctor("-Sn 12").ok();
}

#[test]
#[ignore = "lab"]
fn a_full_process_table_is_named_and_nothing_is_read_unguarded() {
    let limited = |arguments| {
        let user = "setpriv --reuid 65534 prlimit --nproc=1";
        shell(&format!("exec {user} $IBV {arguments} --json")).run()
    };
    let ran = limited("doctor").exits(3).says("the limit on processes is reached");
    assert_eq!(ran.json()["error"]["cause"], "resources");
    limited("devices").exits(2).says("cannot start a child process");
}

#[test]
#[ignore = "lab"]
fn a_device_that_comes_and_goes_is_not_called_broken() {
    let _interface = change("ip link add churn type veth peer name churn1", "ip link del churn");
    let once = "rdma link add rxe9 type rxe netdev churn; rdma link del rxe9";
    let churn = shell(&format!("trap exit TERM; while :; do {once}; done")).start();
    for _ in 0..12 {
        let ran = ibv("doctor").run();
        let blames = ["provider", "uverbs", "ibv_open_device", "ibv_query"];
        assert!(!blames.iter().any(|word| ran.stdout.contains(word)), "{}", ran.stdout);
    }
    churn.signal(rustix::process::Signal::TERM).finish();
    sh("rdma link del rxe9 || true");
}

/// The stock tool never lets go, so the removal stays half done.
#[test]
#[ignore = "lab"]
#[allow(clippy::needless_late_init)]
fn a_removal_that_another_program_holds_up_is_no_fault() {
    let _back = change("true", "rdma link add rxe1 type rxe netdev lab1");
    // Declared first, and so dropped last: it cannot end while the holder lives.
    let removal;
    let holder = command("ibv_asyncwatch", "-d rxe1").start().awaiting("FD");
    removal = command("rdma", "link del rxe1").start();
    let has_uverbs = "grep -qs rxe1 /sys/class/infiniband_verbs/*/ibdev";
    wait_until("the removal has begun", || shell(has_uverbs).run().code != Some(0));
    let ran = ibv("doctor -v").run();
    drop(holder);
    removal.finish().ok();
    ran.ok().says("being added or removed");
}

#[test]
#[ignore = "lab"]
fn a_port_with_no_carrier_is_not_told_to_bring_its_interface_up() {
    let _device = change(
        "ip link add cut type veth peer name cut1; rdma link add rxe9 type rxe netdev cut",
        "rdma link del rxe9; ip link del cut",
    );
    let advice = || ibv("selftest -d rxe9 cm.bind").run().exits(1);
    advice().says("its interface is switched off");
    sh("ip link set cut up; ip link set cut1 up; ip link set cut1 down");
    let state = || sh("cat /sys/class/infiniband/rxe9/ports/1/state");
    wait_until("the port is down", || state().contains("DOWN"));
    advice().says("its interface has no carrier");
}

/// A stopped child stands in for one that a driver holds.
#[test]
#[ignore = "lab"]
fn a_read_that_hangs_during_a_watch_is_an_unknown_and_the_watch_goes_on() {
    let watcher = ibv("asyncwatch --json -d rxe1").start().awaiting("Watching");
    sh(&format!("kill -STOP $(cat /proc/{0}/task/{0}/children)", watcher.pid()));
    let address =
        change("ip addr add 198.51.100.1/24 dev lab1", "ip addr del 198.51.100.1/24 dev lab1");
    let watcher = watcher.awaiting("cannot read rxe1: the read gave no answer within 2s");
    sh("ip addr add 198.51.100.2/24 dev lab1");
    let watcher = watcher.awaiting(r#""new":"::ffff:198.51.100.2""#);
    sh("ip addr del 198.51.100.2/24 dev lab1");
    drop(address);
    watcher.signal(rustix::process::Signal::INT).finish().ok();
}
