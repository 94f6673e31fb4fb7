//! `ibv cluster -d soft` under the real launchers, each in a network namespace of its own.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::*;

const CLUSTER: &str = "$IBV cluster -d soft -D 0.2 --json";

/// A script in a network namespace that has only the loopback interface.
fn isolated(script: &str) -> Command {
    let mut outer = command("unshare", "--net bash -ec");
    outer.arg(format!("ip link set lo up; {script}")).env("IBV", IBV);
    outer
}

fn under_slurm(script: &str) -> Command {
    let mut outer = command(&format!("{ROOT}/tests/lab/slurm"), "bash -ec");
    outer.arg(script).env("IBV", IBV);
    outer
}

#[track_caller]
fn assert_sound(report: &Value, hosts: usize) {
    assert_has(report, json!({"ok": true, "culprits": []}));
    assert_eq!(column(&report["hosts"], "state"), json!(vec!["present"; hosts]));
    assert!(report["pairs"].as_array().unwrap().len() >= hosts / 2 * 3);
}

#[test]
#[ignore = "lab"]
fn slurm_needs_no_flag_and_its_list_names_a_node_that_never_came() {
    let without_n3 = format!("[ $SLURMD_NODENAME = n3 ] || exec {CLUSTER} --timeout 3");
    let script = format!(
        "srun -N 4 {CLUSTER}
         srun -N 4 sh -c '{without_n3}' >/run/report.json || echo exit $? >&2
         cat /run/report.json
         eval \"$($IBV cluster --from /run/report.json | grep 'scontrol update')\"
         sinfo --noheader --list-reasons --format '%N: %E' >&2"
    );
    let ran = under_slurm(&script).run().ok().says("exit 1").says("n3: ibv cluster");
    let [sound, lacking] = &ran.json_lines()[..] else { panic!("{}", ran.stdout) };
    assert_sound(sound, 4);
    assert_eq!(column(&sound["hosts"], "host"), json!(["n1", "n2", "n3", "n4"]));
    assert_eq!(column(&lacking["culprits"], "message"), json!(["n3 never arrived"]));
}

#[test]
#[ignore = "lab"]
fn mpirun_needs_the_coordinator_and_is_told_so() {
    let mpirun = format!("mpirun --allow-run-as-root --oversubscribe -n 4 {CLUSTER}");
    isolated(&mpirun).run().exits(2).says("add --coordinator HOST");
    assert_sound(&isolated(&format!("{mpirun} --coordinator localhost")).run().ok().json(), 4);
}

#[test]
#[ignore = "lab"]
fn pdsh_labels_the_report_and_from_reads_it_so() {
    let flags = "--hosts 'n[1-5]' --name %h --coordinator 127.0.0.1";
    let pdsh = format!("pdsh -S -R exec -w 'n[1-5]' {CLUSTER} {flags}");
    let script = format!("set -o pipefail; {pdsh} | $IBV cluster --from - --json");
    let report = isolated(&script).run().ok().json();
    assert_sound(&report, 5);
    assert_eq!(report["hosts"][4]["host"], "n5");
}

#[test]
#[ignore = "lab"]
fn a_coordinator_of_128_ranks_raises_its_own_limit_of_open_files() {
    let rank = format!("{CLUSTER} --size 128 --coordinator 127.0.0.1 --timeout 90 --rank");
    let script = format!(
        "ulimit -Sn 64; ranks=()
         for rank in $(seq 127); do {rank} $rank & ranks+=($!); done
         {rank} 0
         for pid in ${{ranks[@]}}; do wait $pid; done"
    );
    assert_sound(&isolated(&script).run().ok().json(), 128);
    let refused = isolated(&format!("ulimit -n 100; {rank} 0")).run().exits(2);
    assert_eq!(refused.says("ulimit -Hn").json()["error"]["cause"], "resources");
}
