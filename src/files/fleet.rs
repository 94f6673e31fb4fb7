//! Snapshots from files, folders and launchers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::input;
use super::snapshot::{self, MOST_BYTES, Refusal};
use crate::model::{Host, text};

/// Told where each snapshot came from, and the host or why it could not be read.
pub type Take<'a> = &'a mut dyn FnMut(String, Result<Host, String>);

pub fn read(path: &Path, take: Take) {
    let Ok(folder) = path.read_dir() else { return read_file(path, take) };
    let visible =
        folder.flatten().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut files: Vec<PathBuf> =
        visible.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.sort_by(|a, b| text::natural_order(&a.to_string_lossy(), &b.to_string_lossy()));
    files.iter().for_each(|file| read_file(file, take));
}

/// `srun -l`, `pdsh` and `clush` put a label and a colon before each line.
fn split_label(line: &str) -> (&str, &str) {
    match line.split_once(':').filter(|(label, _)| !label.contains(['{', '"'])) {
        Some((label, rest)) => (label.trim(), rest.strip_prefix(' ').unwrap_or(rest)),
        None => ("", line),
    }
}

fn read_file(path: &Path, take: Take) {
    let file = if path == "-" { "stdin".into() } else { path.display().to_string() };
    let origin = |label: &str, number: usize| match (label, number) {
        ("", 1) => file.clone(),
        ("", _) => format!("{file}, line {number}"),
        _ => label.to_owned(),
    };
    let parse = |content: &str| snapshot::parse(content).map(|snapshot| snapshot.host);
    // An indented snapshot has many lines, and srun breaks a long line into labelled pieces.
    let mut unfinished = BTreeMap::<String, (usize, String)>::new();
    let (mut waiting, mut indented, mut any) = (0, false, false);
    for line in input::lines(path, MOST_BYTES) {
        let (number, line) = match line {
            Ok(line) if waiting as u64 <= MOST_BYTES => line,
            Ok(_) => return take(file, Err("it is larger than 256 MiB".into())),
            Err(error) => return take(file, Err(text::cause(&error))),
        };
        indented |= !std::mem::replace(&mut any, true) && line.trim() == "{";
        let (label, piece) = if indented { ("", &*line) } else { split_label(&line) };
        let piece = piece.trim_end_matches(['\r', '\n']);
        let (start, mut content) = unfinished.remove(label).unwrap_or((number, String::new()));
        waiting -= content.len();
        content += piece;
        let may_go_on = indented || (!label.is_empty() && content.starts_with('{'));
        let may_be_whole = if indented { piece == "}" } else { content.ends_with('}') };
        match (may_be_whole || !may_go_on).then(|| parse(&content)) {
            Some(parsed) if !may_go_on || !matches!(parsed, Err(Refusal::Truncated)) => {
                take(origin(label, start), parsed.map_err(|refusal| refusal.to_string()))
            }
            _ => {
                waiting += content.len();
                unfinished.insert(label.to_owned(), (start, content));
            }
        }
    }
    unfinished.iter().for_each(|(label, (start, content))| {
        take(origin(label, *start), parse(content).map_err(|refusal| refusal.to_string()))
    });
    if !any {
        take(file, Err("it is empty".into()));
    }
}
