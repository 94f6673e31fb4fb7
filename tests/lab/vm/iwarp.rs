//! Traffic on Soft-iWARP, a second real provider.

use serde_json::json;

use super::pingpong::{RPING, assert_stock_cm_in_both_roles};
use super::{ibv, nothing_left, serve, shimmed, soft_iwarp};
use crate::common::{Ran, Run, assert_has};

fn across(arguments: &str) -> Ran {
    ibv(&format!("pingpong --loopback -d siw0 --peer-device siw1 {arguments}")).run()
}

#[test]
#[ignore = "lab"]
fn the_listings_and_doctor_say_nothing_untrue() {
    let _iwarp = soft_iwarp();
    let device = &ibv("devices --json").run().ok().json()["devices"][0];
    assert_has(device, json!({"name": "siw0", "driver": "siw"}));
    assert_has(
        &device["ports"][0],
        json!({"protocol": "iwarp", "role": "rail", "netdev": "lab0", "address": "192.0.2.1"}),
    );
    let gid = &ibv("gid --json").run().ok().json()["gids"][0];
    assert_has(gid, json!({"type": null, "scope": null, "picked_by": []}));
    ibv("pkey").run().ok().says("siw0/1: iWARP has no partitions");
    ibv("doctor -v --interval 10ms").run().ok().says("NCCL does not connect over iWARP");
    let settings = ibv("doctor --env").run().exits(2).says("neither NCCL nor UCX connects");
    assert_eq!(settings.stdout, "");
}

#[test]
#[ignore = "lab"]
fn two_ends_need_no_flags() {
    let _iwarp = soft_iwarp();
    let server = serve(&mut ibv("pingpong -d siw0"));
    let client = ibv("pingpong 127.0.0.1 -d siw1 -n 20").run().ok();
    let client = client.says("20 received, 0 lost, 0 corrupt").says("siw1/1, iWARP, 192.0.2.2");
    assert!(!client.stdout.contains("GID") && !client.stdout.contains("MTU"), "{}", client.stdout);
    server.finish().ok();
}

#[test]
#[ignore = "lab"]
fn every_operation_works_and_is_checked() {
    let _iwarp = soft_iwarp();
    let _clean = nothing_left();
    for test in [
        "--op send -s 0",
        "--op write",
        "--op write -s 0 -e",
        "--op write -s 3 --send-flags inline,solicited",
        "--op read -s 5000",
    ] {
        let json = across(&format!("-n 70 --json {test}")).ok().json();
        assert_has(
            &json,
            json!({"received": 70, "corrupt": 0, "cm": true, "retransmissions": null}),
        );
    }
    across("--op write --sweep -s 128k -n 2").ok().says("36 received, 0 lost, 0 corrupt");

    // Writes and their notices alternate, so the ninth request is the fifth write.
    let server = serve(&mut shimmed("SHIM_CORRUPT", "9", "pingpong -d siw0"));
    ibv("pingpong 127.0.0.1 -d siw1 --op write -n 8").run().exits(1).says("1 corrupt");
    server.finish().exits(1);
}

#[test]
#[ignore = "lab"]
fn rping_in_both_roles() {
    let _iwarp = soft_iwarp();
    assert_stock_cm_in_both_roles("--stock", "siw1", RPING);
    ibv("pingpong --stock 192.0.2.1 -d siw1").run().exits(1).says("see that the server listens");
}

#[test]
#[ignore = "lab"]
fn what_iwarp_lacks_could_not_run() {
    let _iwarp = soft_iwarp();
    for (arguments, refusal) in [
        ("pingpong --loopback --transport ud", "siw0 does not support UD"),
        ("pingpong --loopback --transport srq", "the SRQ test cannot run on siw0"),
        ("pingpong --transport uc", "siw0 does not support UC"),
        ("mcast loopback", "siw0 does not support multicast"),
        ("mcast send 239.1.1.1 --send-only", "siw0 does not support multicast"),
    ] {
        let error =
            &ibv(&format!("{arguments} --json")).run().exits(2).says(refusal).json()["error"];
        assert_eq!(error["stage"], "unsupported");
        let hint = error["hint"].as_str().unwrap();
        assert!(hint.contains("iWARP") && !hint.contains("--"), "{hint}");
    }
}
