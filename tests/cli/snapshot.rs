use std::fs;
use std::path::Path;

use crate::common::tree::Tree;
use crate::common::*;

fn from(file: &Path, arguments: &str) -> Ran {
    ibv(arguments).arg("--from").arg(file).run()
}

#[test]
fn every_listing_reads_the_same_from_a_snapshot() {
    let tree = Tree::new();
    let file = tree.infiniband(0).roce(1, &["10.0.0.1"]).path("saved.json");
    ibv("snapshot -o")
        .arg(&file)
        .env("SYSFS_PATH", tree.path(""))
        .run()
        .ok()
        .says("Saved 2 devices");
    for command in ["devices", "devinfo -v", "gid --all", "pkey --all"] {
        assert_eq!(from(&file, command).ok().stdout, tree.ibv(command).run().stdout, "{command}");
    }
    assert_eq!(from(&file, "devices --json").json()["source"], "file");
}

#[test]
fn encodings_and_line_ends_do_not_matter() {
    let clean = format!("{:#}\n", ibv("--demo snapshot").run().ok().json());
    let utf16 = || "\u{feff}".encode_utf16().chain(clean.encode_utf16());
    let file = tempfile::NamedTempFile::new().unwrap();
    let expected = ibv("--demo devinfo -v").run().stdout;
    for bytes in [
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        utf16().flat_map(u16::to_le_bytes).collect(),
        utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        fs::write(&file, bytes).unwrap();
        assert_eq!(from(file.path(), "devinfo -v").ok().stdout, expected);
    }
}

#[test]
fn a_bad_snapshot_is_refused_with_its_cause() {
    let good = ibv("--demo snapshot").run().stdout;
    let file = tempfile::NamedTempFile::new().unwrap();
    for (content, cause) in [
        (good[..good.len() / 2].to_owned(), "it is truncated"),
        (good.replace("\"schema_version\":1", "\"schema_version\":2"), "version, 2, is newer"),
        (ibv("--demo devices --json").run().stdout, "not the output of ibv snapshot"),
        (String::new(), "it is empty"),
        (format!("n1: {good}"), "it begins with 'n1: {"),
        (format!("```json\n{good}```"), "it begins with '```json'"),
        (format!("{good}{good}"), "it holds more than one object"),
        (format!("{good}Connection to n1 closed."), "followed by 'Connection to n1 closed.'"),
        (format!("{}\n{}", &good[..80], &good[80..]), "as when a terminal has wrapped it"),
        (good.replace(r#""lid":140"#, r#""lid":"140""#), "expected u16"),
        ("[".repeat(10_000), "cannot read the snapshot"),
        ("{}".repeat(300_000), "more than 250000 objects"),
    ] {
        fs::write(&file, content).unwrap();
        assert_eq!(
            from(file.path(), "devices --json").exits(2).says(cause).json()["error"]["stage"],
            "read_snapshot"
        );
    }
    file.as_file().set_len((256 << 20) + 1).unwrap();
    from(file.path(), "devices").exits(2).says("larger than 256 MiB");
    from(Path::new("/dev/zero"), "devices").exits(2).says("binary");
}

#[test]
fn a_failed_write_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("host.json"), "old").unwrap();
    let script = "trap '' XFSZ; ulimit -f 1; $IBV --demo snapshot -o host.json";
    shell(script).current_dir(&folder).run().exits(2).says("cannot write host.json");
    assert_eq!(fs::read_to_string(folder.path().join("host.json")).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn numbers_that_jq_has_rounded_read_back() {
    let whole = ibv("--demo snapshot").run().stdout;
    let expected = ibv("--demo devinfo -v").run().stdout;
    let file = tempfile::NamedTempFile::new().unwrap();
    for largest in ["18446744073709552000", "1.8446744073709552e+19"] {
        let rounded = whole
            .replace("18446744073709551615", largest)
            .replace("18446744073709547520", "18446744073709548000")
            .replace("9223372036854775807", "9223372036854776000");
        fs::write(&file, rounded).unwrap();
        assert_eq!(from(file.path(), "devinfo -v").ok().stdout, expected);
    }
    fs::write(&file, whole.replace("18446744073709551615", "-1")).unwrap();
    from(file.path(), "devinfo").exits(2).says("-1 is not a whole number of 64 bits");
}
