//! `ibv explain`: the first error, the peers that are blamed, and what each error means.

use serde::Serialize;

use super::findings::Findings;
use super::{Cell, Document, Report, Table, Text, Tone};
use crate::advice::errors::{self, Explanation};
use crate::doctor::logs::{FIND_THE_CAUSE, LogAnalysis, Occurrence, Suspect, Tally};
use crate::doctor::verdict;
use crate::model::log::{LogVerdict, Symptom, Verb};
use crate::model::{Gid, text};
use crate::wire::log::errno_name;

const MAX_SUSPECTS_SHOWN: usize = 10;
const MAX_ERRORS_SHOWN: usize = 20;

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Explained<'a> {
    /// Null for a status or an errno that was only looked up.
    verdict: Option<LogVerdict>,
    /// How many were read.
    lines: u64,
    /// What was not, and why.
    unread: &'a [String],
    /// With no RDMA error: the first and the last few lines that look like a failure.
    suspicious: Vec<LineRow<'a>>,
    /// The earliest first, and the consequences last.
    errors: Vec<ErrorRow<'a>>,
    /// The most blamed first.
    suspects: Vec<SuspectRow<'a>>,
    notes: Vec<String>,
    /// Of every rule.
    findings: Findings<'a>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct ErrorRow<'a> {
    /// `completion`, `call`, `errno`, `event`, `connection`, `kernel` or `setup`.
    kind: &'static str,
    /// Its name within that kind, such as `retry_exc_err` or `register_memory`.
    status: String,
    /// The number of a completion's status, or an errno.
    code: Option<i64>,
    count: u64,
    /// Whether it only follows from another error.
    consequence: bool,
    meaning: &'static str,
    /// The likeliest first.
    causes: Vec<&'static str>,
    /// For each cause, the command that shows whether it is the one.
    next: Vec<&'static str>,
    first: Option<LineRow<'a>>,
    /// Those that logged it.
    hosts: Vec<&'a str>,
    devices: Vec<&'a str>,
    vendor_codes: Vec<VendorRow>,
    #[serde(skip)]
    title: String,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct LineRow<'a> {
    file: Option<&'a str>,
    line: u64,
    host: Option<&'a str>,
    text: &'a str,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct VendorRow {
    code: u32,
    count: u64,
    /// Null unless a public source gives one.
    meaning: Option<&'static str>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct SuspectRow<'a> {
    /// As the log has it: an IP address, a name, or `LID 12`.
    address: &'a str,
    gid: Option<Gid>,
    /// With `--fleet`.
    host: Option<&'a str>,
    device: Option<&'a str>,
    port: Option<u8>,
    /// The lines that name it, and the hosts that wrote them.
    count: u64,
    blamed_by: usize,
}

/// Its kind, its name, its number, and a title for people.
fn names(symptom: Symptom) -> (&'static str, String, Option<i64>, String) {
    let errno =
        |code| errno_name(code).map_or(format!("errno {code}"), |name| format!("{name} ({code})"));
    let setup = |name: &str, title: &str| ("setup", name.into(), None, title.into());
    match symptom {
        Symptom::Completion(status) => {
            let title = format!("status {}, {}", status.0, status.words());
            ("completion", status.to_string(), Some(status.0.into()), title)
        }
        Symptom::Call(verb, code) => {
            let (name, action) = match verb {
                Verb::OpenDevice => ("open_device", "open device"),
                Verb::RegisterMemory => ("register_memory", "register memory"),
                Verb::CreateQueue => ("create_queue", "create queue"),
                Verb::Connect => ("connect", "connect"),
                Verb::Other => ("call_a_verb", "call a verb"),
            };
            let reason = code.map(|code| format!(": {}", errno(code))).unwrap_or_default();
            ("call", name.into(), code.map(i64::from), format!("cannot {action}{reason}"))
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
        Symptom::NoDevice => setup("no_device", "no device"),
        Symptom::PortDown => setup("port_down", "port down"),
        Symptom::BadGid => setup("bad_gid", "bad gid"),
        Symptom::Memlock => setup("memlock_limit", "memlock limit"),
    }
}

impl<'a> LineRow<'a> {
    fn of(Occurrence { file, line, host, text, .. }: &'a Occurrence) -> Self {
        Self { file: file.as_deref(), line: *line, host: host.as_deref(), text }
    }

    /// `line 7 of job.out`.
    fn place(&self) -> String {
        let file = self.file.map(|file| format!(" of {file}")).unwrap_or_default();
        format!("line {}{file}", self.line)
    }
}

impl<'a> ErrorRow<'a> {
    fn new(tally: &'a Tally) -> Self {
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
            consequence: tally.symptom.is_consequence(),
            meaning,
            causes: causes.iter().map(|(cause, _)| *cause).collect(),
            next: causes.iter().map(|(_, command)| *command).collect(),
            first: tally.first.as_ref().map(LineRow::of),
            hosts: tally.hosts.iter().map(String::as_str).collect(),
            devices: tally.devices.iter().map(String::as_str).collect(),
            vendor_codes: tally.vendor_codes.iter().map(vendor).collect(),
            title,
        }
    }

    fn write(&self, document: &mut Document) {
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

impl<'a> Explained<'a> {
    pub fn new(analysis: &'a LogAnalysis, findings: Findings<'a>, mut notes: Vec<String>) -> Self {
        let suspects = analysis.suspects.ranked();
        for shared in suspects.iter().take(MAX_SUSPECTS_SHOWN).filter(|it| it.matches.len() > 1) {
            let hosts = text::list(shared.matches.iter().map(|(host, _)| host));
            notes.push(format!(
                "Several hosts have the address {}, among them {hosts}.",
                shared.address
            ));
        }
        if analysis.suspects.uncounted > 0 {
            notes.push(format!(
                "The peers of {} lines were too many to count.",
                analysis.suspects.uncounted
            ));
        }
        let row = |suspect: &'a Suspect| {
            let found = suspect.matches.first().filter(|_| suspect.matches.len() == 1);
            let port = found.and_then(|(_, port)| port.as_ref());
            SuspectRow {
                address: &suspect.address,
                gid: suspect.gid(),
                host: found.map(|(host, _)| &**host),
                device: port.map(|(device, _)| &**device),
                port: port.map(|(_, number)| *number),
                count: suspect.count,
                blamed_by: suspect.accusers,
            }
        };
        let errors = analysis.errors().into_iter().map(ErrorRow::new).collect();
        Self {
            verdict: (!analysis.is_lookup()).then(|| verdict::log(findings.all)),
            lines: analysis.lines,
            unread: &analysis.unread,
            suspicious: analysis.suspicious().map(LineRow::of).collect(),
            errors,
            suspects: suspects.into_iter().map(row).collect(),
            notes,
            findings,
        }
    }

    fn write_first(&self, document: &mut Document, error: &ErrorRow, first: &LineRow) {
        let host = first.host.map(|host| format!(", on {host}")).unwrap_or_default();
        let verdict = if error.consequence { "only consequences" } else { "first error" };
        let detail = format!("{}{host}, in {}", error.title, first.place());
        document.verdict(Tone::Bad, verdict, self.findings.headline(detail));
        document.line(Tone::Faint, first.text);
    }

    fn write_without_errors(&self, document: &mut Document) {
        let lines = text::count(self.lines as usize, "line");
        if self.verdict == Some(LogVerdict::Sound) {
            let detail = format!("nothing in {lines} looks like a failure");
            document.verdict(Tone::Good, "sound", self.findings.headline(detail));
        } else {
            let detail =
                format!("ibv knows the wording of no error in {lines}, so it may be RDMA or not");
            document.verdict(Tone::Warning, "unexplained", self.findings.headline(detail));
        }
    }

    fn write_suspicious(&self, document: &mut Document) {
        for line in &self.suspicious {
            document.line(Tone::Faint, format!("{}:", line.place()));
            document.line(Tone::Plain, format!("  {}", line.text));
        }
        document.advice("next", FIND_THE_CAUSE);
    }

    fn write_suspects(&self, document: &mut Document) {
        let row = |it: &SuspectRow| {
            let port = it.device.zip(it.port).map(|(device, port)| format!("{device}/{port}"));
            let gid = it.gid.map(|gid| gid.ip().to_string()).filter(|gid| gid != it.address);
            [
                Cell::of(it.address),
                Cell::maybe(gid),
                Cell::maybe(it.host),
                Cell::maybe(port),
                Cell::of(text::count(it.blamed_by, "host")),
                Cell::of(it.count),
            ]
        };
        let titles = ["PEER", "GID", "HOST", "PORT", "BLAMED BY", "LINES"];
        let rows = self.suspects.iter().take(MAX_SUSPECTS_SHOWN).map(row);
        document.table(Table::new(titles, rows).optional(&["GID", "PORT", "HOST"]));
        document.more(self.suspects.len(), MAX_SUSPECTS_SHOWN);
    }
}

impl Report for Explained<'_> {
    fn write(&self, document: &mut Document) {
        match self.errors.first() {
            None => self.write_without_errors(document),
            Some(error @ ErrorRow { first: Some(first), .. }) if self.lines > 1 => {
                self.write_first(document, error, first);
            }
            Some(_) => {}
        }
        for what in self.unread.iter().take(MAX_ERRORS_SHOWN) {
            document.labelled(Text::new(Tone::Warning, "not read: "), Text::plain(what));
        }
        document.more(self.unread.len(), MAX_ERRORS_SHOWN);
        if !self.suspicious.is_empty() {
            document.section("What looks like the failure", |it| self.write_suspicious(it));
        }
        if !self.suspects.is_empty() {
            document.section("The peers that the errors name", |it| self.write_suspects(it));
        }
        let has_a_cause = self.errors.iter().any(|error| !error.consequence);
        for error in self.errors.iter().take(MAX_ERRORS_SHOWN) {
            if error.consequence && has_a_cause {
                let lines = text::count(error.count as usize, "flushed completion");
                document.gap();
                document.paragraph(
                    Tone::Faint,
                    format!("Set aside as consequences: {lines} (status 5)."),
                );
            } else {
                document.section(&error.title, |section| error.write(section));
            }
        }
        if !self.notes.is_empty() {
            document.gap();
        }
        self.notes.iter().for_each(|note| document.paragraph(Tone::Warning, note));
        self.findings.write_if_verbose(document);
    }
}
