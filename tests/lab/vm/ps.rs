//! `ps` beside `rdma resource`.

use serde_json::{Value, json};

use super::*;

fn row_of(report: &Value, pid: u32) -> &Value {
    report["processes"].as_array().unwrap().iter().find(|row| row["pid"] == pid).unwrap()
}

#[test]
#[ignore = "lab"]
fn a_perftest_run_is_as_rdma_resource_has_it() {
    let tool = "-oL ib_send_bw -x 1 -F -e -s 4096 -q 3 -n 100000000";
    let server = serve(&mut command("stdbuf", &format!("{tool} -d rxe0")));
    let client = command("stdbuf", &format!("{tool} -d rxe1 127.0.0.1")).start().awaiting("#bytes");
    let report = ibv("ps --json").run().ok().json();
    let [qps, mrs] = ["qp", "mr"].map(|table| {
        serde_json::from_str::<Vec<Value>>(&sh(&format!("rdma -j resource show {table}"))).unwrap()
    });
    for (pid, device) in [(server.pid(), "rxe0"), (client.pid(), "rxe1")] {
        let own =
            |table: &[Value]| json!(table.iter().filter(|it| it["pid"] == pid).collect::<Vec<_>>());
        let (row, qps, mrs) = (row_of(&report, pid), own(&qps), own(&mrs));
        let lengths: Vec<_> =
            mrs.as_array().unwrap().iter().map(|mr| mr["mrlen"].as_u64().unwrap()).collect();
        assert_has(row, json!({"device": device, "command": "ib_send_bw", "qps": 3}));
        assert_has(
            row,
            json!({"mrs": lengths.len(), "registered_bytes": lengths.iter().sum::<u64>()}),
        );
        for (ours, theirs) in
            [("qpn", "lqpn"), ("peer_qpn", "rqpn"), ("state", "state"), ("type", "type")]
        {
            let theirs = column(&qps, theirs).to_string().to_lowercase();
            assert_eq!(column(&row["queue_pairs"], ours).to_string(), theirs);
        }
    }
    let listed: u64 =
        report["processes"].as_array().unwrap().iter().flat_map(|row| row["qps"].as_u64()).sum();
    assert_eq!((listed, &report["hidden"]), (qps.len() as u64, &json!(false)));

    shell("setpriv --reuid 65534 $IBV ps").run().ok().says("ib_send_bw").says("[ib_core]");
    let contained = shell("unshare --pid --fork --mount-proc $IBV ps").run().ok();
    assert!(!contained.says("This container hides").stdout.contains("ib_send_bw"));
}

#[test]
#[ignore = "lab"]
fn a_connection_of_the_connection_manager_has_its_peer() {
    renew_devices();
    let _server = command("rping", "-s -a 192.0.2.1").start();
    wait_until("rping listens", || sh("rdma resource show cm_id").contains("LISTEN"));
    let client = command("stdbuf", "-oL rping -c -v -I 192.0.2.2 -a 192.0.2.1")
        .start()
        .awaiting("ping data");
    let report = ibv("ps --json").run().ok().json();
    assert_eq!(row_of(&report, client.pid())["peers"], json!(["192.0.2.1"]));
}

#[test]
#[ignore = "lab"]
fn a_process_is_one_row_whichever_of_its_threads_made_the_queues() {
    let both_ends = ibv("pingpong -d rxe0 --loopback -n 1000000000").start();
    wait_until("both are connected", || {
        sh("rdma resource show qp").matches("type RC state RTS").count() >= 2
    });
    let report = ibv("ps --json").run().ok().json();
    assert_has(row_of(&report, both_ends.pid()), json!({"command": "ibv", "qps": 2}));
}
