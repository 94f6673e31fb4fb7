//! One kind of error of a log: where it came first, what it means, and its likely causes.

use itertools::Itertools;
use serde::Serialize;

use crate::advice::errors::{self, Explanation, Scene};
use crate::doctor::logs::{LogAnalysis, Occurrence, Tally};
use crate::model::log::Symptom;
use crate::model::text;
use crate::report::{Document, Text, Tone};
use crate::wire::log::errno_name;

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct ErrorRow<'a> {
    /// `completion`, `call`, `errno`, `event`, `connection`, `kernel`, `setup` or `vague`. What
    /// is not of RDMA is `other`, or an `effect` of any failure.
    kind: &'static str,
    /// Its name within that kind, such as `retry_exc_err` or `register_memory`.
    status: String,
    /// The number of a completion's status, or an errno.
    code: Option<i64>,
    pub count: u64,
    /// Whether it only follows from another error.
    pub consequence: bool,
    pub meaning: &'static str,
    /// The likeliest first.
    causes: Vec<&'static str>,
    /// For each cause, the command that shows whether it is the one.
    next: Vec<String>,
    pub first: Option<LineRow<'a>>,
    /// Those that logged it.
    hosts: Vec<&'a str>,
    devices: Vec<&'a str>,
    vendor_codes: Vec<VendorRow>,
    #[serde(skip)]
    pub title: String,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct LineRow<'a> {
    file: Option<&'a str>,
    line: u64,
    pub host: Option<&'a str>,
    pub rank: Option<u32>,
    pub text: &'a str,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct VendorRow {
    code: u32,
    count: u64,
    /// Null unless a public source gives one.
    meaning: Option<&'static str>,
}

/// A name in snake case as words.
fn spaced(name: &str) -> String {
    let is_initials = |word: &str| ["gpu", "cuda", "tcp", "gid"].contains(&word);
    name.split('_').map(|it| if is_initials(it) { it.to_uppercase() } else { it.into() }).join(" ")
}

/// Its kind, its name, its number, and a title for people.
fn names(symptom: Symptom) -> (&'static str, String, Option<i64>, String) {
    let errno =
        |code| errno_name(code).map_or(format!("errno {code}"), |name| format!("{name} ({code})"));
    let named = |kind, name: String| (kind, name.clone(), None, spaced(&name));
    match symptom {
        Symptom::Completion(status) => {
            let title = format!("status {}, {}", status.0, status.words());
            ("completion", status.to_string(), Some(status.0.into()), title)
        }
        Symptom::Call(verb, code) => {
            let reason = code.map(|code| format!(": {}", errno(code))).unwrap_or_default();
            let title = format!("cannot {}{reason}", spaced(&verb.to_string()));
            ("call", verb.to_string(), code.map(i64::from), title)
        }
        Symptom::Errno(code) => (
            "errno",
            errno_name(code).unwrap_or("unknown").to_lowercase(),
            Some(code.into()),
            errno(code),
        ),
        Symptom::Event(kind) => ("event", kind.to_string(), None, format!("event {kind}")),
        Symptom::Connection(kind) => {
            ("connection", kind.to_string(), None, format!("connection manager: {kind}"))
        }
        Symptom::Kernel(event) => ("kernel", event.to_string(), None, format!("kernel: {event}")),
        Symptom::Silence => named("connection", "silent_peer".into()),
        Symptom::Setup(fault) => named("setup", fault.to_string()),
        Symptom::Vague => ("vague", "rdma_error".into(), None, "an error of RDMA".into()),
        Symptom::Other(fault) => named("other", fault.to_string()),
        Symptom::Effect(effect) => named("effect", effect.to_string()),
    }
}

impl<'a> LineRow<'a> {
    pub fn of(
        Occurrence { file, line, writer, text, .. }: &'a Occurrence,
        analysis: &'a LogAnalysis,
    ) -> Self {
        let host = analysis.writers.host_of(writer);
        Self { file: file.as_deref(), line: *line, host, rank: writer.rank, text }
    }

    /// `line 7 of job.out`.
    pub fn place(&self) -> String {
        let file = self.file.map(|file| format!(" of {file}")).unwrap_or_default();
        format!("line {}{file}", self.line)
    }
}

impl<'a> ErrorRow<'a> {
    /// `scene` fills in the commands.
    pub fn new(
        tally: &'a Tally,
        analysis: &'a LogAnalysis,
        scene: Scene,
        consequence: bool,
    ) -> Self {
        let (kind, status, code, title) = names(tally.symptom);
        let Explanation { meaning, causes } = errors::explain(tally.symptom);
        let vendor = |(&code, &count)| {
            let meaning = match tally.symptom {
                Symptom::Completion(status) => errors::vendor_code(status, code),
                _ => None,
            };
            VendorRow { code, count, meaning }
        };
        Self {
            kind,
            status,
            code,
            count: tally.count,
            consequence,
            meaning,
            causes: causes.iter().map(|(cause, _)| *cause).collect(),
            next: causes.iter().map(|(_, command)| scene.fill(command)).collect(),
            first: tally.first.as_ref().map(|first| LineRow::of(first, analysis)),
            hosts: analysis.writers.resolved(&tally.hosts),
            devices: tally.devices.iter().map(String::as_str).collect(),
            vendor_codes: tally.vendor_codes.iter().map(vendor).collect(),
            title,
        }
    }

    pub fn write(&self, document: &mut Document) {
        document.paragraph(Tone::Plain, self.meaning);
        let list = |names: &[&str]| (!names.is_empty()).then(|| text::short_list(names, 6));
        let vendor = |it: &VendorRow| {
            format!(
                "{} ({:#x}): {}",
                it.code,
                it.code,
                it.meaning.unwrap_or("no public source explains it")
            )
        };
        let vendor_codes: Vec<_> = self.vendor_codes.iter().take(4).map(vendor).collect();
        document.known_fields([
            ("lines", (self.count > 1).then(|| self.count.to_string())),
            ("hosts", list(&self.hosts)),
            ("devices", list(&self.devices)),
            ("vendor code", (!vendor_codes.is_empty()).then(|| vendor_codes.join("; "))),
        ]);
        for ((cause, command), number) in self.causes.iter().zip(&self.next).zip(1..) {
            document.labelled(Text::plain(format!("{number}. ")), Text::plain(cause));
            document.labelled(Text::new(Tone::Faint, "   run: "), Text::new(Tone::Strong, command));
        }
    }
}
