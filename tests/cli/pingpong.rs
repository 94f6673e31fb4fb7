use serde_json::json;

use crate::common::*;

#[test]
fn what_does_not_apply_is_refused_by_name() {
    for (arguments, refusal) in [
        ("--transport ud --op write", "UD has no RDMA write"),
        ("--transport uc --op read", "UC has no RDMA read"),
        ("--transport uc --send-flags fence", "the send flag fence applies to RC, not to UC"),
        ("--op read --send-flags inline", "the send flag inline applies to send and write"),
        ("--op read --send-flags solicited", "the send flag solicited applies to send and write"),
        ("--cm --transport srq", "--cm connects RC and UD, not SRQ"),
        ("-q 4", "--num-qp applies to SRQ"),
        ("-n 0", "--iters is at least 1"),
        ("-s 65MiB", "--size is at most 64 MiB"),
        ("-m 1000", "an MTU is 256"),
        ("--stock --sweep", "cannot take part in --sweep"),
    ] {
        let json = ibv(&format!("pingpong 127.0.0.1 --json {arguments}"))
            .run()
            .exits(2)
            .says(refusal)
            .json();
        assert_eq!(json["error"]["stage"], "arguments");
    }
}

/// A soft server on a free port of the loopback interface, and the start of its client's command.
fn soft_server() -> (Running, String) {
    let server =
        ibv("pingpong -d soft --bind 127.0.0.1 -p 0 --json").start().awaiting("for a client");
    let port = server
        .printed()
        .split_whitespace()
        .find(|word| word.parse::<u16>().is_ok())
        .unwrap()
        .to_owned();
    (server, format!("pingpong 127.0.0.1 -d soft --json -p {port}"))
}

#[test]
fn the_loop_runs_end_to_end_through_the_soft_endpoint() {
    for (test, size) in [
        ("", 4096),
        ("-s 100001", 100_001),
        ("-s 0", 0),
        ("--transport uc -s 9001", 9001),
        ("--transport ud", 4096),
    ] {
        let json =
            ibv(&format!("pingpong -d soft --loopback -n 50 --json {test}")).run().ok().json();
        assert_has(
            &json,
            json!({"ok": true, "size": size, "sent": 50, "received": 50, "corrupt": 0, "software": true}),
        );
        assert_eq!([&json["local"]["ip"], &json["peer"]["ip"]], ["127.0.0.1"; 2]);
    }
    ibv("--demo pingpong --sweep -s 64k -n 3")
        .run()
        .ok()
        .says("of a software endpoint")
        .says("51 received");
}

#[test]
fn the_server_takes_its_settings_from_the_client() {
    let (server, client) = soft_server();
    ibv(&format!("{client} --transport uc -n 7 -s 300 -m 256")).run().ok();
    assert_has(
        &server.finish().ok().json(),
        json!({"transport": "uc", "size": 300, "mtu": 256, "received": 7}),
    );
}

#[test]
fn stray_datagrams_are_counted_and_dropped() {
    let (server, client) = soft_server();
    let client = ibv(&format!("{client} -n 1000000000 -s 64")).start();
    let mut port = None;
    wait_until("the server has its UDP socket", || {
        let open = std::fs::read_dir(format!("/proc/{}/fd", server.pid())).unwrap();
        let open: Vec<_> = open.flatten().filter_map(|fd| fd.path().read_link().ok()).collect();
        let table = std::fs::read_to_string("/proc/net/udp").unwrap();
        let mut sockets = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let own = sockets.find(|fields| open.contains(&format!("socket:[{}]", fields[9]).into()));
        port = own.map(|fields| u16::from_str_radix(&fields[1][9..], 16).unwrap());
        port.is_some()
    });
    let stray = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    for datagram in [&[][..], &[0xff; 40], &[0; 16]] {
        stray.send_to(datagram, ("127.0.0.1", port.unwrap())).unwrap();
    }
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_has(
        &client.signal(rustix::process::Signal::INT).finish().ok().json(),
        json!({"interrupted": true, "lost": 0}),
    );
    let counters = server.finish().ok().json()["soft_counters"].take();
    assert_eq!(counters[0], json!({"name": "dropped_malformed", "change": 2}));
    assert_eq!(counters[1], json!({"name": "dropped_foreign", "change": 1}));
}

#[test]
fn the_soft_endpoint_names_what_it_lacks() {
    for (test, what) in
        [("--op read", "RDMA read"), ("--cm", "the connection manager"), ("--transport xrc", "XRC")]
    {
        ibv(&format!("--demo pingpong {test}"))
            .run()
            .exits(2)
            .says(&format!("does not support {what}"));
    }
}
