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
        .says("RDMA: event port_err, on n7, in line 72 of job.out")
        .says("Set aside as consequences: status 5, Work Request Flushed Error (50 lines)");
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
        "transport.cpp:420: NULL value cannot allocate a doorbell",
        "[rank4]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9, Timeout(ms)=600)",
        "slurmstepd: *** JOB 7 ON n1 CANCELLED AT 03:00 ***",
        "slurmstepd: *** JOB 7 ON n1 CANCELLED AT 03:00 DUE TO TIME LIMIT ***",
        "n1:7:7 [0] NCCL WARN NET/Other : something new",
        "connect to 10.0.0.7: error 10.0.0.7",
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

const OUT_OF_MEMORY: &str = "[rank3]: torch.OutOfMemoryError: CUDA out of memory.\n";
const EXCEPTION: &str = "[rank3]: RuntimeError: shapes cannot be multiplied\n";
const TIMEOUT: &str =
    "[rank0]:[E1225 03:10:00.1 a.cpp:6] Watchdog caught collective operation timeout\n";
const NO_MEMORY: &str =
    "n1:7:7 [0] NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory\n";
const NO_DEVICE: &str = "n1:7:7 [0] NCCL INFO NET/IB : No device found.\n";

/// The verdict on a folder of these files, and the text of its first cause.
fn judged(files: &[&str]) -> (String, String) {
    let tree = Tree::new();
    for (number, log) in files.iter().enumerate() {
        tree.write(&format!("logs/{number}.log"), log);
    }
    let ran = explain(&tree, "logs --json");
    let report = ran.json();
    let verdict = report["verdict"].as_str().unwrap().to_owned();
    ran.exits(i32::from(verdict == "rdma" || verdict == "unexplained"));
    (verdict, format!("{}\n", report["first"]["text"].as_str().unwrap_or_default()))
}

#[test]
fn the_first_cause_is_found_across_ranks() {
    let retries = &*completion(30, 1, 3, 12);
    let killed =
        |time: &str| format!("E1225 {time}.1 7 api.py:8] failed (exitcode: -9) local_rank: 3\n");
    let (killed_before, killed_after, killed_long_before) =
        (killed("03:00:33"), killed("03:02:00"), killed("01:00:00"));
    let passed_on =
        "[rank1]: torch.distributed.DistBackendError: NCCL error: unhandled system error\n";
    let in_library = "[n1:7:0:7] Caught signal 11 (Segmentation fault)\n";
    let frame = " 1  /lib/libibverbs.so.1(ibv_poll_cq+0x12) [0x7f00]\n";
    for (lines, verdict, first) in [
        (vec![OUT_OF_MEMORY, retries, TIMEOUT], "not_rdma", 0),
        (vec![retries, OUT_OF_MEMORY], "not_rdma", 1),
        (vec![EXCEPTION, retries], "not_rdma", 0),
        (vec![retries, passed_on], "rdma", 0),
        (vec![passed_on, NO_MEMORY], "rdma", 1),
        (vec![EXCEPTION, NO_MEMORY], "rdma", 1),
        // A launcher tells of a death a moment after the peers do.
        (vec![retries, &killed_before], "not_rdma", 1),
        (vec![&killed_after, retries], "rdma", 1),
        (vec![&killed_long_before, retries], "rdma", 1),
        (vec![TIMEOUT, "srun: error: n1: task 0: Killed\n"], "unexplained", 0),
        (vec![in_library, frame], "unexplained", 0),
        (vec![NO_DEVICE, OUT_OF_MEMORY], "not_rdma", 1),
        (vec![NO_DEVICE, TIMEOUT], "unexplained", 1),
    ] {
        let expected = (verdict.to_owned(), lines[first].to_owned());
        assert_eq!(judged(&[&lines.concat()]), expected);
        assert_eq!(judged(&lines).0, verdict, "in files of their own: {lines:?}");
    }
    assert_eq!(judged(&[&format!("{retries}{EXCEPTION}")]).0, "rdma");
    assert_eq!(judged(&[retries, EXCEPTION]).0, "not_rdma");
    let survived = format!("{OUT_OF_MEMORY}{}", "served a request\n".repeat(3000));
    assert_eq!(judged(&[&format!("{survived}{retries}")]).0, "rdma");
    assert_eq!(judged(&[&format!("{survived}{OUT_OF_MEMORY}{retries}")]).0, "not_rdma");
}

#[test]
fn a_job_that_fell_back_to_tcp_is_sound_only_on_one_host() {
    let with = |words: &str| judged(&[&format!("{NO_DEVICE}n1:7:7 [0] NCCL INFO {words}")]).0;
    assert_eq!(with("comm 0x1 rank 0 nRanks 8 nNodes 1 localRanks 8"), "sound");
    assert_eq!(with("Using network AWS Libfabric"), "sound");
    assert_eq!(with("Channel 00 : 7[7] -> 8[0] [send] via NET/Socket/0"), "rdma");
}

