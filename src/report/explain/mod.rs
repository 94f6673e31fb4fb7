//! `ibv explain`: the first cause, the peers that are blamed, what each error means, and what to
//! do.

mod error;

use serde::Serialize;

use super::findings::Findings;
use super::{Cell, Document, Report, Table, Text, Tone};
use crate::advice::errors::{self, Scene};
use crate::doctor::logs::{Judgement, LogAnalysis, Suspect, Tally};
use crate::doctor::verdict;
use crate::model::log::{LogVerdict, Symptom};
use crate::model::{Gid, text};
use error::{ErrorRow, LineRow};

const MAX_SUSPECTS_SHOWN: usize = 10;
const MAX_ERRORS_SHOWN: usize = 20;
const MAX_ERRORS_EXPLAINED: usize = 3;

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Explained<'a> {
    /// Null for a status or an errno that was only looked up.
    verdict: Option<LogVerdict>,
    /// The line of the first cause or, if the log is unexplained, the first suspicious one.
    first: Option<LineRow<'a>>,
    /// Those of the job that the log names.
    hosts: Vec<&'a str>,
    /// How many were read.
    lines: u64,
    /// What was not, and why.
    unread: Vec<&'a str>,
    /// With no cause: the first and the last few lines that look like a failure.
    suspicious: Vec<LineRow<'a>>,
    /// Those of RDMA. The first cause leads, and the flushed completions come last.
    errors: Vec<ErrorRow<'a>>,
    /// Those that are not of RDMA, in the same order.
    other_errors: Vec<ErrorRow<'a>>,
    /// What sound runs print too. It has decided nothing.
    notices: Vec<ErrorRow<'a>>,
    /// The most blamed first.
    suspects: Vec<SuspectRow<'a>>,
    /// What to do, if the likeliest cause is the one.
    fix: Option<&'static str>,
    /// Lines for a shell, which test that cause.
    next: Vec<String>,
    notes: Vec<String>,
    /// Of every rule.
    findings: Findings<'a>,
    #[serde(skip)]
    has_other_cause: bool,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct SuspectRow<'a> {
    /// As the log has it: an IP address, a name, or `LID 12`.
    address: &'a str,
    gid: Option<Gid>,
    /// From `--fleet`, or from the log itself.
    host: Option<&'a str>,
    device: Option<&'a str>,
    port: Option<u8>,
    /// The lines that name it, and the hosts that wrote them.
    count: u64,
    blamed_by: usize,
}

impl<'a> SuspectRow<'a> {
    fn of(suspect: &'a Suspect, analysis: &'a LogAnalysis) -> Self {
        let found = suspect.matches.first().filter(|_| suspect.matches.len() == 1);
        let port = found.and_then(|(_, port)| port.as_ref());
        Self {
            address: &suspect.address,
            gid: suspect.gid(),
            host: found.map(|(host, _)| &**host).or(analysis.writers.host_at(&suspect.address)),
            device: port.map(|(device, _)| &**device).or(suspect.device.as_deref()),
            port: port.map(|(_, number)| *number),
            count: suspect.count,
            blamed_by: suspect.accusers,
        }
    }

    /// What ssh can reach it by. A LID or a link-local GID is no such thing.
    fn name(&self) -> Option<&'a str> {
        let is_reachable = |it: &&str| !it.starts_with("LID ") && !it.starts_with("fe80:");
        self.host.or(Some(self.address).filter(is_reachable))
    }
}

