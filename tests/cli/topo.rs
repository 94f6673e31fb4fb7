use serde_json::{Value, json};

use crate::common::tree::Tree;
use crate::common::*;

/// A function at the end of a path of `BUS:SLOT`s. Buses from 80 are on the second NUMA node.
fn function(tree: &Tree, path: &str, vendor: &str, class: &str) -> String {
    let steps: Vec<_> = path.split('/').map(|step| format!("0000:{step}.0")).collect();
    let folder = format!("devices/pci0000:{}/{}", &path[..2], steps.join("/"));
    let (node, cpus) = if path < "80" { ("0", "0-15,32-47") } else { ("1", "16-31,48-63") };
    tree.files(
        &folder,
        &[("vendor", vendor), ("class", class), ("numa_node", node), ("local_cpulist", cpus)],
    )
    .link(&format!("bus/pci/devices/{}", steps.last().unwrap()), &folder);
    folder
}

fn adapter(tree: &Tree, name: &str, path: &str, state: &str) {
    let function = function(tree, path, "0x15b3", "0x020700");
    let device = format!("{function}/infiniband/{name}");
    let port =
        [("state", state), ("link_layer", "InfiniBand"), ("rate", "400 Gb/sec"), ("lid", "0x5")];
    tree.files(&format!("{device}/ports/1"), &port)
        .link(&format!("{device}/device"), &function)
        .link(&format!("class/infiniband/{name}"), &device);
}

/// GPU 0 is behind two switches. An adapter lies at each distance from it, and AMD's GPU is on a
/// root port of the other node.
fn host(state_of_pix: &str) -> Tree {
    let tree = Tree::new();
    function(&tree, "10:01/11:00/12:00/13:00/14:00/15:00", "0x10de", "0x030200");
    function(&tree, "80:02/82:00", "0x1002", "0x120000");
    function(&tree, "00:1c/02:00", "0x1002", "0x030000");
    adapter(&tree, "pix", "10:01/11:00/12:00/13:00/14:01/16:00", state_of_pix);
    adapter(&tree, "pxb", "10:01/11:00/12:01/17:00", "4: ACTIVE");
    adapter(&tree, "phb", "10:02/18:00", "4: ACTIVE");
    adapter(&tree, "node", "40:01/41:00/42:00/43:00", "4: ACTIVE");
    adapter(&tree, "sys", "80:01/81:00", "4: ACTIVE");
    tree
}

#[test]
fn each_distance_is_told_with_the_nearest_adapter_and_the_cpus() {
    let tree = host("4: ACTIVE");
    let gpus = tree.ibv("topo --json").run().ok().json()["gpus"].take();
    let distances = json!({"pix": "PIX", "pxb": "PXB", "phb": "PHB", "node": "NODE", "sys": "SYS"});
    assert_has(&gpus[0], json!({"distances": distances, "nearest": ["pix"], "cpus": "0-15,32-47"}));
    assert_has(&gpus[1], json!({"vendor": "amd", "numa_node": 1, "nearest": ["sys"]}));
    assert_eq!(column(&gpus, "pci_address"), json!(["0000:15:00.0", "0000:82:00.0"]));
    tree.write("host.json", &tree.ibv("snapshot").run().stdout);
    assert_eq!(ibv("topo --json --from").arg(tree.path("host.json")).run().json()["gpus"], gpus);
    Tree::new().ibv("topo").run().ok().says("No GPU");
}

#[test]
fn doctor_warns_of_a_gpu_whose_near_rail_is_down_or_left_out() {
    let told = |state, list| -> Vec<Value> {
        let tree = host(state);
        let report = tree.ibv("doctor --json").env("NCCL_IB_HCA", list).run().json();
        let is_told = |it: &&Value| it["rule"] == "gpu.near_rail" && it["status"] == "warning";
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(is_told)
            .map(|it| it["message"].clone())
            .collect()
    };
    let words = |state| {
        format!("this GPU's nearest rail, pix (PIX), is {state}, so its traffic takes pxb (PXB)")
    };
    assert_eq!(told("4: ACTIVE", ""), [""; 0]);
    assert_eq!(told("1: DOWN", ""), [words("down")]);
    assert_eq!(told("4: ACTIVE", "^pix"), [words("left out by NCCL_IB_HCA")]);
}

#[test]
fn diff_finds_an_adapter_that_is_farther_from_the_gpus_than_on_other_hosts() {
    let tree = Tree::new();
    let saved = ibv("--demo snapshot").run().ok().json();
    for number in 0..3 {
        let mut host = saved.clone();
        host["hostname"] = format!("gpu-{number}").into();
        if number == 2 {
            host["devices"][0]["bridges"] = json!(["0000:17:09.0"]);
        }
        tree.write(&format!("fleet/{number}"), &host.to_string());
    }
    let json = ibv(&format!("diff --json {}", tree.path("fleet").display())).run().exits(1).json();
    assert_has(&json["differences"][0], json!({"field": "gpu_distance", "expected": "PIX"}));
}