#[test]
fn a_plugin_that_finds_no_provider_is_excused_only_where_another_finds_a_device() {
    let lack = "n1:7:7 [0] net.cc:9 NCCL WARN NET/OFI No eligible providers were found\n";
    let using = |host: &str| format!("{host}:7:7 [0] NCCL INFO Using network IB\n");
    assert_eq!(judged(&[lack]).0, "rdma");
    assert_eq!(judged(&[lack, &using("n1")]).0, "sound");
    assert_eq!(judged(&[lack, &using("n1"), TIMEOUT]).0, "unexplained");
    assert_eq!(judged(&[lack, &using("n2")]).0, "rdma");
    assert_eq!(judged(&[NO_DEVICE, &using("n2")]).0, "rdma");
}

#[test]
fn what_a_sound_host_logs_of_a_port_is_a_cause_only_of_a_failure() {
    let boot = "[    9.1] mlx5_core 0000:18:00.1: Port module event: module 1, Cable unplugged\n\
                [   14.2] mlx5_core 0000:18:00.0 ens1: Link down\n";
    assert_eq!(judged(&[boot]).0, "sound");
    assert_eq!(judged(&[boot, TIMEOUT]).0, "unexplained");
    for warning in [
        "[86400.1] mlx5_core 0000:18:00.0 ens1: Link down\n",
        "[Fri Dec 25 03:00:00 2026] mlx5_core 0000:18:00.0 ens1: Link down\n",
        "W1225 03:00:00.1 7 context.cpp:9] Device mlx5_3 port not active\n",
        "n1:7:7 [0] ib.cc:9 NCCL WARN NET/IB : mlx5_0:1 Got async event : GID table change\n",
    ] {
        assert_eq!(judged(&[warning]), ("unexplained".to_owned(), warning.to_owned()));
        assert_eq!(judged(&[warning, TIMEOUT]), ("rdma".to_owned(), warning.to_owned()));
    }
}

#[test]
fn the_report_ends_with_commands_that_have_the_real_hosts_and_devices() {
    let tree = job();
    let bootstrap = "n7:41:41 [0] NCCL INFO Bootstrap: Using eth0:192.168.0.7<0>\n";
    tree.write(
        "job.out",
        &[bootstrap, &completion(1, 2, 7, 12), &completion(2, 3, 7, 12)].concat(),
    );
    let report = explain(&tree, "job.out --json").json();
    assert_eq!(report["hosts"], json!(["n2", "n3", "n7"]));
    let next = [
        "ssh -n n7 ibv doctor --since 24h",
        "ssh -n n7 ibv pingpong & ssh -n n2 ibv pingpong n7 --sweep -d mlx5_1",
    ];
    assert_eq!(report["next"], json!(next));
    assert_eq!(explain(&tree, "job.out").stdout.lines().last().unwrap().trim(), next[1]);
}

#[test]
fn an_error_is_read_alike_deep_in_a_large_log_and_as_other_systems_save_it() {
    let tree = Tree::new();
    let ucx = "[n1:7:0:7] a.c:1 Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81)\n\
               [n1:7:0:7] a.c:1 RC QP 0x1 wqe[0]: SEND [rqpn 0x2 dlid=10 sl=0]\n\
               Couldn't allocate MR\n";
    let log = "step 1 | loss 2.0\n".repeat(70_000) + ucx;
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 4] = [
        log.clone().into(),
        log.replace('\n', "\r\n").into(),
        utf16(format!("\u{feff}{}", log.replace('\n', "\r\n"))),
        log.replace(' ', "\u{a0}").replace('\'', "\u{2019}").into(),
    ];
    let reports = forms.map(|bytes| {
        std::fs::write(tree.path("job.out"), bytes).unwrap();
        explain(&tree, "job.out --json").exits(1).json()
    });
    assert_eq!(
        column(&reports[0]["errors"], "status"),
        json!(["retry_exc_err", "register_memory"])
    );
    assert_has(&reports[0], json!({"lines": 70_003, "hosts": ["n1"]}));
    assert_eq!(reports[0]["suspects"][0]["address"], "LID 10");
    assert!(reports.iter().all(|report| *report == reports[0]));
}

fn within(tree: &Tree, script: &str) -> Ran {
    shell(script).current_dir(tree.path("")).run()
}

