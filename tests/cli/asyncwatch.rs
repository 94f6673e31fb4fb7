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
fn a_damaged_log_is_shown_up_to_the_line_that_is_named() {
    let cut = shell("$IBV --demo asyncwatch --json | head -c 400 | $IBV asyncwatch --from -").run();
    cut.exits(2).says("client_reregister").says("line 3: it is truncated");
    ibv("asyncwatch --from /dev/null").run().exits(2).says("it is empty");
    ibv("asyncwatch --from /dev/zero").run().exits(2).says("line 1 is longer than 1 MiB");
}