/// Where the peers are to blame, the scene is between the most blamed one and a host that blames
/// it.
fn scene<'a>(
    tally: &'a Tally,
    analysis: &'a LogAnalysis,
    suspects: &[SuspectRow<'a>],
) -> Scene<'a> {
    let Some(first) = &tally.first else { return Scene::default() };
    let writers = &analysis.writers;
    let named = first.peer.as_deref();
    let suspect = match tally.symptom {
        Symptom::Effect(_) => None,
        symptom if symptom.blames_peer() => suspects.first(),
        _ => suspects.iter().find(|suspect| Some(suspect.address) == named),
    };
    let of_effect =
        named.filter(|_| !tally.symptom.is_rdma()).map(|it| writers.host_at(it).unwrap_or(it));
    let peer = suspect.and_then(SuspectRow::name).or(of_effect);
    let mut hosts =
        writers.host_of(&first.writer).into_iter().chain(writers.resolved(&tally.hosts));
    let host = hosts.find(|host| Some(*host) != peer);
    let is_writer = host == writers.host_of(&first.writer) || tally.devices.len() == 1;
    Scene {
        host,
        device: first.device.as_deref().filter(|it| is_writer && !it.starts_with("nvme")),
        peer,
        peer_device: suspect.and_then(|suspect| suspect.device),
        log: first.file.as_deref(),
    }
}

fn notes_on_suspects(analysis: &LogAnalysis, ranked: &[&Suspect]) -> Vec<String> {
    let shared = ranked.iter().take(MAX_SUSPECTS_SHOWN).filter(|it| it.matches.len() > 1);
    let of_shared = |suspect: &&Suspect| {
        let hosts = text::list(suspect.matches.iter().map(|(host, _)| host));
        format!("Several hosts have the address {}, among them {hosts}.", suspect.address)
    };
    let uncounted = Some(analysis.suspects.uncounted).filter(|&lines| lines > 0);
    let of_uncounted = |lines| format!("The peers of {lines} lines were too many to count.");
    shared.map(of_shared).chain(uncounted.map(of_uncounted)).collect()
}

