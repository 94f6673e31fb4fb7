//! The rules of `docs/architecture.md` that a reading of the source can hold.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::ROOT;

/// From the top down.
const LAYERS: &[&str] = &[
    "cli", "cluster", "render", "report", "doctor", "files", "selftest", "traffic", "connect",
    "control", "subnet", "host", "soft", "sys", "wire", "advice", "model",
];

/// These know the model and no device.
const JUDGING: &[&str] = &["render", "report", "doctor", "files"];
const DEVICES: &[&str] =
    &["selftest", "traffic", "connect", "control", "subnet", "host", "soft", "sys"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The layers that a file names against the rules. Its own tests may name any.
fn forbidden_imports(layer: &str, source: &str) -> Vec<String> {
    let code = source.split("#[cfg(test)]\nmod tests").next().unwrap();
    let rank = |name: &str| LAYERS.iter().position(|known| *known == name);
    let is_allowed = |target: &&str| {
        let reaches_a_device = JUDGING.contains(&layer) && DEVICES.contains(target);
        rank(target) >= rank(layer) && !reaches_a_device
    };
    // A braced list of layers gives an empty name, and is refused: one `use` a layer can be read.
    let targets = code.split("crate::").skip(1).flat_map(|path| {
        path.split(|character: char| !character.is_alphanumeric() && character != '_').next()
    });
    targets.filter(|target| !is_allowed(target)).map(str::to_owned).collect()
}

#[test]
fn imports_point_only_down() {
    for entry in fs::read_dir(Path::new(ROOT).join("src")).unwrap().flatten() {
        let layer = entry.file_name().into_string().unwrap();
        if !entry.path().is_dir() || layer == "bin" {
            continue;
        }
        assert!(LAYERS.contains(&&*layer), "src/{layer} has no place among the layers");
        for file in sources(&entry.path()) {
            let forbidden = forbidden_imports(&layer, &fs::read_to_string(&file).unwrap());
            assert!(forbidden.is_empty(), "{} imports {forbidden:?}", file.display());
        }
    }
}

#[test]
fn an_import_that_points_up_is_seen() {
    let source = "use crate::model::Host;\nuse crate::sys;\nfn f() { crate::cli::main(); }";
    assert_eq!(forbidden_imports("host", source), ["cli"]);
    assert_eq!(forbidden_imports("doctor", source), ["sys", "cli"]);
    assert_eq!(forbidden_imports("host", "use crate::{cli, sys};"), [""]);
}

#[test]
fn the_manual_draws_the_same_layers() {
    let manual = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let diagram = manual.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    let drawn = diagram.lines().filter_map(|line| line.split(' ').next()?.strip_suffix('/'));
    assert_eq!(drawn.collect::<Vec<_>>(), LAYERS);
}

/// rustfmt leaves a whole statement alone, and says nothing, when one line of it cannot fit.
#[test]
fn no_line_is_too_long_for_rustfmt() {
    let mut long = Vec::new();
    for file in sources(&Path::new(ROOT).join("src")) {
        for (line, number) in fs::read_to_string(&file).unwrap().lines().zip(1..) {
            if line.chars().count() > 100 {
                long.push(format!("{}:{number}", file.display()));
            }
        }
    }
    assert!(long.is_empty(), "{long:#?}");
}
