//! `explain` on what UCX and Open MPI really print, over Soft-RoCE.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::*;

/// They fail within seconds, and leave the CPU to Soft-RoCE's own work.
const SETTINGS: &str = "export UCX_TLS=rc_verbs,ud_verbs UCX_UD_VERBS_ETH_DGID_CHECK=n \
    UCX_IB_GID_INDEX=1 UCX_RC_RETRY_COUNT=3 UCX_RC_TIMEOUT=200ms UCX_HANDLE_ERRORS=bt \
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1; renice -n 19 $$ >/dev/null";
const TINY_MEMLOCK: &str = "ulimit -l 32; exec setpriv --bounding-set -ipc_lock";
const ENDLESS: u32 = 100_000_000;

fn named_host() -> Change {
    change(
        "hostname lab-7; echo '127.0.0.1 localhost lab-7' >/tmp/hosts; mount --bind /tmp/hosts /etc/hosts",
        "umount /etc/hosts; echo '(none)' >/proc/sys/kernel/hostname",
    )
}

fn explained(log: &str) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, log).unwrap();
    let mut report = ibv("explain --json").arg(file.path()).run().json();
    report["findings"].take();
    report["log"] = log.into();
    report
}

#[track_caller]
fn assert_rdma(log: &str, status: &str) -> Value {
    let report = explained(log);
    assert_has(&report, json!({"verdict": "rdma", "hosts": ["lab-7"]}));
    assert_eq!(report["errors"][0]["status"], status, "{log}");
    report
}

fn mpirun(prefix: &str, devices: [&str; 2], rounds: u32) -> Running {
    let program = built("mpi-exchange");
    let [first, second] =
        devices.map(|it| format!("-n 1 env UCX_NET_DEVICES={it}:1 {program:?} {rounds}"));
    let flags = "--oversubscribe --bind-to none --mca pml ucx --mca btl self --mca osc ucx \
                 --mca pml_ucx_tls any --mca pml_ucx_devices any --mca mpi_yield_when_idle 1";
    shell(&format!("{SETTINGS}; {prefix} mpirun {flags} {first} : {second} 2>&1")).start()
}

/// The server and the client of `ucx_perftest`.
fn ucx(prefix: &str, devices: [&str; 2], rounds: u32) -> [Running; 2] {
    let end = |device: &str, arguments: &str| {
        let program = format!("env UCX_NET_DEVICES={device}:1 stdbuf -oL ucx_perftest -p 18515");
        shell(&format!("{SETTINGS}; {prefix} {program} {arguments} 2>&1"))
    };
    let server = serve(&mut end(devices[0], ""));
    [server, end(devices[1], &format!("127.0.0.1 -t tag_bw -s 2048 -w 5 -n {rounds}")).start()]
}

/// What the ends have printed once one has ended. The other may be left waiting.
fn first_end(mut ends: [Running; 2]) -> String {
    wait_until("one end has failed", || ends.iter_mut().any(Running::has_ended));
    ends[0].printed() + &ends[1].printed()
}

fn block() {
    sh("tc qdisc change dev lab1 root netem loss 100%");
}

#[test]
#[ignore = "lab"]
fn their_good_runs_are_sound() {
    let _host = named_host();
    let of_ucx = ucx("exec", ["rxe0", "rxe1"], 30).map(|end| end.finish().ok().stdout).concat();
    let of_mpi = mpirun("exec", ["rxe0", "rxe1"], 30).finish().ok().says("is running").stdout;
    for log in [of_ucx, of_mpi] {
        assert_has(&explained(&log), json!({"verdict": "sound"}));
    }
}

#[test]
#[ignore = "lab"]
fn a_wrong_device_and_a_tiny_memlock_limit_are_named() {
    let _host = named_host();
    let wrong = ["mlx5_0", "mlx5_0"];
    assert_rdma(&first_end(ucx("exec", wrong, 30)), "wrong_device");
    assert_rdma(&mpirun("exec", wrong, 30).finish().stdout, "wrong_device");

    // UCX tries to register its buffers again and again, and never ends.
    let [_server, client] = ucx(TINY_MEMLOCK, ["rxe0", "rxe1"], 30);
    assert_rdma(&client.awaiting("memory pool").printed(), "memlock_limit");
    let job = mpirun(TINY_MEMLOCK, ["rxe0", "rxe1"], 30).awaiting("memory pool");
    assert_rdma(&job.signal(Signal::TERM).finish().stdout, "memlock_limit");
}

#[test]
#[ignore = "lab"]
fn a_blocked_pair_has_exceeded_its_retries() {
    let _host = named_host();
    // Adding a queue discipline drops a packet in a way that is fatal to Soft-RoCE.
    let netem = lose(0, "lab1");
    let [server, client] = ucx("exec", ["rxe0", "rxe1"], ENDLESS);
    let client = client.awaiting("[thread 0]");
    block();
    let report = assert_rdma(&first_end([server, client]), "retry_exc_err");
    assert!(report["suspects"][0]["address"].as_str().unwrap().starts_with("192.0.2."));
    drop(netem);

    let _netem = lose(0, "lab1");
    let job = mpirun("exec", ["rxe0", "rxe1"], ENDLESS).awaiting("rank 1 is running");
    block();
    assert_rdma(&job.finish().stdout, "retry_exc_err");
}

#[test]
#[ignore = "lab"]
fn a_killed_rank_is_not_the_networks_fault() {
    let _host = named_host();
    let job = mpirun("exec", ["rxe0", "rxe1"], ENDLESS).awaiting("rank 1 is running as ");
    let printed = job.printed();
    let (_, rest) = printed.split_once("rank 1 is running as ").unwrap();
    sh(&format!("kill -9 {}", rest.lines().next().unwrap()));
    let report = explained(&job.finish().stdout);
    assert_has(&report, json!({"verdict": "not_rdma"}));
    assert_has(&report["first"], json!({"rank": 1, "host": "lab-7"}));
    assert_eq!(report["other_errors"][0]["status"], "killed");

    // With no launcher, it is the job's shell that tells of the death.
    let [server, client] = ucx("exec bash -c '\"$@\"; exit' job", ["rxe0", "rxe1"], ENDLESS);
    let client = client.awaiting("[thread 0]");
    sh(&format!("kill -9 $(cat /proc/{0}/task/{0}/children)", server.pid()));
    let log = [server, client].map(|end| end.finish().stdout).concat();
    assert_has(&explained(&log), json!({"verdict": "not_rdma"}));
}
