//! Management datagrams through the real kernel, on RoCE.

use std::os::unix::process::CommandExt;

use serde_json::json;

use super::*;

const QUERY: &str = "dm query fe80::ff:fe00:1 -d rxe1 --json";

#[test]
#[ignore = "lab"]
fn query_reads_the_kernels_own_agent() {
    renew_devices();
    let _target = change("modprobe ib_srpt", "modprobe -r ib_srpt");
    let json = ibv(QUERY).run().ok().json();
    assert_has(&json, json!({"change_id": 1, "slots": 16}));
    assert_has(
        &json["controllers"][0],
        json!({"slot": 1, "id": "Linux SRP target", "io_subclass": 0x609e}),
    );
    assert!(
        json["controllers"][0]["services"][0]["name"].as_str().unwrap().starts_with("SRP.T10:")
    );
    ibv("dm serve /dev/null -d rxe0").run().exits(2).says("ib_srpt");
}

#[test]
#[ignore = "lab"]
fn query_reads_serve() {
    renew_devices();
    ibv(QUERY).run().exits(1).says("see that an agent runs there");
    let server =
        ibv("dm serve tests/samples/controllers.toml -d rxe0 --json").start().awaiting("Serving");
    let read = ibv(QUERY).run().ok().json();
    assert_eq!(column(&read["controllers"], "slot"), json!([1, 16]));
    assert_eq!(read, server.signal(rustix::process::Signal::TERM).finish().ok().json());
}

#[test]
#[ignore = "lab"]
fn what_is_missing_is_named_at_once() {
    for command in ["fabric", "mcast groups", "pkey --peer 1", "asyncwatch --subnet"] {
        ibv(command).run().exits(2).says("rxe0/1 is RoCE, which has no subnet manager");
    }
    ibv(QUERY).uid(65534).run().exits(2).says("/dev/infiniband/umad1: Permission denied");
    let _gone = change("modprobe -r ib_umad", "modprobe ib_umad");
    ibv(QUERY).run().exits(2).says("ib_umad is not loaded");
}
