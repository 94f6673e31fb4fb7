//! The counters that are not in a port's own folders.

use serde_json::Value;

use super::*;

fn value(report: &Value, name: &str) -> Value {
    let counters = report["counters"].as_array().unwrap();
    counters.iter().find(|it| it["name"] == name).map_or(Value::Null, |it| it["value"].clone())
}

#[test]
#[ignore = "lab"]
fn a_namespace_that_shares_a_device_gets_its_counters_as_rdma_statistic_does() {
    ibv("pingpong --loopback -d rxe0 --peer-device rxe1 -n 5").run().ok();
    let _namespace = change("ip netns add guest", "ip netns del guest");
    let inside = |script: &str| sh(&format!("ip netns exec guest setpriv --reuid 65534 {script}"));
    assert!(!inside("ls /sys/class/infiniband/rxe0/ports/1").contains("counters"));
    let json = |script| serde_json::from_str::<Value>(&inside(script)).unwrap();
    let theirs = json("rdma -j statistic show link rxe0/1")[0]["rcvd_pkts"].take();
    assert!(theirs.as_u64() >= Some(5), "{theirs}");
    assert_eq!(value(&json("$IBV counters -d rxe0 --json"), "rcvd_pkts"), theirs);
}

#[test]
#[ignore = "lab"]
fn a_bonds_pauses_are_those_of_its_members() {
    let module = built("dcb.ko");
    let _bond = change(
        &format!(
            "insmod {module:?} rx_pause_ctrl_phy=40; modprobe bonding max_bonds=0
             ip link add bond0 up type bond; ip link set dcb0 master bond0
             ip address add 203.0.113.1/24 dev bond0; rdma link add bonded type rxe netdev bond0"
        ),
        "rdma link del bonded; ip link del bond0; rmmod dcb",
    );
    assert_eq!(value(&ibv("counters -d bonded --json").run().ok().json(), "rx_pause_ctrl_phy"), 40);
    let top = ibv("top -d bonded --json --interval 10ms -n 1").run().ok().json();
    assert_eq!(top["ports"][0]["pauses_per_s"], 0.0);
}
