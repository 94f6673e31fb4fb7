//! Traffic between ports that are addressed by LID, through `as-infiniband`.

use std::process::Command;

use serde_json::json;

use super::pingpong::TRANSPORTS;
use super::{as_infiniband, ibv, serve};
use crate::common::{Ran, Run, assert_has, command, shell};

fn stock(transport: &str, arguments: &str) -> Command {
    command(&format!("ibv_{transport}_pingpong"), &format!("-n 20 -e -c {arguments}"))
}

fn ours(transport: &str, arguments: &str) -> Command {
    ibv(&format!("pingpong -n 20 --transport {transport} {arguments}"))
}

/// Runs a server and its client on one stand-in subnet.
fn meet(subnet: &str, server: Command, client: Command) -> (Ran, Ran) {
    let server = serve(&mut as_infiniband(subnet, &server));
    let client = as_infiniband(subnet, &client).run();
    (server.finish(), client)
}

/// Every transport from rxe1 to rxe0. One shell runs them all, as the stand-in is slow to start.
fn assert_every_transport(subnet: &str) -> Ran {
    let script = format!(
        "for transport in {}; do
            $IBV pingpong --loopback -d rxe1 --peer-device rxe0 -n 20 --transport $transport
        done",
        TRANSPORTS.join(" ")
    );
    let ran = as_infiniband(subnet, &shell(&script)).run().ok();
    assert_eq!(ran.stdout.matches("20 received, 0 lost, 0 corrupt").count(), TRANSPORTS.len());
    ran
}

#[test]
#[ignore = "lab"]
fn debians_pingpongs_in_both_roles() {
    for transport in TRANSPORTS {
        let (server, client) =
            meet("", ours(transport, "-d rxe0"), stock(transport, "-d rxe1 127.0.0.1"));
        client.ok().says("remote address: LID 0x0001").says("20 iters");
        server.ok().says("20 received");

        let (server, client) =
            meet("", stock(transport, "-d rxe0"), ours(transport, "--stock -d rxe1 127.0.0.1"));
        client.ok().says("20 received, 0 lost, 0 corrupt");
        assert!(!server.ok().says("remote address: LID 0x0002").stdout.contains("invalid data"));
    }
}

#[test]
#[ignore = "lab"]
fn limited_members_find_the_partition_that_works() {
    assert_every_transport("--limited").says("P_Key 0x8001");
    // A stock tool takes the key at index 0, which is limited here.
    let _server = serve(&mut as_infiniband("--limited", &stock("rc", "-d rxe0")));
    let client = as_infiniband("--limited", &ours("rc", "--stock -d rxe1 127.0.0.1")).run();
    client.exits(1).says("this port is a limited member");
}

#[test]
#[ignore = "lab"]
fn a_virtual_function_on_either_end_is_found_by_its_gid() {
    assert_every_transport("--vf 1");
    assert_every_transport("--vf 2");
    let (server, client) =
        meet("--vf 1", ours("rc", "-d rxe0"), ours("rc", "--json -d rxe1 127.0.0.1"));
    let json = client.ok().json();
    assert_has(&json["local"], json!({"lid": 2, "needs_grh": false}));
    assert_has(&json["peer"], json!({"lid": 1, "needs_grh": true}));
    server.ok();
}

#[test]
#[ignore = "lab"]
fn a_stock_client_and_a_virtual_function() {
    let (server, client) =
        meet("--vf 2", ours("rc", "-d rxe0"), stock("rc", "-d rxe1 -g 0 127.0.0.1"));
    client.ok().says("20 iters");
    server.ok();
    let (server, client) = meet("--vf 1", ours("rc", "-d rxe0"), stock("rc", "-d rxe1 127.0.0.1"));
    client.exits(1);
    server.exits(1).says("the peer sent no GID, and rxe0/1 needs one");
}