impl<'a> Explained<'a> {
    pub fn new(judgement: &Judgement<'a>, findings: Findings<'a>, mut notes: Vec<String>) -> Self {
        let Judgement { analysis, cause, .. } = *judgement;
        let ranked = judgement.suspects.ranked();
        notes.extend(notes_on_suspects(analysis, &ranked));
        let suspects: Vec<_> = ranked.into_iter().map(|it| SuspectRow::of(it, analysis)).collect();
        let is_of_other = cause.is_some_and(|cause| !cause.symptom.is_rdma());
        let row = |tally: &&'a Tally| {
            let Tally { symptom, .. } = **tally;
            let is_cause = cause.is_some_and(|cause| cause.symptom == symptom);
            let follows = symptom.may_follow() && !is_cause && (is_of_other || !symptom.is_rdma());
            let scene = scene(tally, analysis, &suspects);
            ErrorRow::new(tally, analysis, scene, follows || symptom.is_flush())
        };
        let (errors, other_errors): (Vec<_>, Vec<_>) =
            judgement.errors.iter().partition(|tally| tally.symptom.is_rdma());
        let first =
            cause.and_then(|it| it.first.as_ref()).or(judgement.suspicious.first().copied());
        let lead = cause.or(judgement.errors.first().copied()).filter(|_| first.is_some());
        let next = lead.map(|tally| scene(tally, analysis, &suspects).next(tally.symptom));
        Self {
            verdict: (!analysis.is_lookup()).then(|| verdict::log(findings.all, cause.is_some())),
            first: first.map(|line| LineRow::of(line, analysis)),
            hosts: analysis.writers.hosts(),
            lines: analysis.lines,
            unread: analysis.unread.iter().chain(&analysis.skipped).map(String::as_str).collect(),
            suspicious: judgement.suspicious.iter().map(|it| LineRow::of(it, analysis)).collect(),
            errors: errors.iter().map(row).collect(),
            other_errors: other_errors.iter().map(row).collect(),
            notices: judgement.notices.iter().map(row).collect(),
            fix: first.map(|_| cause.map_or(errors::TELL_MORE, |cause| errors::fix(cause.symptom))),
            next: next.unwrap_or_default(),
            suspects,
            notes,
            findings,
            has_other_cause: is_of_other,
        }
    }

    fn write_verdict(&self, document: &mut Document) {
        let lines = text::count(self.lines as usize, "line");
        let at_first = |error: &ErrorRow| {
            let Some(first) = &self.first else { return error.title.clone() };
            let rank = first.rank.map(|rank| format!(", in rank {rank}")).unwrap_or_default();
            let host = first.host.map(|host| format!(", on {host}")).unwrap_or_default();
            format!("{}{rank}{host}, in {}", error.title, first.place())
        };
        let cause = if self.has_other_cause { &self.other_errors } else { &self.errors }.first();
        let (tone, verdict, detail) = match (self.verdict, cause) {
            (None, _) => return,
            (Some(LogVerdict::Rdma), Some(error)) if error.consequence => {
                (Tone::Bad, "only consequences", at_first(error))
            }
            (Some(LogVerdict::Rdma), Some(error)) => (Tone::Bad, "RDMA", at_first(error)),
            (Some(LogVerdict::NotRdma), Some(error)) => {
                (Tone::Warning, "not RDMA", at_first(error))
            }
            (Some(LogVerdict::Sound), _) => {
                (Tone::Good, "sound", format!("nothing in {lines} looks like a failure"))
            }
            _ => (
                Tone::Warning,
                "unexplained",
                format!("nothing in {lines} tells whether it was RDMA"),
            ),
        };
        document.verdict(tone, verdict, self.findings.headline(detail));
        if let Some(first) = self.first.as_ref().filter(|_| self.suspicious.is_empty()) {
            document.line(Tone::Faint, first.text);
        }
    }

    fn write_suspicious(&self, document: &mut Document) {
        for line in &self.suspicious {
            document.line(Tone::Faint, format!("{}:", line.place()));
            document.line(Tone::Plain, format!("  {}", line.text));
        }
    }

    /// The first few errors on the side of the cause are explained, and the rest only named.
    fn write_errors(&self, document: &mut Document) {
        let (own, others) = match self.has_other_cause || self.errors.is_empty() {
            true => (&self.other_errors, &self.errors),
            false => (&self.errors, &self.other_errors),
        };
        let telling = own.iter().skip(1).take_while(|error| !error.consequence);
        let explained = own.len().min(1 + telling.take(MAX_ERRORS_EXPLAINED - 1).count());
        for error in &own[..explained] {
            document.section(&error.title, |section| error.write(section));
        }
        let named = |error: &ErrorRow| {
            format!("{} ({})", error.title, text::count(error.count as usize, "line"))
        };
        let (consequences, rest): (Vec<_>, Vec<_>) =
            own[explained..].iter().chain(others).partition(|error| error.consequence);
        document.gap();
        for (label, errors) in [("Also logged", rest), ("Set aside as consequences", consequences)]
        {
            let names: Vec<_> = errors.into_iter().take(MAX_ERRORS_SHOWN).map(named).collect();
            if !names.is_empty() {
                document.paragraph(Tone::Faint, format!("{label}: {}.", names.join("; ")));
            }
        }
        for notice in &self.notices {
            let label = Text::new(Tone::Faint, "Sound runs log this too: ");
            document.labelled(label, Text::new(Tone::Faint, notice.meaning));
        }
    }

    fn write_suspects(&self, document: &mut Document) {
        let row = |it: &SuspectRow| {
            let number = it.port.map(|port| format!("/{port}")).unwrap_or_default();
            let port = it.device.map(|device| format!("{device}{number}"));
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
        self.write_verdict(document);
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
        self.write_errors(document);
        self.notes.iter().for_each(|note| document.paragraph(Tone::Warning, note));
        self.findings.write_if_verbose(document);
        if let Some(fix) = self.fix {
            document.gap();
            document.advice("fix", fix);
        }
        if !self.next.is_empty() {
            document
                .advice("next", format!("test the likeliest cause:\n  {}", self.next.join("\n  ")));
        }
    }
}
