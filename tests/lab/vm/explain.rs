//! `explain` on what the stock tools really print.

use serde_json::Value;

use super::*;

/// The errors in what two ends of a stock tool print. Either may be left waiting for the other.
fn explained(server: Running, client: Running, last_words: &str) -> Vec<Value> {
    wait_until(last_words, || {
        [&server, &client].iter().any(|it| it.printed().contains(last_words))
    });
    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log, client.printed() + &server.printed()).unwrap();
    let report = ibv("explain --json").arg(log.path()).run().exits(1).json();
    report["errors"].as_array().unwrap().clone()
}

fn pair(prefix: &str, tool: &str) -> (Running, Running) {
    let server = serve(&mut shell(&format!("{prefix} {tool} -d rxe0")));
    (server, shell(&format!("{prefix} {tool} -d rxe1 127.0.0.1")).start())
}

fn first_cause(error: &Value) -> String {
    format!("{} {}", error["causes"][0], error["next"][0])
}

#[test]
#[ignore = "lab"]
fn a_bad_gid_and_a_tiny_memlock_limit_get_their_causes() {
    for tool in ["ib_write_bw -x 9", "ibv_rc_pingpong -g 9"] {
        let (server, client) = pair("exec", tool);
        let cause = first_cause(&explained(server, client, "to RTR")[0]);
        assert!(cause.contains("The GID index") && cause.contains("ibv gid"), "{tool}: {cause}");
    }
    for tool in ["ib_write_bw -x 1", "ibv_rc_pingpong -g 1 -s 65536"] {
        let (server, client) = pair("ulimit -l 32; exec setpriv --bounding-set -ipc_lock", tool);
        let errors = explained(server, client, " MR");
        assert!(errors.iter().any(|error| error["status"] == "register_memory"), "{errors:?}");
        assert!(errors.iter().all(|error| first_cause(error).contains("memlock limit")));
    }
}

#[test]
#[ignore = "lab"]
fn a_blocked_pair_gets_the_causes_of_exceeded_retries() {
    let shim = built("give-up.so");
    let prefix = format!("exec env LD_PRELOAD={} stdbuf -oL", shim.display());
    for (tool, first_words, last_words) in [
        ("ib_write_bw -x 1 -F -s 4096 -t 8 -D 50", "#bytes", "syndrom"),
        ("ibv_rc_pingpong -e -g 1 -n 1000000", "remote address", "Failed status"),
    ] {
        // Adding a queue discipline drops a packet in a way that is fatal to Soft-RoCE.
        let _netem = lose(0, "lab1");
        let (server, client) = pair(&prefix, tool);
        let client = client.awaiting(first_words);
        sh("tc qdisc change dev lab1 root netem loss 100%");
        let errors = explained(server, client, last_words);
        assert_eq!(errors[0]["status"], "retry_exc_err", "{tool}");
        assert!(errors[0]["causes"][1].to_string().contains("The path drops the packets"));
    }
}
