//! Committed files that the code generates. `UPDATE=1 cargo test generated` rewrites them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::common::*;

fn updating() -> bool {
    std::env::var_os("UPDATE").is_some()
}

fn assert_folder_holds(folder: &str, expected: BTreeMap<String, String>) {
    let folder = Path::new(ROOT).join(folder);
    if updating() {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        expected.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    }
    let read = |file: fs::DirEntry| {
        (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap())
    };
    let found: BTreeMap<_, _> = fs::read_dir(&folder).unwrap().flatten().map(read).collect();
    assert!(found == expected, "{} is stale: UPDATE=1 cargo test generated", folder.display());
}

#[test]
fn completions_are_fresh() {
    let script = |(shell, name): (&str, &str)| {
        (name.to_owned(), ibv("completions").arg(shell).run().ok().stdout)
    };
    let shells = [("bash", "ibv.bash"), ("zsh", "_ibv"), ("fish", "ibv.fish")];
    assert_folder_holds("completions", shells.map(script).into());
}

#[test]
fn completion_offers_each_flag_its_own_values() {
    let offered = |line: &str| {
        let script = format!(
            "source <($IBV completions bash); COMP_WORDS=(ibv {line} ''); \
             COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _ibv ibv '' ${{COMP_WORDS[-2]}} || true; echo ${{COMPREPLY[*]}}"
        );
        shell(&script).current_dir(ROOT).run().ok().stdout
    };
    assert!(offered("doctor --ignore-rule").starts_with("stack.devices stack.driver"));
    assert!(offered("fabric --ignore-rule").starts_with("fabric.no_master_sm"));
    assert_eq!(offered("doctor --expect-link-layer"), "infiniband ethernet\n");
    assert_eq!(offered("pingpong --mtu"), "256 512 1024 2048 4096\n");
    assert_eq!(offered("pingpong --timeout"), "\n");
    assert!(offered("doctor --expect").contains("Cargo.toml"));
}

#[test]
fn man_pages_are_fresh() {
    fn add(command: &clap::Command, pages: &mut BTreeMap<String, String>) {
        let extra = command.get_after_help().unwrap().to_string();
        // `help` has no page of its own to cite.
        let hide_help = |sub: clap::Command| {
            let is_help = sub.get_name() == "help";
            sub.hide(is_help)
        };
        let shown = command.clone().after_help(None::<&str>).mut_subcommands(hide_help);
        let page = clap_mangen::Man::new(shown);
        let mut roff = Vec::new();
        page.render(&mut roff).unwrap();
        let mut roff = String::from_utf8(roff).unwrap();
        // The help's closing sections become sections of their own, with their lines kept.
        for section in extra.split("\n\n") {
            let (title, body) = section.trim().split_once(":\n").unwrap();
            let body = body.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq");
            roff += &format!(".SH \"{}\"\n.nf\n{body}\n.fi\n", title.to_uppercase());
        }
        assert!(roff.contains("EXAMPLES") && roff.contains("EXIT STATUS"));
        pages.insert(page.get_filename(), roff);
        command
            .get_subcommands()
            .filter(|sub| sub.get_name() != "help")
            .for_each(|sub| add(sub, pages));
    }
    let mut pages = BTreeMap::new();
    add(&ibv::command(), &mut pages);
    for word in pages.values().flat_map(|roff| roff.split_whitespace()) {
        if let Some(cited) = word.strip_suffix("(1)") {
            assert!(pages.contains_key(&format!("{}.1", cited.replace('\\', ""))), "{word}");
        }
    }
    assert_folder_holds("man", pages);
}

/// A `console` block that begins `$ ibv --demo` holds that command's real output.
#[test]
fn the_manual_shows_real_output() {
    const START: &str = "```console\n$ ibv --demo ";
    for (path, text) in crate::manual::pages().into_iter().filter(|(_, it)| it.contains(START)) {
        let mut pieces = text.split(START);
        let mut fresh = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (arguments, rest) = piece.split_once('\n').unwrap();
            let output = ibv(&format!("--demo {arguments}")).run().stdout;
            fresh += &format!("{START}{arguments}\n{output}{}", &rest[rest.find("```").unwrap()..]);
        }
        if updating() {
            fs::write(&path, &fresh).unwrap();
        }
        assert!(updating() || text == fresh, "{path:?} is stale: UPDATE=1 cargo test generated");
    }
}

#[test]
fn schemas_are_fresh() {
    let file = |(name, schema): (&str, schemars::Schema)| {
        (format!("{name}.json"), format!("{:#}\n", schema.as_value()))
    };
    assert_folder_holds("schemas", ibv::schemas().into_iter().map(file).collect());
}

#[test]
fn the_package_has_a_link_for_each_stock_name() {
    let (ours, packaged) = (tempfile::tempdir().unwrap(), Path::new(ROOT).join("packaging/links"));
    ibv("install-links --json").arg(ours.path()).run().ok().json();
    let names = |folder: &Path| {
        fs::read_dir(folder)
            .unwrap()
            .flatten()
            .map(|link| link.file_name())
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(names(ours.path()), names(&packaged));
}

/// The forms that no other test reads as JSON.
#[test]
fn every_form_of_output_fits_its_schema() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for arguments in [
        "devinfo --list",
        "doctor --env",
        "counters",
        &format!("snapshot --output {}", file.path().display()),
    ] {
        assert_eq!(ibv(&format!("--demo --json {arguments}")).run().ok().json()["source"], "demo");
    }
}
