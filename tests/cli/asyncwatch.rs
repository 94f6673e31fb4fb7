use serde_json::json;

use crate::common::*;

#[test]
fn a_version_1_log_replays_whole() {
    let sample = format!("{ROOT}/tests/samples/events-v1.jsonl");
    let replayed = ibv("asyncwatch --json --from").arg(&sample).run().ok().json_lines();
    let saved = std::fs::read_to_string(sample).unwrap().replace("\"demo\"", "\"file\"");
    assert_eq!(replayed.len(), saved.lines().count());
    for (now, saved) in replayed.iter().zip(saved.lines()) {
        assert_has(now, serde_json::from_str(saved).unwrap());
    }
    let flaps =
        json!({"device": "mlx5_3", "times_down": 2, "longest_down_s": 28.65, "still_down": true});
    assert_has(&replayed.last().unwrap()["flaps"][0], flaps);
}

#[test]
fn the_summary_has_a_table_of_the_flaps() {
    let ran = ibv("--demo asyncwatch").run().ok();
    ran.says("PORT FLAPS DOWN FOR LONGEST NOW").says("mlx5_3/1 2 28.6 s 28.6 s down");
}

#[test]
fn the_demo_can_be_narrowed() {
    let ran = ibv("--demo asyncwatch -d mlx5_10/1").run().ok().says("This is a demo");
    ran.says("gid 2: ::ffff:10.40.3.19 -> empty").says("1 event; no port went down");
    ibv("--demo asyncwatch --count 3")
        .run()
        .ok()
        .says("port_active after 28.6 s down")
        .says("3 events");
}

#[test]
fn devices_may_be_listed_or_repeated_and_one_without_events_is_named() {
    let events = |devices| ibv(&format!("--demo asyncwatch --json {devices}")).run().ok();
    let listed = events("-d mlx5_3,mlx5_10");
    assert_eq!(listed.stdout, events("-d mlx5_3 -d mlx5_10").stdout);
    assert_eq!(listed.json_lines().last().unwrap()["events"], 5);
    events("-d mlx5_3,mlx5_1").says("The log has no event of mlx5_1.");
}

/// The demo's log, passed through `filter` and replayed.
fn replayed(filter: &str, options: &str) -> Ran {
    shell(&format!("$IBV --demo asyncwatch --json | {filter} | $IBV asyncwatch --from - {options}"))
        .run()
}

#[test]
fn a_log_that_is_cut_short_gives_its_events_a_warning_and_the_summary() {
    let cut = "sed -n '1,2p; 3s/\\(.\\{50\\}\\).*/\\1/p'";
    let ran = replayed(cut, "").ok().says("client_reregister").says("2 events; 1 port went down");
    ran.says("The log stops in the middle of line 3");
    let lines = replayed(cut, "--json").ok().json_lines();
    assert_has(&lines[2], json!({"event": "summary", "events": 2, "cut_short": true}));
}

#[test]
fn the_joined_logs_of_two_hosts_keep_their_flaps_apart() {
    let both = r#"sed -n '1{s/"hostname":[^,]*/"hostname":"a"/p; s/"a"/"b"/p}'"#;
    replayed(both, "").ok().says("2 ports went down").says("a mlx5_3/1 1").says("b mlx5_3/1 1");
}

#[test]
fn a_log_that_cannot_be_read_is_refused_with_the_cause() {
    let indented = replayed("sed 's/^{/{\\n/'", "").exits(2);
    indented.says("line 1 is not a whole event; a log has one event a line");
    replayed("sed '1i Watching mlx5_0.'", "")
        .exits(2)
        .says("line 1 is not JSON: 'Watching mlx5_0.'");
    ibv("asyncwatch --from /dev/null").run().exits(2).says("it is empty");
    ibv("asyncwatch --from /dev/zero").run().exits(2).says("line 1 is longer than 1 MiB");
}
