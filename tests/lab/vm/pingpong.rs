//! Pingpong on a healthy link.

use serde_json::json;

use super::*;
use crate::assert_same_as_stock;

pub const TRANSPORTS: [&str; 4] = ["rc", "uc", "ud", "srq"];

fn stock(transport: &str, arguments: &str) -> Command {
    command(&format!("ibv_{transport}_pingpong"), &format!("-g 1 -n 40 -e -c {arguments}"))
}

#[test]
#[ignore = "lab"]
fn two_ends_need_no_flags() {
    let _clean = nothing_left();
    let server = serve(&mut ibv("pingpong --json"));
    let json = ibv("pingpong ::1 -n 100 --json").run().ok().json();
    assert_has(
        &json,
        json!({"ok": true, "transport": "rc", "size": 4096, "mtu": 1024, "sent": 100, "lost": 0}),
    );
    assert_has(&json["local"], json!({"gid_index": 1, "gid_type": "roce_v2"}));
    assert!(json["retransmissions"].is_u64() && json["peer_retransmissions"].is_u64(), "{json:#}");
    let times =
        ["min", "p50", "p99", "p999", "max"].map(|key| json["rtt_us"][key].as_f64().unwrap());
    assert!(times[0] > 0.0 && times.is_sorted());
    assert_has(
        &server.finish().ok().json(),
        json!({"ok": true, "received": 100, "server_received": 100}),
    );
}

#[test]
#[ignore = "lab"]
fn every_transport_operation_and_flag() {
    renew_devices();
    let _clean = nothing_left();
    for test in [
        "--op write",
        "--op read -s 5000",
        "-s 0",
        "-s 200 --send-flags inline,solicited,fence -e",
        "--send-flags selective",
        "--transport uc -s 3001",
        "--transport uc --op write",
        "--transport ud",
        "--transport srq -q 5",
        "--transport srq --op read",
        "--flows 3 -r 2",
        "--flows 3 --op write",
        "--flows 3 --op read",
        "--flows 3 --cm -r 2",
        "--cm",
        "--cm --op write",
        "--cm --op read",
        "--cm --transport ud",
        "-g 0 -m 256",
    ] {
        let json =
            ibv(&format!("pingpong --loopback -d rxe0 --peer-device rxe1 -n 70 --json {test}"))
                .run()
                .ok()
                .json();
        assert_has(&json, json!({"received": 70, "corrupt": 0}));
    }
    let swept =
        ibv("pingpong --loopback --sweep -s 16k -n 5").run().ok().says("75 sent, 75 received");
    assert!(swept.stdout.lines().all(|line| line.len() <= 80));
}

#[test]
#[ignore = "lab"]
fn ours_serves_debians_clients() {
    for transport in TRANSPORTS {
        let server = serve(&mut ibv(&format!("pingpong -d rxe0 -n 40 --transport {transport}")));
        stock(transport, "-d rxe1 127.0.0.1").run().ok().says("40 iters");
        server.finish().ok().says("40 received");
    }
    let server = serve(&mut ibv("pingpong -d rxe0"));
    stock("srq", "-d rxe1 -q 3 127.0.0.1").run().ok();
    server.finish().ok().says("SRQ send").says("does not say how many");
}

#[test]
#[ignore = "lab"]
fn debians_servers_serve_ours() {
    for transport in TRANSPORTS {
        let server = serve(&mut stock(transport, "-d rxe0"));
        let client = format!("pingpong 127.0.0.1 --stock -d rxe1 -n 40 --transport {transport}");
        ibv(&client).run().ok().says("40 received, 0 lost, 0 corrupt");
        assert!(!server.finish().ok().stdout.contains("invalid data"));
    }
}

