use std::fs;

use serde_json::json;

use crate::common::*;

/// The demo host under another name and with other addresses, after `change`.
fn node(number: u32, change: impl FnOnce(&mut serde_json::Value)) -> String {
    let text = ibv("--demo snapshot").run().stdout.replace("gpu-017", &format!("gpu-{number}"));
    let mut json = serde_json::from_str(
        &text
            .replace("10.40.", &format!("10.{number}."))
            .replace("\"lid\":14", &format!("\"lid\":{number}")),
    )
    .unwrap();
    change(&mut json);
    json.to_string()
}

fn diff(files: &[&str], arguments: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    files.iter().zip('a'..).for_each(|(content, name)| {
        fs::write(folder.path().join(name.to_string()), content).unwrap()
    });
    shell(&format!("$IBV diff {arguments}")).current_dir(&folder).run()
}

#[test]
fn addresses_count_only_on_one_host() {
    diff(&[&node(1, |_| ()), &node(2, |_| ())], "a b").ok().says("0 differences");
    let later = node(1, |json| json["devices"][0]["ports"][0]["lid"] = 99.into());
    let indented = format!("{:#}", later.parse::<serde_json::Value>().unwrap());
    assert_eq!(
        diff(&[&node(1, |_| ()), &indented], "a b --json").exits(1).json()["differences"],
        json!([{"host": "gpu-1 (b)", "subject": "mlx5_0/1", "field": "lid", 
            "value": "99", "expected": "10", "basis": "earlier", "rule": "fleet.identity"}])
    );
}

#[test]
fn the_odd_host_stands_out_and_a_bad_file_does_not_stop_the_rest() {
    let old = node(1, |json| json["devices"][1]["fw_ver"] = "28.39.1002".into());
    let short = node(4, |json| _ = json["devices"].as_array_mut().unwrap().remove(0));
    let json = diff(&[&old, &node(2, |_| ()), &old[..900], &node(3, |_| ()), &short], ". --json")
        .exits(1)
        .json();
    assert_eq!(column(&json["differences"], "host"), json!(["gpu-1", "gpu-4"]));
    assert_has(
        &json["differences"][0],
        json!({"subject": "mlx5_1", "field": "fw_ver", "expected": "28.41.1000"}),
    );
    assert_has(
        &json["differences"][1],
        json!({"subject": "mlx5_0", "field": "present", "value": "no"}),
    );
    assert_eq!(json["unreadable"], json!([{"origin": "./c", "cause": "it is truncated"}]));
    diff(&[&old, "junk"], "a b").exits(2).says("cannot compare 1 snapshot; b:");
}

#[test]
fn a_launchers_labels_and_broken_lines_are_understood() {
    let (one, two) = (node(1, |_| ()), node(2, |json| json["kernel"] = "5.15".into()));
    let pieces = one
        .as_bytes()
        .chunks(1024)
        .zip(two.as_bytes().chunks(1024))
        .flat_map(|(a, b)| [(" 0", a), (" 1", b)]);
    let mut stream: String = pieces
        .map(|(label, piece)| format!("{label}: {}\n", String::from_utf8_lossy(piece)))
        .collect();
    stream += &format!(
        "gpu-3: {}\r\n{}\ngpu-5: ssh: no route to host\n",
        node(3, |_| ()),
        node(4, |_| ())
    );
    diff(&[&stream], "- < a")
        .exits(1)
        .says("host kernel: 5.15 (most have 6.8.0) on gpu-2")
        .says("not read: gpu-5")
        .says("4 snapshots compared");
}

fn firmware(number: u32, version: &str) -> String {
    node(number, |json| json["devices"][0]["fw_ver"] = version.into())
}

fn lines(snapshots: impl IntoIterator<Item = String>) -> String {
    snapshots.into_iter().map(|snapshot| snapshot + "\n").collect()
}

/// The demo host at this minute, when `mlx5_0` has lost its link this many times.
fn after_flaps(number: u32, minute: u32, flaps: u64) -> String {
    node(number, |json| {
        json["time"] = format!("2026-03-14T03:{minute:02}:00Z").into();
        json["devices"][0]["counters"][0]["value"] = flaps.into();
        json["devices"][0]["counters"][1]["value"] = (minute * 1000).into();
    })
}

#[test]
fn an_error_counter_that_rose_on_one_host_is_a_difference() {
    let [before, after] = [after_flaps(1, 1, 0), after_flaps(1, 9, 40)];
    diff(&[&before, &after], "a b")
        .exits(1)
        .says("mlx5_0/1 link_downed: 40 (was 0)")
        .says("2 snapshots compared, with 1 difference.");
    diff(&[&after, &before], "a b").ok();
    diff(&[&before, &after_flaps(2, 9, 40)], "a b").ok();
}

#[test]
fn a_fleet_before_and_after_a_job_is_compared_host_by_host() {
    let after = lines([(1, 3), (2, 7), (3, 3)].map(|(host, flaps)| after_flaps(host, 9, flaps)));
    let before = lines([1, 2, 3].map(|host| after_flaps(host, 1, 3)));
    assert_eq!(
        diff(&[&after, &before], ". --json").exits(1).json()["differences"],
        json!([{"host": "gpu-2 (./a, line 2)", "subject": "mlx5_0/1", "field": "link_downed",
            "value": "7", "expected": "3", "basis": "earlier", "rule": "fleet.counters"}])
    );
}

