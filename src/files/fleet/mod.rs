//! Snapshots from files, folders and launchers.

mod labels;
mod pieces;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::input;
use super::snapshot::{self, MAX_BYTES};
use crate::model::host::Host;
use crate::model::text;
use labels::{Labels, Line};
use pieces::Pieces;

/// Past this many labels, the input is not a launcher's.
const MAX_LABELS: usize = 200_000;

/// Told where each snapshot came from, and the host or why it could not be read.
pub type Take<'a> = &'a mut dyn FnMut(String, Result<Host, String>);

pub fn read(path: &Path, take: Take) {
    if !path.is_dir() {
        return read_file(path, take);
    }
    let cause = match visible_entries(path) {
        Ok(files) if files.is_empty() => "the folder is empty".to_owned(),
        Ok(files) => return files.iter().for_each(|file| read_entry(file, take)),
        Err(error) => text::cause(&error),
    };
    take(path.display().to_string(), Err(cause));
}

pub fn visible_entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort_by(|a, b| text::natural_order(&a.to_string_lossy(), &b.to_string_lossy()));
    Ok(paths)
}

fn read_entry(path: &Path, take: Take) {
    let cause = match path.metadata() {
        Ok(found) if found.is_file() => return read_file(path, take),
        Ok(found) if found.is_dir() => "it is a folder; name it too to have it read".to_owned(),
        // To open a pipe would wait for ever.
        Ok(_) => "it is not a plain file".to_owned(),
        Err(error) if path.is_symlink() => format!("its link is broken: {}", text::cause(&error)),
        Err(error) => text::cause(&error),
    };
    take(path.display().to_string(), Err(cause));
}

/// What has come from one host. The lines with no label count as one more.
#[derive(Default)]
struct Sender {
    pieces: Pieces,
    /// The line on which the unfinished snapshot began.
    start: usize,
    gave_something: bool,
    /// The last that it said, other than a snapshot.
    said: Option<String>,
    /// The first that the launcher said of it.
    reported: Option<String>,
}

fn read_file(path: &Path, take: Take) {
    let file = if path.as_os_str() == "-" { "stdin".into() } else { path.display().to_string() };
    let mut stream = Stream { file, senders: BTreeMap::new(), unfinished_bytes: 0, take };
    let mut labels = Labels::default();
    for line in input::lines(path, MAX_BYTES) {
        let (number, line) = match line {
            Ok(line) => line,
            Err(error) => return stream.give_up(text::cause(&error)),
        };
        if line.contains('\0') {
            return stream.give_up("it is binary, or UTF-16 without a byte order mark".into());
        }
        match labels.read(line.trim_end_matches(['\r', '\n'])) {
            Line::From { label, text } => stream.add(label, number, text),
            Line::About { label, text } => {
                let sender = stream.senders.entry(label.to_owned()).or_default();
                sender.reported.get_or_insert_with(|| quote(text));
            }
            Line::Chatter => {}
        }
        if stream.unfinished_bytes as u64 > MAX_BYTES || stream.senders.len() > MAX_LABELS {
            return stream.give_up(format!(
                "it has more than {MAX_LABELS} labels, or 256 MiB of unfinished snapshots"
            ));
        }
    }
    stream.finish();
}

struct Stream<'a> {
    file: String,
    senders: BTreeMap<String, Sender>,
    unfinished_bytes: usize,
    take: Take<'a>,
}

impl Stream<'_> {
    fn add(&mut self, label: &str, number: usize, text: &str) {
        let sender = self.senders.entry(label.to_owned()).or_default();
        self.unfinished_bytes -= sender.pieces.len();
        if sender.pieces.is_empty() {
            sender.start = number;
        }
        let found = sender.pieces.add(text);
        for object in &found.objects {
            let host = snapshot::parse(object).map(|snapshot| snapshot.host);
            let host = host.map_err(|refusal| refusal.to_string());
            (self.take)(origin(&self.file, label, sender.start), host);
            sender.gave_something = true;
            sender.start = number;
        }
        self.unfinished_bytes += sender.pieces.len();
        if found.other.contains("\":") {
            let cause = "it is a part of a snapshot whose beginning is missing".to_owned();
            (self.take)(origin(&self.file, label, number), Err(cause));
            sender.gave_something = true;
        } else if !found.other.is_empty() {
            sender.said = Some(quote(found.other));
        }
    }

    fn give_up(self, cause: String) {
        (self.take)(self.file, Err(cause));
    }

    /// Only a label that gave no snapshot is reported, in its own words if it had any.
    fn finish(self) {
        let Self { file, senders, take, .. } = self;
        let has_labels = senders.keys().any(|label| !label.is_empty());
        if senders.is_empty() {
            take(file.clone(), Err("it holds no snapshot".into()));
        }
        for (label, sender) in senders {
            let words = sender.said.or(sender.reported);
            if !sender.pieces.is_empty() {
                take(origin(&file, &label, sender.start), Err("it is truncated".into()));
            } else if !label.is_empty() && !sender.gave_something {
                take(label, Err(words.unwrap_or("it gave no snapshot".into())));
            } else if let Some(words) = words.filter(|_| !has_labels) {
                // With no launcher, a stray line is the user's own.
                take(file.clone(), Err(format!("it has a line that is no snapshot: {words}")));
            } else if !has_labels && !sender.gave_something {
                take(file.clone(), Err("it holds no snapshot".into()));
            }
        }
    }
}

fn origin(file: &str, label: &str, number: usize) -> String {
    match (label, number) {
        ("", 1) => file.to_owned(),
        ("", _) => format!("{file}, line {number}"),
        _ => label.to_owned(),
    }
}

fn quote(words: &str) -> String {
    format!("{:.200}", words.trim())
}