#[test]
#[ignore = "lab"]
fn the_links_print_the_stock_lines() {
    // What must differ between two runs: addresses and times.
    let form = |ran: Ran| {
        let digit =
            |c: char| if c.is_ascii_hexdigit() && !c.is_ascii_uppercase() { '0' } else { c };
        let mut form: Vec<_> = ran.ok().stdout.chars().map(digit).collect();
        let timing = form.iter().rposition(|&c| c == 'G').unwrap();
        let mut tail = form.split_off(timing);
        tail.dedup();
        form.into_iter().chain(tail).collect::<String>()
    };
    for transport in TRANSPORTS {
        let ours = |arguments| {
            linked(&format!("ibv_{transport}_pingpong"), &format!("-n 40 -c {arguments}"))
        };
        let server = serve(&mut ours("-d rxe0"));
        let theirs = form(stock(transport, "-d rxe1 127.0.0.1").run());
        assert_eq!(form(server.finish()), theirs);
        let server = serve(&mut stock(transport, "-d rxe0"));
        assert_eq!(form(ours("-d rxe1 127.0.0.1").run()), form(server.finish()));
        for arguments in ["-h", "a b", "-d none"] {
            assert_same_as_stock(&format!("ibv_{transport}_pingpong"), arguments, |_| ());
        }
    }
    for arguments in ["-m 1000", "-p 70000", "-o", "-P", "-t", "-j"] {
        assert_same_as_stock("ibv_rc_pingpong", arguments, |_| ());
    }
    linked("ibv_rc_pingpong", "-N 127.0.0.1")
        .run()
        .exits(1)
        .says("Couldn't connect to 127.0.0.1:18515");
    linked("ibv_ud_pingpong", "-s 2000 -g 1")
        .run()
        .exits(1)
        .says("Requested size larger than port MTU (1024)");
}

#[test]
#[ignore = "lab"]
fn xrc_is_refused_by_name_and_works_through_a_shim() {
    let test = "pingpong --loopback --transport xrc -n 70";
    ibv(test).run().exits(2).says("rxe0 does not support XRC");
    let server = serve(&mut shimmed("SHIM_XRC", "1", "pingpong -d rxe0"));
    shimmed("SHIM_XRC", "1", "pingpong 127.0.0.1 -d rxe1 --transport xrc -n 70").run().ok().says(
        "open_xrcd mask=3 fd=-1 create_srq_ex type=1 mask=15 xrcd=1 \
         create_qp_ex type=9 mask=1 create_qp_ex type=10 mask=2 \
         modify sender state=1 mask=0x39 modify receiver state=1 mask=0x39 \
         modify sender state=2 mask=0x101181 modify sender state=3 mask=0x12e01 \
         modify receiver state=2 mask=0x129181 modify receiver state=3 mask=0x10201 close_xrcd",
    );
    server.finish().ok();
}

#[test]
#[ignore = "lab"]
fn the_loop_allocates_nothing() {
    let [few, many] = [100, 2100].map(|count| {
        // The rows of the text's histogram, and so its allocations, vary from run to run.
        let test = format!("pingpong --loopback --json -s 64 -n {count}");
        let ran = shimmed("SHIM_MALLOCS", "1", &test).run().ok();
        ran.stderr.split_whitespace().last().unwrap().parse::<i64>().unwrap()
    });
    assert!((many - few).abs() < 40, "{few} allocations for 100 round trips, {many} for 2100");
}

/// One of librdmacm's programs: its two command lines, and what its client says of a good run.
pub struct CmProgram {
    server: &'static str,
    client: &'static str,
    success: &'static str,
}

pub const RPING: CmProgram = CmProgram {
    server: "rping -s -a 192.0.2.1",
    client: "rping -c -I 192.0.2.2 -a 192.0.2.1 -C 10 -V -v",
    success: "rdma-ping-9",
};

const UDADDY: CmProgram = CmProgram {
    server: "udaddy -b 192.0.2.1",
    client: "udaddy -b 192.0.2.2 -s 192.0.2.1",
    success: "return status 0",
};

pub fn assert_stock_cm_in_both_roles(options: &str, client_device: &str, program: CmProgram) {
    let ours = |rest: &str| ibv(&format!("pingpong -n 10 {options} {rest}"));
    let theirs = command("env", program.server).start();
    wait_until("it listens", || sh("rdma resource show cm_id").contains("LISTEN"));
    let client = ours(&format!("192.0.2.1 -d {client_device}")).run();
    client.ok().says("10 sent, 10 received, 0 lost, 0 corrupt");
    theirs.finish().ok();

    let server = ours("").start().awaiting("Listening");
    let client = command("env", program.client).run().ok().says(program.success);
    assert!(!client.stderr.contains("mismatch"));
    server.finish().ok().says("10 received");
}

#[test]
#[ignore = "lab"]
fn rping_and_udaddy_in_both_roles() {
    renew_devices();
    let _clean = nothing_left();
    assert_stock_cm_in_both_roles("--cm --stock", "rxe1", RPING);
    assert_stock_cm_in_both_roles("--cm --stock --transport ud", "rxe1", UDADDY);
}
