use serde_json::{Value, json};

use crate::common::tree::Tree;
use crate::common::*;

fn explain(tree: &Tree, arguments: &str) -> Ran {
    ibv(&format!("explain {arguments}")).current_dir(tree.path("")).run()
}

fn completion(second: u8, host: u8, peer: u8, status: u8) -> String {
    format!(
        "[2026-12-25 03:00:{second:02}] n{host}:41:48 [0] net_ib.cc:2 NCCL WARN NET/IB: Got completion \
         from peer 192.168.0.{peer}<4711> with status={status} opcode=0 len=0 vendor err 129 (Send) \
         localGid ::ffff:10.0.1.{host} remoteGids::ffff:10.0.1.{peer} hca mlx5_1\n"
    )
}

/// Host 7 has lost its link. It blames two peers many times, and three others blame it once.
fn job() -> Tree {
    let tree = Tree::new();
    let mut log = completion(1, 3, 4, 5).repeat(50) + "loss 2.1\r";
    log += &[1, 2].map(|peer| completion(30, 7, peer, 12).repeat(9)).concat();
    log +=
        &[(31, 1), (29, 2), (31, 3)].map(|(second, host)| completion(second, host, 7, 12)).concat();
    log += "[2026-12-25 03:00:02] n7:41:48 [0] NCCL WARN NET/IB : mlx5_1:1 Got async event : port error";
    tree.write("job.out", &log);
    tree
}

#[test]
fn a_log_gives_its_first_error_and_the_peer_that_the_others_blame() {
    let tree = job();
    let report = explain(&tree, "job.out --json").exits(1).json();
    assert_eq!(
        column(&report["errors"], "status"),
        json!(["port_err", "retry_exc_err", "wr_flush_err"])
    );
    assert_eq!(column(&report["errors"], "count"), json!([1, 21, 50]));
    assert_has(&report["errors"][1]["first"], json!({"line": 70, "host": "n2", "file": "job.out"}));
    assert_eq!(
        report["errors"][1]["vendor_codes"],
        json!([{"code": 129, "count": 21, "meaning": null}])
    );
    assert_eq!(
        column(&report["suspects"], "address"),
        json!(["192.168.0.7", "192.168.0.1", "192.168.0.2"])
    );
    assert_has(&report["suspects"][0], json!({"count": 3, "blamed_by": 3, "host": null}));
    explain(&tree, "job.out")
        .says("first error: event port_err, on n7, in line 72 of job.out")
        .says("Set aside as consequences: 50 flushed completions");
}

#[test]
fn a_fleet_turns_a_gid_or_a_lid_into_a_host_and_port() {
    let (tree, node) = (job(), Tree::new());
    node.infiniband(0).roce(1, &["10.0.1.7"]);
    let mut snapshot = node.ibv("snapshot").run().ok().json();
    snapshot["hostname"] = "gpu-7".into();
    tree.write("fleet/gpu-7.json", &snapshot.to_string()).write(
        "ucx.out",
        "[n1:7:0:7] ib_mlx5_log.c:171  Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81)\n\
         [n1:7:0:7] ib_mlx5_log.c:171  RC QP 0x1 wqe[0]: SEND [rqpn 0x2 dlid=10 sl=0 port=1 src_path_bits=0]",
    );
    let suspect =
        |log| explain(&tree, &format!("{log} --fleet fleet --json")).json()["suspects"][0].take();
    assert_has(&suspect("job.out"), json!({"host": "gpu-7", "device": "mlx5_1", "port": 1}));
    assert_has(
        &suspect("ucx.out"),
        json!({"address": "LID 10", "host": "gpu-7", "device": "mlx5_0"}),
    );
    explain(&tree, "job.out --fleet job.out").exits(2).says("cannot read the fleet");
}

#[test]
fn a_status_an_errno_and_a_pasted_line_are_explained() {
    let error = |ran: Ran| -> Value { ran.json()["errors"][0].take() };
    let status = error(ibv("explain --json 12").run().ok().says("As an errno, 12 is ENOMEM"));
    assert_has(&status, json!({"kind": "completion", "status": "retry_exc_err", "code": 12}));
    assert_eq!(
        status["causes"].as_array().unwrap().len(),
        status["next"].as_array().unwrap().len()
    );
    ibv("explain errno 12").run().ok().says("1. The memlock limit");
    let pasted = "Got completion with error 4, opcode 0, len 0, vendor err 81";
    ibv("explain").arg(pasted).run().exits(1).says("ties it to PCIe ACS");
    assert_eq!(error(ibv(&format!("explain --json {pasted}")).run())["status"], "loc_prot_err");
}

#[test]
fn every_command_that_is_advised_is_one_that_ibv_takes() {
    let typed = (1..=21).map(|status| format!("status {status}"));
    for typed in typed.chain((1..=122).map(|errno| format!("errno {errno}"))) {
        let report = ibv(&format!("explain --json {typed}")).run();
        let report: Value = serde_json::from_str(&report.stdout).unwrap();
        for command in report["errors"][0]["next"].as_array().into_iter().flatten() {
            let words = command.as_str().unwrap().split(' ');
            assert!(ibv::command().try_get_matches_from(words).is_ok(), "{command}");
        }
    }
}

