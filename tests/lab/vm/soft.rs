//! The built-in endpoint against Soft-RoCE, from a namespace with no RDMA device and no privilege.

use serde_json::json;

use super::*;

/// rxe2 is on near0; far0 is in the namespace.
pub fn far_host() -> Change {
    let host = change(
        "ip netns add far
        ip netns exec far sysctl -qw net.ipv6.conf.default.accept_dad=0
        ip link add near0 type veth peer name far0 netns far
        ip addr add 198.51.100.1/24 dev near0; ip addr add 2001:db8:5::1/64 dev near0; ip link set near0 up
        ip -n far -batch - <<< 'addr add 198.51.100.2/24 dev far0
            addr add 2001:db8:5::2/64 dev far0
            link set far0 up
            link set lo up'
        rdma link add rxe2 type rxe netdev near0",
        "rdma link del rxe2; ip link del near0; ip netns del far",
    );
    wait_until("rxe2 is ready", || ibv("devices -d rxe2").run().stdout.contains("active"));
    host
}

pub fn far(arguments: &str) -> Command {
    command("nsenter", &format!("--net=/run/netns/far -S 65534 -G 65534 {IBV} {arguments} -d soft"))
}

/// Runs ours as Debian's client and then as its server.
fn both_roles(transport: &str, count: u32, size: u32, near: &str, far_address: &str) {
    let gids = ibv("gid -d rxe2 --json").run().json()["gids"].take();
    let entry = gids
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["gid"].as_str().unwrap().ends_with(near));
    let settings = format!("-n {count} -s {size}");
    let stock = |host| {
        let index = &entry.unwrap()["index"];
        command(
            &format!("ibv_{transport}_pingpong"),
            &format!("-d rxe2 -e -g {index} {settings} {host}"),
        )
    };
    let ours = |rest| far(&format!("pingpong --transport {transport} {settings} {rest}"));

    let server = serve(&mut stock(""));
    // Debian's servers listen on IPv4 alone, so the rendezvous stays there whatever the traffic.
    delivered(ours(format!("198.51.100.1 --stock --bind {far_address}")).run())
        .says(&format!("{count} received, 0 lost, 0 corrupt"));
    server.finish().ok();
    let server = ours(String::new()).start().awaiting("Listening");
    stock(far_address).run().ok().says(&format!("{count} iters"));
    delivered(server.finish());
}

/// On a lossy path every message arrives, and the run may fail for that loss alone.
fn delivered(ran: Ran) -> Ran {
    let is_lossy = squeezed(&ran.stdout).contains("0 lost, 0 corrupt; the path loses packets");
    ran.exits(is_lossy.into())
}

#[test]
#[ignore = "lab"]
fn debians_pingpongs_in_both_roles_over_both_families() {
    let _host = far_host();
    for (transport, size) in [("ud", 1021), ("uc", 3001), ("rc", 20002)] {
        both_roles(transport, 30, size, "198.51.100.1", "198.51.100.2");
        both_roles(transport, 30, size, "2001:db8:5::1", "2001:db8:5::2");
    }
}

/// Loses the UDP packets that `also` matches, each way: a lost ARP reply or SYN would test other things.
fn lose_udp(percent: u32, also: &str) {
    sh(&format!(
        "modprobe -a sch_prio cls_u32
        for side in '' '-n far'; do
            dev=$([[ $side ]] && echo far0 || echo near0)
            tc $side qdisc add dev $dev root handle 1: prio bands 4
            tc $side qdisc add dev $dev parent 1:4 netem loss {percent}%
            tc $side filter add dev $dev parent 1: protocol ip u32 match ip protocol 17 0xff {also} flowid 1:4
        done"
    ));
}

#[test]
#[ignore = "lab"]
fn a_stock_peer_that_leaves_with_its_last_ack_lost_is_no_failure() {
    let _host = far_host();
    lose_udp(100, "match ip src 198.51.100.1 match u8 0x11 0xff at 28");
    both_roles("rc", 1, 64, "198.51.100.1", "198.51.100.2");
    let uncounted = far("pingpong").start().awaiting("Listening");
    command("ibv_rc_pingpong", "-d rxe2 -e -g 1 -n 1 198.51.100.2").run().ok();
    uncounted.finish().ok().says("1 received");
}

#[test]
#[ignore = "lab"]
fn rc_survives_loss_each_way() {
    let _host = far_host();
    lose_udp(5, "");
    both_roles("rc", 30, 4097, "198.51.100.1", "198.51.100.2");
    assert!(
        !sh("tc -s qdisc show dev near0; tc -n far -s qdisc show dev far0")
            .lines()
            .all(|line| !line.contains("dropped") || line.contains("dropped 0"))
    );
}

#[test]
#[ignore = "lab"]
fn two_ibvs_choose_for_themselves() {
    let _host = far_host();
    let server = serve(&mut ibv("pingpong"));
    far("pingpong 198.51.100.1 -n 20").run().ok().says("peer rxe2/1");
    server.finish().ok();
}

#[test]
#[ignore = "lab"]
fn multicast_crosses_in_both_directions() {
    let _host = far_host();
    let receiver = ibv("mcast recv 239.1.1.1 -d rxe2 -n 30 --json").start().awaiting("Joined");
    far("mcast send 239.1.1.1 -n 30").run().ok();
    assert_has(&receiver.finish().ok().json(), json!({"received": 30, "lost": 0, "corrupt": 0}));
    let receiver = far("mcast recv 239.1.1.1 -n 30").start().awaiting("Joined");
    ibv("mcast send 239.1.1.1 -d rxe2 -n 30").run().ok();
    receiver.finish().ok().says("30 received");
}

#[test]
#[ignore = "lab"]
fn loopback_runs_beside_a_device_that_holds_the_port() {
    ibv("--demo pingpong -n 10").run().ok();
    let json = ibv("--demo mcast loopback -n 20 --json").run().ok().json();
    assert_has(&json, json!({"source": "demo", "received": 20}));
    assert_eq!([&json["sending_end"]["netdev"], &json["receiving_end"]["netdev"]], ["lo"; 2]);
    ibv("pingpong 192.0.2.1 -d soft --stock")
        .run()
        .exits(2)
        .says("UDP port 4791")
        .says("likely holder is the kernel's Soft-RoCE");
}
