//! Hosts that each have a name and one device, joined by switches.

use serde_json::json;

use super::*;

#[test]
#[ignore = "lab"]
fn two_hosts_meet_across_the_spine() {
    let script = format!("{ROOT}/tests/lab/many-hosts");
    let _cluster = change(&format!("{script} up 2 2"), &format!("{script} down"));
    let on = |host, arguments| wrapped("many-hosts", &format!("on {host}"), &ibv(arguments));
    let server = serve(&mut on("host1", "pingpong"));
    let json = on("host2", "pingpong host1 -n 20 --json").run().ok().json();
    assert_has(&json, json!({"ok": true, "received": 20, "hostname": "host2"}));
    assert_has(&json["local"], json!({"device": "hca2", "ip": "198.51.100.2"}));
    assert_has(&json["peer"], json!({"device": "hca1", "ip": "198.51.100.1"}));
    server.finish().ok();
}
