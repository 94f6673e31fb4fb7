//! `qos` beside iproute2's `dcb`, on the interface of `shim/dcb.c`.

use serde_json::{Value, json};

use super::*;

#[test]
#[ignore = "lab"]
fn the_settings_are_those_that_dcb_shows_and_doctor_judges_them() {
    let module = built("dcb.ko");
    let _device = change(
        &format!(
            "insmod {module:?}; ip address add 203.0.113.1/24 dev dcb0; ip link set dcb0 up
             rdma link add lossless type rxe netdev dcb0"
        ),
        "rdma link del lossless; rmmod dcb",
    );
    let ours = || ibv("qos --json -d lossless").run().ok().json()["ports"][0].take();
    let pause = json!({"rx": true, "tx": false, "autoneg": false});
    assert_has(&ours(), json!({"pfc_priorities": [], "trust": "pcp", "pause": pause}));
    ibv("doctor -d lossless").run().ok();

    sh("dcb pfc set dev dcb0 prio-pfc 3:on 5:on; dcb app add dev dcb0 dscp-prio 26:3 48:6 63:7");
    let theirs = |what: &str| {
        serde_json::from_str::<Value>(&sh(&format!("dcb -j -N {what} show dev dcb0"))).unwrap()
    };
    let is_on = theirs("pfc")["prio_pfc"].take();
    let lossless: Vec<_> = (0..8).filter(|&priority| is_on[priority] == true).collect();
    let entries = theirs("app")["dscp_prio"].take();
    let entry = |pair: &Value| (pair[0].to_string(), pair[1].clone());
    let map: serde_json::Map<_, _> = entries.as_array().unwrap().iter().map(entry).collect();
    assert_eq!((lossless.len(), map.len()), (2, 3));
    assert_has(&ours(), json!({"pfc_priorities": lossless, "trust": "dscp", "dscp_map": map}));

    let doctor = || shell("setpriv --reuid 65534 $IBV doctor -d lossless --ignore-rule stack");
    doctor().run().exits(1).says("export NCCL_IB_TC=106");
    doctor().env("NCCL_IB_TC", "106").run().ok();
    ibv("qos -d rxe0").run().ok().says("rxe0/1: DCB: not supported");
}
