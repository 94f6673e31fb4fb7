//! Flow labels, against the UDP source ports that the kernel's Soft-RoCE really sends from.

use std::collections::BTreeSet;

use serde_json::Value;

use super::*;

fn watch_source_ports() -> Change {
    change(
        "modprobe -a nfnetlink nf_tables; nft -f - <<< 'table inet flows {
             set ports { type inet_service; flags dynamic; }
             chain out { type filter hook output priority 0; udp dport 4791 add @ports { udp sport }; }
         }'",
        "nft delete table inet flows",
    )
}

fn seen_ports() -> BTreeSet<u64> {
    let listing: Value = serde_json::from_str(&sh("nft -j list set inet flows ports")).unwrap();
    let ports = listing["nftables"][1]["set"]["elem"].as_array().unwrap();
    ports.iter().map(|port| port.as_u64().unwrap()).collect()
}

#[test]
#[ignore = "lab"]
fn each_flow_leaves_from_the_port_of_its_label() {
    for (test, pointer) in [("bw", "/paths/0/flows"), ("pingpong", "/flows")] {
        let _watch = watch_source_ports();
        let flags = "--loopback -d rxe0 --peer-device rxe1 --flows 5 -n 10 -s 1k --json";
        let json = ibv(&format!("{test} {flags}")).run().ok().json();
        let flows = json.pointer(pointer).unwrap().as_array().unwrap();
        let ports = |key| flows.iter().map(move |flow| 0xc000 + flow[key].as_u64().unwrap());
        assert_eq!(ports("flow_label").collect::<BTreeSet<_>>().len(), 5);
        assert_eq!(seen_ports(), ports("flow_label").chain(ports("peer_flow_label")).collect());
    }
}

#[test]
#[ignore = "lab"]
fn the_soft_endpoint_has_several_flows_with_an_adapter() {
    let _host = soft::far_host();
    for test in ["bw --op send", "pingpong"] {
        let server = serve(&mut ibv(&format!("{test} -d rxe2")));
        soft::far(&format!("{test} 198.51.100.1 --flows 3 -n 9 -s 3k")).run().ok().says("flow 3");
        server.finish().ok();
        let server = soft::far(test).start().awaiting("Listening");
        ibv(&format!("{test} 198.51.100.2 -d rxe2 --flows 3 -n 9 -s 3k")).run().ok().says("flow 3");
        server.finish().ok();
    }
}
