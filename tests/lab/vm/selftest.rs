use std::os::unix::process::CommandExt;

use super::*;

/// The names of the checks with this status.
fn with(status: &str, ran: &Ran) -> String {
    let checks = ran.json()["checks"].take();
    let names = checks.as_array().unwrap().iter().filter(|check| check["status"] == status);
    names.map(|check| check["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
#[ignore = "lab"]
fn soft_roce_passes_all_that_it_has() {
    renew_devices();
    for user in [0, 65534] {
        let _clean = nothing_left();
        let ran = ibv("selftest --json").uid(user).run().ok().says("one copy came");
        assert_eq!(with("unsupported", &ran), "qp.xrc qp.raw_packet");
    }
}

#[test]
#[ignore = "lab"]
fn a_failed_verb_fails_the_checks_that_use_it() {
    let some = "selftest --json mr.register ah.query qp.rc qp.xrc srq";
    assert_eq!(
        with(
            "fail",
            &shimmed("SHIM_FAIL", "ibv_create_ah", some)
                .run()
                .exits(1)
                .says("ibv_create_ah: Input/output error")
        ),
        "ah.query"
    );
    // The device claims shared queues, so refusing one is a failure.
    assert_eq!(with("fail", &shimmed("SHIM_REFUSE", "ibv_create_srq", some).run().exits(1)), "srq");
    assert_eq!(
        with("pass", &shimmed("SHIM_XRC", "1", "selftest --json qp.xrc").run().ok()),
        "qp.xrc"
    );
}

#[test]
#[ignore = "lab"]
fn a_crash_or_a_hang_does_not_stop_the_rest() {
    for (fault, said) in [("SHIM_CRASH", "crashed (SIGABRT)"), ("SHIM_HANG", "no answer within")] {
        let _clean = nothing_left();
        let ran = shimmed(fault, "ibv_create_ah", "selftest --json mr.register ah.query qp.rc")
            .run()
            .exits(1)
            .says(said);
        assert_eq!(with("pass", &ran), "mr.register qp.rc");
    }
}

#[test]
#[ignore = "lab"]
fn a_corrupt_payload_fails_the_data_checks() {
    let ran =
        shimmed("SHIM_CORRUPT", "1", "selftest --json mr.register qp.rc qp.uc qp.ud send.inline")
            .run()
            .exits(1);
    assert_eq!(with("fail", &ran.says("not what was sent")), "qp.rc qp.uc qp.ud send.inline");
}

#[test]
#[ignore = "lab"]
fn a_tiny_memlock_limit_or_a_down_port_is_said() {
    let ran =
        shell("ulimit -l 4; setpriv --reuid 65534 $IBV selftest --json mr.largest ah.query qp.rc")
            .run()
            .exits(1);
    assert_eq!(with("fail", &ran.says("the memlock limit is 4 KiB")), "qp.rc");
    let _down = change("ip link set lab0 down", "ip link set lab0 up");
    let ran = ibv("selftest --json -d rxe0 mr.register qp.rc cm.bind")
        .run()
        .exits(1)
        .says("port rxe0/1 is down");
    assert_eq!(with("fail", &ran), "qp.rc cm.bind");
}