#[test]
fn with_no_majority_the_counts_are_shown() {
    let fleet =
        lines([(1, "old"), (2, "new"), (3, "old"), (4, "new")].map(|(n, v)| firmware(n, v)));
    let ran = diff(&[&fleet], "a").exits(1).says(
        "mlx5_0 fw_ver: no value has a majority old on 2 hosts: gpu-1, gpu-3 new on 2 hosts: gpu-2",
    );
    assert!(!ran.stdout.contains("most have"));
}

#[test]
fn a_host_counts_once() {
    let fleet =
        lines([1; 8].map(|n| firmware(n, "old"))) + &lines([2, 3, 4].map(|n| firmware(n, "new")));
    diff(&[&fleet], "a")
        .exits(1)
        .says("fw_ver: old (most have new) on gpu-1 gpu-1 came more than once")
        .says("1 difference on 1 of 4 hosts");
}

#[test]
fn machines_that_share_a_name_are_told_apart_by_guid() {
    let machine = |(guid, version): (u32, _)| {
        firmware(1, version).replace("0200:0003:0017", &format!("0200:0003:{guid:04}"))
    };
    let fleet = lines([(1, "new"), (2, "old"), (3, "new")].map(machine));
    diff(&[&fleet], "a").exits(1).says("old (most have new) on gpu-1 (a, line 2)");
}

/// A node that has only the demo's first few adapters.
fn with_adapters(name: &str, count: usize, kernel: &str) -> String {
    node(1, |json| {
        json["hostname"] = name.into();
        json["kernel"] = kernel.into();
        json["devices"].as_array_mut().unwrap().truncate(count);
    })
}

#[test]
fn each_kind_of_node_is_compared_apart() {
    let big = (1..5).map(|number| with_adapters(&format!("n{number}"), 7, "6.8"));
    let small = [("n5", "5.15"), ("n6", "5.15"), ("n7", "5.4")];
    let small = small.map(|(name, kernel)| with_adapters(name, 1, kernel));
    diff(&[&lines(big.chain(small))], "a")
        .exits(1)
        .says("host kernel: 5.4 (most have 5.15) on n7 There are 2 kinds")
        .says("3 hosts with 1 x MT4129 DEMO_4129: n5, n6, n7")
        .says("1 difference on 1 of 7 hosts");
}

#[test]
fn nodes_that_lost_adapters_are_no_kind_of_their_own() {
    let sound: Vec<_> = (1..9).map(|n| with_adapters(&format!("gpu{n}"), 7, "6.8")).collect();
    for (stem, adapters, kinds) in [("gpu", 4, 1), ("gpu", 1, 1), ("gpu", 0, 1), ("store", 1, 2)] {
        let others =
            [11, 12].map(|number| with_adapters(&format!("{stem}{number}"), adapters, "6.8"));
        let ran = diff(&[&lines(sound.clone()), &lines(others)], "a b --json");
        assert_eq!(ran.json()["kinds"].as_array().unwrap().len(), kinds, "{stem} {adapters}");
        ran.exits(i32::from(kinds == 1));
    }
}

#[test]
fn a_launchers_chatter_is_not_a_host() {
    let (one, two) = (node(1, |_| ()), node(2, |_| ()));
    let (head, tail) = one.split_at(1024);
    let key = "Warning: Permanently added 'n1' (ED25519) to the list of known hosts.";
    let rule = "---------------";
    for stream in [
        format!("n1: {key}\nn1: {one}\nn2: Welcome to n2\nn2: {two}\n"),
        format!("{rule}\nn1\n{rule}\n{key}\n{one}\n{rule}\nn2\n{rule}\n{two}\n"),
        format!(
            "srun: job 7 has been allocated resources\n0: {head}\nsrun: Step created\n\
             slurmstepd: error: TMPDIR is not writable\n0: slurmstepd: error: no cgroup\n\
             1: {two}\n0: {tail}\n"
        ),
        format!("{key}\n{one}\n{two}\n"),
        format!("[{one},{two}]"),
    ] {
        diff(&[&stream], "- < a").ok().says("2 snapshots compared, with 0 differences.");
    }
    let stray = format!("{one}\nSegmentation fault\n{two}\n");
    diff(&[&stray], "a").exits(1).says("a: it has a line that is no snapshot: Segmentation fault");
}

#[test]
fn a_dead_host_is_quoted() {
    let stream = format!(
        "n1: {}\nn5: ssh: connect to host n5 port 22: Connection timed out\n\
         pdsh@head: n5: ssh exited with exit code 255\nn6: bash: ibv: command not found\n\
         pdsh@head: n7: command timeout\nn2: {}\nn8: {{\"schema_version\":1,\n",
        node(1, |_| ()),
        node(2, |_| ())
    );
    assert_eq!(
        diff(&[&stream], "--json - < a").exits(1).json()["unreadable"],
        json!([
            {"origin": "n5", "cause": "ssh: connect to host n5 port 22: Connection timed out"},
            {"origin": "n6", "cause": "bash: ibv: command not found"},
            {"origin": "n7", "cause": "command timeout"},
            {"origin": "n8", "cause": "it is truncated"},
        ])
    );
}

#[test]
fn what_a_folder_holds_besides_files_is_named() {
    let script = ". && mkdir rack2 && ln -s gone link && mkfifo pipe && $IBV diff .";
    diff(&[&node(1, |_| ()), &node(2, |_| ())], script)
        .exits(1)
        .says("./link: its link is broken")
        .says("./pipe: it is not a plain file")
        .says("./rack2: it is a folder");
}
