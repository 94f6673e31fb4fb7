//! Pingpong on a broken link, or with a broken peer.

use std::io::Write;
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::json;

use super::*;

fn across(arguments: &str) -> Ran {
    ibv(&format!("pingpong --loopback -d rxe0 --peer-device rxe1 {arguments}")).run()
}

/// A server and a client, once their messages flow.
fn endless_run(arguments: &str) -> (Running, Running) {
    let packets = || {
        sh("cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts")
            .trim()
            .parse::<u64>()
            .unwrap()
    };
    let (before, server) = (packets(), serve(&mut ibv("pingpong -d rxe0")));
    let mut client = ibv(&format!("pingpong 127.0.0.1 -d rxe1 -n 1000000000 {arguments}")).start();
    wait_until("messages flow", || packets() > before + 100 || client.has_ended());
    assert!(!client.has_ended(), "{}", client.printed());
    (server, client)
}

#[test]
#[ignore = "lab"]
fn loss_on_ud_is_counted() {
    let _neighbours = fixed_neighbours();
    let (_clean, _loss) = (nothing_left(), lose(15, "lab0"));
    let json = across("--transport ud -n 100 --json").exits(1).json();
    let (received, lost) = (json["received"].as_u64().unwrap(), json["lost"].as_u64().unwrap());
    assert!((2..45).contains(&lost) && received + lost == 100, "{json:#}");
    assert_has(&json, json!({"ok": false, "corrupt": 0, "server_received": received}));
}

#[test]
#[ignore = "lab"]
fn loss_on_rc_is_survived_and_fails_the_run() {
    let _neighbours = fixed_neighbours();
    let _loss = (lose(5, "lab0"), lose(5, "lab1"));
    across("-n 150 -s 4k").exits(1).says("150 received, 0 lost, 0 corrupt; the path loses packets");
}

#[test]
#[ignore = "lab"]
fn a_black_hole_is_explained_with_both_ends_counters() {
    let neighbours = fixed_neighbours();
    let (_clean, _loss) = (nothing_left(), lose(100, "lab1"));
    across("")
        .exits(1)
        .says("transport retry counter exceeded (12)")
        .says("4791")
        .says("retry_exceeded_err+1")
        .says("Counters that rose at the peer:");
    across("--transport ud --timeout 2s").exits(1).says("no reply to a message");
    drop(neighbours);
    across("").exits(1).says("no neighbour reply");
}

#[test]
#[ignore = "lab"]
fn corruption_is_counted() {
    let server = serve(&mut shimmed("SHIM_CORRUPT", "10", "pingpong -d rxe0"));
    ibv("pingpong 127.0.0.1 -d rxe1 -n 50").run().exits(1).says("50 received, 0 lost, 5 corrupt");
    server.finish().exits(1);
}

#[test]
#[ignore = "lab"]
fn a_killed_peer_ends_the_run() {
    let _clean = nothing_left();
    let (server, client) = endless_run("--transport ud");
    drop(server);
    client.finish().exits(1).says("the server is gone");
    let (server, client) = endless_run("");
    drop(client);
    server.finish().exits(1);
}

#[test]
#[ignore = "lab"]
fn ctrl_c_prints_the_results_so_far() {
    let (server, client) = endless_run("");
    client.signal(Signal::INT).finish().ok().says("0 lost, 0 corrupt (interrupted)").says("P50");
    server.finish().ok();
}

#[test]
#[ignore = "lab"]
fn a_link_flap_is_named() {
    let _clean = nothing_left();
    let (server, client) = endless_run("--timeout 3s");
    let _down = change("ip link set lab1 down", "ip link set lab1 up");
    client.finish().exits(1).says("port rxe1/1 is down");
    server.finish().exits(1);
    across("").exits(2).says("port rxe0/1 is down");
}

#[test]
#[ignore = "lab"]
fn the_smaller_mtu_is_agreed() {
    let _jumbo = change("ip link set lab0 mtu 9000", "ip link set lab0 mtu 1500");
    assert_eq!(
        ibv("devinfo -d rxe0 --json").run().json()["devices"][0]["ports"][0]["active_mtu"],
        4096
    );
    assert_has(&across("-n 20 -s 9000 --json").ok().json(), json!({"mtu": 1024, "received": 20}));
    across("--transport ud -s 2k").exits(1).says("larger than the MTU, 1024");
}

#[test]
#[ignore = "lab"]
fn a_sweep_shows_where_a_hop_drops_large_packets() {
    let _small = change(
        "modprobe sch_tbf; tc qdisc add dev lab0 root tbf rate 1gbit burst 500 limit 100000",
        "tc qdisc del dev lab0 root",
    );
    across("--sweep -n 3").exits(1).says("it starts to fail at 512 B");
}

