//! What a reader of the manual would click on or type.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::*;

pub fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(ROOT);
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|page| page.unwrap().path());
    let paths = docs.chain(["README.md", "CONTRIBUTING.md"].map(|name| root.join(name)));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn has_anchor(page: &Path, anchor: &str) -> bool {
    let anchor_of = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    let text = fs::read_to_string(page).unwrap();
    text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor)
}

#[test]
fn every_link_leads_somewhere() {
    for (page, text) in pages() {
        for link in text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_there = target.exists() && (anchor.is_empty() || has_anchor(&target, anchor));
            assert!(is_there, "{} links to {link}", page.display());
        }
    }
}

#[test]
fn every_flag_that_follows_a_command_is_one_of_its_own() {
    let mut program = ibv::command();
    program.build();
    let mut checked = 0;
    for (page, text) in pages() {
        for rest in text.split("ibv ").skip(1) {
            let call = rest.split(['`', '\n', '|', '>', '#', ';', '"', ')']).next().unwrap();
            let mut command = &program;
            for word in call.split_whitespace() {
                command = command.find_subcommand(word).unwrap_or(command);
                let names_word = |argument: &clap::Arg| {
                    argument.get_long().is_some_and(|long| word == format!("--{long}"))
                        || argument.get_short().is_some_and(|short| word == format!("-{short}"))
                };
                if word.starts_with('-') && word != "-" && command.get_name() != "ibv" {
                    let is_known = command.get_arguments().any(names_word);
                    assert!(is_known, "{} has `ibv {call}`", page.display());
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 50, "only {checked} flags were found");
}
