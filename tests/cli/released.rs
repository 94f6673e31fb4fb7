//! Holds the product to its releases. `tests/samples/release-1` has the flags that the manual of
//! commit 40dbb47 showed, and its JSON schemas. `release-2` has files that commit 25973fb
//! saved or read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::*;

fn sample(name: &str) -> PathBuf {
    Path::new(ROOT).join("tests/samples").join(name)
}

/// A line is a command, a colon and its flags. `=` marks one that takes a value, and lists any
/// values that it offered.
#[test]
fn every_flag_is_still_accepted() {
    let root = ibv::command();
    for line in fs::read_to_string(sample("release-1/flags.txt")).unwrap().lines() {
        let (name, flags) = line.split_once(": ").unwrap();
        let find =
            |command: &'_ clap::Command, word| command.find_subcommand(word).unwrap().clone();
        let command =
            name.split(' ').skip(1).fold(root.clone(), |command, word| find(&command, word));
        for flag in flags.split(' ') {
            let (spelling, values) =
                flag.split_once('=').map_or((flag, None), |(s, v)| (s, Some(v)));
            let argument = command.get_arguments().find(|argument| is_spelled(argument, spelling));
            let argument = argument.unwrap_or_else(|| panic!("{name} has lost {spelling}"));
            assert_eq!(argument.get_action().takes_values(), values.is_some(), "{name} {flag}");
            let offered = argument.get_possible_values();
            for value in values.unwrap_or_default().split(',').filter(|value| !value.is_empty()) {
                assert!(offered.iter().any(|known| known.matches(value, true)), "{name} {flag}");
            }
        }
    }
}

fn is_spelled(argument: &clap::Arg, spelling: &str) -> bool {
    let longs = argument.get_long_and_visible_aliases().unwrap_or_default();
    longs.iter().any(|long| spelling == format!("--{long}"))
        || argument.get_short().is_some_and(|short| spelling == format!("-{short}"))
}

/// For each key's path, the JSON types that it may have; `absent` if it may be left out.
type Keys = BTreeMap<String, BTreeSet<String>>;

fn collect_keys(root: &Value, schema: &Value, path: &str, keys: &mut Keys) {
    if let Some(reference) = schema["$ref"].as_str() {
        collect_keys(root, root.pointer(&reference[1..]).unwrap(), path, keys);
    }
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    for choice in list("anyOf").chain(list("oneOf")).chain(list("allOf")) {
        collect_keys(root, choice, path, keys);
    }
    let types = list("type").chain([&schema["type"]]).filter_map(Value::as_str);
    keys.entry(path.to_owned()).or_default().extend(types.map(str::to_owned));
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        collect_keys(root, property, &path, keys);
        if !list("required").any(|required| required == name) {
            keys.entry(path).or_default().insert("absent".into());
        }
    }
    for (key, step) in [("items", "[]"), ("additionalProperties", ".*")] {
        if schema[key].is_object() {
            collect_keys(root, &schema[key], &format!("{path}{step}"), keys);
        }
    }
}

fn keys_of(schema: &Value) -> Keys {
    let mut keys = Keys::new();
    collect_keys(schema, schema, "", &mut keys);
    keys
}

/// Every test's JSON is held to today's schemas, so what holds of them holds of the output.
#[test]
fn every_json_key_is_still_there_with_its_type() {
    let current: BTreeMap<_, _> = ibv::schemas().into_iter().collect();
    let mut count = 0;
    for line in fs::read_to_string(sample("release-1/schemas.jsonl")).unwrap().lines() {
        let (name, released): (String, Value) = serde_json::from_str(line).unwrap();
        let now = keys_of(current[&*name].as_value());
        for (path, types) in keys_of(&released) {
            let types_now = now.get(&path).unwrap_or_else(|| panic!("{name} has lost {path}"));
            assert!(types_now.is_subset(&types), "{name}{path} was {types:?}, is {types_now:?}");
            count += 1;
        }
    }
    assert!(count > 800, "only {count} keys were compared");
}

#[track_caller]
fn assert_kept(saved: &Value, now: &Value) {
    match saved {
        Value::Object(keys) => {
            for (key, value) in keys.iter().filter(|(key, _)| *key != "source") {
                assert_kept(value, &now[key]);
            }
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().unwrap().len(), items.len());
            for (position, item) in items.iter().enumerate() {
                assert_kept(item, &now[position]);
            }
        }
        _ => assert_eq!(saved, now),
    }
}

/// A saved fabric or run is judged anew, so its verdict may differ. Its facts may not.
#[track_caller]
fn assert_opens_whole(command: &str, file: &Path, judged: &[&str]) {
    let text = fs::read_to_string(file).unwrap();
    let documents = |text: &str| -> Vec<Value> {
        serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect()
    };
    let mut saved = documents(&text);
    for document in &mut saved {
        document.as_object_mut().unwrap().retain(|key, _| !judged.contains(&key.as_str()));
    }
    let opened = ibv(&format!("{command} --json --from")).arg(file).run();
    assert_kept(&saved.into(), &documents(&opened.stdout).into());
}

fn saved_files_open_whole(first: &Path, second: &Path) {
    for (folder, mark) in [(first, "-v1"), (second, "")] {
        assert_opens_whole("snapshot", &folder.join(format!("snapshot{mark}.json")), &[]);
        assert_opens_whole("asyncwatch", &folder.join(format!("events{mark}.jsonl")), &[]);
        assert_opens_whole("fabric", &folder.join(format!("fabric{mark}.json")), &["findings"]);
    }
    assert_opens_whole("cluster", &second.join("cluster.json"), &["culprits", "notes"]);

    let mut against_the_list = ibv("fabric --from");
    against_the_list.arg(second.join("fabric.json")).arg("--expect").arg(second.join("cables.csv"));
    against_the_list.run().exits(1).says("host5 (line 9), sm (line 2), sw1 (line 2)");
}

#[test]
fn our_samples_open_whole() {
    saved_files_open_whole(&sample(""), &sample("release-2"));
}

#[test]
#[ignore = "needs ../shared"]
fn the_files_that_the_releases_saved_open_whole() {
    let released = Path::new(ROOT).join("../shared/released");
    saved_files_open_whole(&released, &released.join("25973fb"));
}

#[test]
fn a_hang_or_a_crash_that_it_saved_in_words_is_critical() {
    for (words, fault) in [("no answer within 8s", "hung"), ("crashed (SIGKILL)", "crashed")] {
        let mut saved: Value =
            serde_json::from_slice(&fs::read(sample("snapshot-v1.json")).unwrap()).unwrap();
        saved["devices"][0]["unreadable"] = json!({"sysfs": words});
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, saved.to_string()).unwrap();
        let open = |command| ibv(command).arg("--from").arg(file.path()).run();
        assert_eq!(open("snapshot").json()["devices"][0]["read_fault"], fault);
        let findings = open("doctor --json").exits(2).json()["findings"].take();
        assert_has(&findings[0], json!({"rule": "stack.devices", "status": "critical"}));
    }
}

#[test]
fn the_manual_lists_every_stage_and_cause() {
    let manual = fs::read_to_string(Path::new(ROOT).join("docs/scripting.md")).unwrap();
    let (_, schema) = ibv::schemas().into_iter().find(|(name, _)| *name == "error").unwrap();
    for kind in ["Stage", "Cause"] {
        for value in schema.as_value()["$defs"][kind]["enum"].as_array().unwrap() {
            assert!(manual.contains(&format!("`{}`", value.as_str().unwrap())), "{kind} {value}");
        }
    }
}