#[test]
fn a_failure_in_unknown_words_is_unexplained_and_shows_its_lines() {
    let tree = Tree::new();
    for line in [
        "torch.OutOfMemoryError: CUDA out of memory",
        "transport.cpp:420: NULL value cannot allocate a doorbell",
        "LNetError: 0:0:(o2iblnd_cb.c:3397) Timed out tx",
        "[rank4]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9, Timeout(ms)=600)",
        "slurmstepd: *** JOB 7 ON n1 CANCELLED AT 03:00 ***",
        "n1:7:7 [0] NCCL WARN NET/Other : something new",
        "connect to 10.0.0.7: error 10.0.0.7",
        "Segmentation fault",
    ] {
        tree.write("job.out", &format!("step 1 | loss 2.0\n{line}\n{line}\nbye"));
        let report = explain(&tree, "job.out --json").exits(1).json();
        assert_eq!(report["verdict"], "unexplained", "{line}");
        assert_eq!(column(&report["suspicious"], "text"), json!([line]));
        explain(&tree, "job.out").says("unexplained: ").says("line 2 of job.out:");
    }
    ibv("explain").arg("the flux capacitor wobbled").run().exits(1).says("unexplained");
}

#[test]
fn a_log_is_sound_only_if_no_line_looks_like_a_failure() {
    let tree = Tree::new();
    tree.write(
        "fine.log",
        "n1:7:7 [0] NCCL INFO NET/Plugin: Could not find: libnccl-net.so\n\
         export TORCH_NCCL_ASYNC_ERROR_HANDLING=1 NCCL_IB_TIMEOUT=22\n\
         args: ddp_timeout=1800, {\"error\": null}\n\
         step 1 | mean_squared_error 0.31 | errors 0 | dataloader 2 ms\n\
         12 passed, 0 failed, with no errors; exit code 0",
    );
    explain(&tree, "fine.log").ok().says("sound: nothing in 5 lines looks like a failure");
    assert_eq!(explain(&tree, "jbo.out --json").exits(2).json()["error"]["cause"], "not_found");
    ibv("explain -").run().exits(1).says("what was given is empty");
}

#[test]
fn deeper_folders_are_read_and_what_is_not_read_is_named() {
    let tree = Tree::new();
    tree.write("logs/rank0/out.log", "step 1").write("deep/a/b/1.log", &completion(1, 3, 4, 12));
    explain(&tree, "logs").ok();
    assert_eq!(explain(&tree, "deep --json").exits(1).json()["verdict"], "rdma");
    std::fs::write(tree.path("logs/rank0/old.gz"), b"\x1f\x8b\x08\0\0\0\0\0\0").unwrap();
    tree.link("logs/circle", "logs");
    let report = explain(&tree, "logs --json").exits(1).json();
    assert_eq!(report["verdict"], "unexplained");
    assert_eq!(report["unread"].as_array().unwrap().len(), 2);
    explain(&tree, "logs")
        .says("not read: cannot read the log logs/rank0/old.gz: it is compressed");
    explain(&tree, "logs/rank0/old.gz").exits(2).says("zcat FILE");
}

#[test]
#[ignore = "needs ../shared"]
fn no_shared_log_of_a_failure_is_called_sound() {
    let logs = std::fs::read_dir(format!("{ROOT}/../shared/cases/logs")).unwrap();
    let logs = logs.map(|entry| entry.unwrap().path().display().to_string());
    let failures: Vec<_> =
        logs.filter(|it| it.ends_with(".log") && !it.ends_with("sound.log")).collect();
    assert!(failures.len() > 20);
    failures.iter().for_each(|log| _ = ibv("explain").arg(log).run().exits(1));
}

#[test]
fn a_logs_words_stay_text() {
    let script = r"printf 'x\n\033[2J<b> Failed status 12: wr_id 0\n' | $IBV explain";
    shell(script).run().exits(1).says(r"\x1b[2J<b> Failed");
    shell(&format!("{script} - --html")).run().exits(1).says(r"\x1b[2J&lt;b&gt;");
}

#[test]
fn the_demo_and_a_snapshot_have_logs_too() {
    let demo = ibv("--demo explain --json").run().exits(1).json();
    assert_has(&demo["suspects"][0], json!({"host": "gpu-017", "blamed_by": 3}));
    let tree = Tree::new();
    tree.write("host.json", &ibv("--demo snapshot").run().stdout);
    let saved = explain(&tree, "--from host.json --json").exits(1).json();
    assert_eq!(column(&saved["errors"], "status"), json!(["heat", "link_down"]));
}

#[test]
fn a_pasted_line_may_have_no_break_spaces() {
    let line = "Got completion with error 12, opcode 0, len 0".replace(' ', "\u{a0}");
    assert_eq!(ibv("explain --json").arg(line).run().exits(1).json()["errors"][0]["code"], 12);
}
