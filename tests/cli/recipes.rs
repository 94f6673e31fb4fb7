//! The manual's scripts, as they are printed there.

use crate::common::adapter::Adapter;
use crate::common::tree::Tree;
use crate::common::*;

/// What the Slurm health check does on a host, with stand-ins for the programs that it calls.
fn health_check(host: &Tree, settings: &str) -> String {
    let page = std::fs::read_to_string(format!("{ROOT}/docs/recipes.md")).unwrap();
    let script = page.split("#!/bin/sh\n").nth(1).unwrap().split("```").next().unwrap();
    host.write("gpu-node.toml", settings);
    let stand_ins =
        r#"ibv() { "$IBV" "$@"; }; scontrol() { echo drained; }; logger() { echo logged; }"#;
    let mut check = shell(&format!("set +e; {stand_ins}\n{}", script.replace("/etc/ibv/", "")));
    check.env("SYSFS_PATH", host.path("")).current_dir(host.path("")).run().ok().stdout
}

#[test]
fn the_slurm_health_check_drains_only_on_a_critical_finding() {
    let host = Tree::of([1, 2].map(|card| Adapter::infiniband(format!("mlx5_{card}"), card, 0)));
    assert_eq!(health_check(&host, "ports = 2"), "");
    assert_eq!(health_check(&host, "ports = 3"), "drained\n");
    assert_eq!(health_check(&host, "prots = 2"), "logged\n");
    assert_eq!(health_check(&host, "ports = "), "logged\n");
}