#[test]
fn folders_and_archives_are_read_to_any_depth() {
    let tree = Tree::new();
    tree.write("logs/a/0.log", "step 1").write("logs/b/c/1.log", &completion(1, 3, 4, 12));
    let mut zip =
        rawzip::ZipArchiveWriter::new(std::fs::File::create(tree.path("logs.zip")).unwrap());
    within(&tree, "tar czf logs.tgz logs; gzip -k logs/b/c/1.log; mv logs/b/c/1.log.gz .").ok();
    let (mut entry, settings) = zip.new_file("in.tgz").start().unwrap();
    let mut member = settings.wrap(&mut entry);
    std::io::copy(&mut std::fs::File::open(tree.path("logs.tgz")).unwrap(), &mut member).unwrap();
    let (_, descriptor) = member.finish().unwrap();
    entry.finish(descriptor).unwrap();
    zip.finish().unwrap();
    for (given, file) in [
        ("logs", "logs/b/c/1.log"),
        ("1.log.gz", "1.log.gz"),
        ("logs.tgz", "logs.tgz/logs/b/c/1.log"),
        ("logs.zip", "logs.zip/in.tgz/logs/b/c/1.log"),
        ("- < logs.zip", "-/in.tgz/logs/b/c/1.log"),
    ] {
        let report = within(&tree, &format!("$IBV explain --json {given}")).exits(1).json();
        assert_has(&report["first"], json!({"file": file, "line": 1, "host": "n3"}));
    }
}

#[test]
fn what_is_not_read_is_named() {
    let tree = Tree::new();
    tree.write("logs/0.log", "step\0\0\0\0\0\0\0\0 1").write("logs/model.pt", "\x01\0\x02\0error");
    explain(&tree, "logs").ok().says("not read: logs/model.pt: it is not text");
    within(
        &tree,
        r"seq 99999 | gzip | head -c 9999 > logs/cut.gz; printf '\3757zXZ\0' > logs/old.xz",
    )
    .ok();
    tree.link("logs/circle", "logs");
    let report = explain(&tree, "logs --json").exits(1).json();
    assert_eq!(report["verdict"], "unexplained");
    assert_eq!(report["unread"].as_array().unwrap().len(), 4);
    explain(&tree, "logs").says("not read: the rest of logs/cut.gz");
    explain(&tree, "logs/old.xz").exits(2).says("xzcat FILE");
}

#[test]
fn an_archive_that_unpacks_past_the_limit_is_refused() {
    let tree = Tree::new();
    let script = "head -c 16M /dev/zero | gzip > part; (ulimit -v 300000
        while cat part; do :; done | $IBV explain -)";
    within(&tree, script).exits(2).says("it unpacks to more than 256 MiB and 200 times its size");
}

#[test]
#[ignore = "needs ../shared"]
fn each_shared_log_gets_its_answer() {
    let folder = format!("{ROOT}/../shared/cases/logs");
    let answers = std::fs::read_to_string(format!("{folder}/answers.toml")).unwrap();
    let answers: serde_json::Map<String, Value> = toml::from_str(&answers).unwrap();
    assert!(answers.len() > 20);
    for (name, answer) in answers {
        let log = format!("{folder}/{name}.log");
        let report = ibv("explain --json").arg(&log).run().json();
        assert_has(&report, json!({"verdict": answer["verdict"], "hosts": answer["hosts"]}));
        if let Some(suspect) = answer.get("suspect") {
            assert_eq!(report["suspects"][0]["address"], *suspect, "{name}");
        }
        let cause = &report[if answer["verdict"] == "rdma" { "errors" } else { "other_errors" }][0];
        let advice = json!([cause["meaning"], cause["causes"], report["fix"]]).to_string();
        let is_said =
            |it: &Value| advice.to_lowercase().contains(&it.as_str().unwrap().to_lowercase());
        assert!(
            answer.get("says").is_none_or(|it| it.as_array().unwrap().iter().any(is_said)),
            "{name}"
        );
    }
}

#[test]
fn a_logs_words_stay_text() {
    let script = r"printf 'x\n\033[2J<b> Failed status 12: wr_id 0\n' | $IBV explain";
    shell(script).run().exits(1).says(r"\x1b[2J<b> Failed");
    shell(&format!("{script} - --html")).run().exits(1).says(r"\x1b[2J&lt;b&gt;");

    let tree = Tree::new();
    let line = "$(id)1:7:7 [0] Got completion from peer n7;id<1> with error 10, hca x1`id`";
    tree.write("a;b 'c.log", line);
    let report = ibv("explain --json").arg("a;b 'c.log").current_dir(tree.path("")).run().json();
    assert_eq!(report["next"], json!(["ssh -n n7 ibv doctor"]));
    assert_eq!(report["errors"][0]["next"][0], r"ibv explain 'a;b '\''c.log'");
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
