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
        json!([{"host": "gpu-1 (b)", "subject": "mlx5_0/1", "field": "lid", "value": "99", "expected": "10"}])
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