#[test]
#[ignore = "lab"]
fn ipv6_alone_is_enough() {
    // Soft-RoCE cannot route between two global addresses of one host; soft.rs has those.
    let _ipv6 = change(
        "for n in 0 1; do ip -4 addr flush lab$n; done",
        "for n in 0 1; do ip addr add 192.0.2.$((n + 1))/24 dev lab$n; done",
    );
    wait_until("the IPv4 GIDs have gone", || !ibv("gid").run().stdout.contains("192"));
    let server = serve(&mut ibv("pingpong -d rxe0"));
    ibv("pingpong fe80::ff:fe00:1%lab1 -d rxe1 -n 20").run().ok().says("(fe80::ff:fe00:2)");
    server.finish().ok();
}

#[test]
#[ignore = "lab"]
fn a_gid_family_mismatch_is_named_on_both_ends() {
    let server = serve(&mut ibv("pingpong -d rxe0 -g 0"));
    ibv("pingpong 127.0.0.1 -d rxe1 -g 1").run().exits(1).says("the GID families differ");
    server.finish().exits(1).says("has IPv4 192.0.2.2, the server's rxe0/1 has IPv6");
    let server = serve(&mut ibv("pingpong -d rxe0 -g 0"));
    command("ibv_rc_pingpong", "-d rxe1 -g 1 127.0.0.1").run().exits(1);
    server.finish().exits(1).says("the GID families differ");
}

#[test]
#[ignore = "lab"]
fn a_tiny_memlock_limit_is_named() {
    let _clean = nothing_left();
    let script = "ulimit -l 4; setpriv --reuid 65534 $IBV pingpong --loopback";
    shell(script)
        .run()
        .exits(1)
        .says("ibv_reg_mr: Cannot allocate memory")
        .says("the memlock limit is 4 KiB");
}

#[test]
#[ignore = "lab"]
fn strays_are_dropped_and_the_server_goes_on() {
    let server = serve(&mut ibv("pingpong -d rxe0"));
    let greedy =
        r#"{"hello":{"version":2,"test":"pingpong","ends":[],"plan":{"size":4000000000,"sweep":false,
        "connection":{"cm":false,"events":false,"sl":0,"traffic_class":0,"on_demand":false}}}}"#
            .replace('\n', "")
            + "\n";
    let strays =
        ["", "00", "GET / HTTP/1.0\r\n\r\n", "{\"hello\":", "{}\n", &greedy].map(|words| {
            let mut stream = TcpStream::connect("127.0.0.1:18515").unwrap();
            stream.write_all(words.as_bytes()).unwrap();
            stream
        });
    ibv("pingpong 127.0.0.1 -d rxe1 -n 5").run().ok();
    server.finish().ok().says("it is not a pingpong client").says("--size is at most 64 MiB");
    drop(strays);
}

#[test]
#[ignore = "lab"]
fn a_removed_device_is_let_go_and_named_on_both_ends() {
    renew_devices();
    for test in ["--json", "--json --cm --transport ud"] {
        let (server, client) = endless_run(test);
        let _removed = remove_in_time("rxe0", "lab0");
        server.finish().exits(1).says("the device rxe0 was removed");
        let json = client.finish().exits(1).says("on the server: the device rxe0").json();
        assert_has(&json, json!({"ok": false, "interrupted": false}));
        assert_has(&json["error"], json!({"cause": "device_removed", "subject": "rxe0"}));
    }
    let waiting = serve(&mut ibv("pingpong -d rxe0"));
    let stock = linked("ibv_rc_pingpong", "-d rxe0 -g 1 -p 18516").start().awaiting("local");
    let _removed = remove_in_time("rxe0", "lab0");
    waiting.finish().exits(2).says("the device rxe0 was removed");
    stock.finish().exits(1).says("the device rxe0 was removed");
}

#[test]
#[ignore = "lab"]
fn a_stopped_server_makes_replies_late_and_not_corrupt() {
    for transport in ["ud", "uc"] {
        let (server, client) = endless_run(&format!("--transport {transport} -e -s 1k --json"));
        let server = server.signal(Signal::STOP);
        let client = client.after_wakeups(20);
        let server = server.signal(Signal::CONT).after_wakeups(300);
        let json = client.signal(Signal::INT).finish().ok().json();
        assert_has(&json, json!({"lost": 0, "corrupt": 0}));
        assert!(json["sizes"][0]["late"].as_u64() > Some(0), "{json:#}");
        server.finish().ok();
    }
}
