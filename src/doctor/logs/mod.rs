//! The errors of a job's logs, added up: which came first, and whom they blame.

mod first_cause;
mod reader;
mod rules;
mod suspects;
mod suspicious;
mod writers;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::engine::is_ignored;
use super::outcome::skipped;
use crate::model::log::{LoggedError, LoggedTime, OtherFault, SetupFault, Symptom, Weight, Writer};
use crate::model::{Finding, Subject};
use crate::wire::log::envelope::Line;
use crate::wire::log::{Context, Fact, Reading};
pub use reader::FileReader;
pub use rules::RULES;
pub use suspects::{Suspect, Suspects};
use suspicious::SuspiciousLines;
use writers::Writers;

/// Of one error's hosts, devices and vendor codes, and of the kinds of error, this many are kept.
const MAX_KEPT: usize = 1000;
const MAX_QUOTED: usize = 400;

const TCP: Symptom = Symptom::Other(OtherFault::Tcp);

/// It is a cause, or else harmless: NCCL tries its next plugin.
const NO_FABRIC_PROVIDER: Symptom = Symptom::Setup(SetupFault::NoFabricProvider);

#[derive(Clone)]
pub struct Occurrence {
    pub file: Option<String>,
    pub line: u64,
    pub writer: Writer,
    pub text: String,
    pub device: Option<String>,
    pub peer: Option<String>,
    time: Option<LoggedTime>,
}

impl Occurrence {
    fn new(file: Option<&str>, line: &Line) -> Self {
        Self {
            file: file.map(str::to_owned),
            line: line.number,
            writer: line.writer.clone(),
            text: format!("{:.MAX_QUOTED$}", line.text),
            device: None,
            peer: None,
            time: line.time,
        }
    }
}

pub struct Tally {
    pub symptom: Symptom,
    /// That of its weightiest line.
    pub weight: Weight,
    pub count: u64,
    /// The first of that weight. `None` for an error that was only asked about.
    pub first: Option<Occurrence>,
    last_time: Option<LoggedTime>,
    /// In the file of the first.
    last_line: u64,
    pub hosts: BTreeSet<String>,
    pub devices: BTreeSet<String>,
    pub vendor_codes: BTreeMap<u32, u64>,
}

#[derive(Default)]
pub struct LogAnalysis {
    /// The lines of these rules are passed over as they come, so that they blame no peer and hide
    /// no other line.
    ignored: Vec<String>,
    /// How many were read.
    pub lines: u64,
    /// How much was read line by line, and not only where it has a word of note.
    bytes_read_whole: usize,
    /// In the order in which they were met.
    tallies: Vec<Tally>,
    positions: HashMap<Symptom, usize>,
    pub writers: Writers,
    pub suspects: Suspects,
    suspects_over_tcp: Suspects,
    suspicious: SuspiciousLines,
    contexts: HashSet<Context>,
    hosts_over_rdma: BTreeSet<String>,
    /// The peers of the kernel's storage controllers.
    targets: HashMap<String, String>,
    /// What was given and not read, each with its reason.
    pub unread: Vec<String>,
    /// Files that are no logs, such as checkpoints.
    pub skipped: Vec<String>,
}

/// What the errors come to.
pub struct Judgement<'a> {
    pub analysis: &'a LogAnalysis,
    pub cause: Option<&'a Tally>,
    /// The cause first, then the earliest, and the flushed completions last.
    pub errors: Vec<&'a Tally>,
    pub suspects: &'a Suspects,
    /// What sound runs print too.
    pub notices: Vec<&'a Tally>,
    /// With no cause, the lines that look like a failure.
    pub suspicious: Vec<&'a Occurrence>,
}

impl LogAnalysis {
    pub fn ignoring(rules: &[String]) -> Self {
        Self { ignored: rules.to_vec(), ..Self::default() }
    }

    pub fn add_lookup(&mut self, symptom: Symptom) {
        self.tally(symptom, Weight::Failure).into_iter().for_each(|tally| tally.count += 1);
    }

    /// Whether a status or an errno was asked about, and no log read.
    pub fn is_lookup(&self) -> bool {
        self.tallies.first().is_some_and(|tally| tally.first.is_none())
    }

    fn add(&mut self, file: Option<&str>, line: &Line, reading: Reading) {
        let is_known = matches!(reading, Reading::Error(_));
        self.writers.add(&line.writer, is_known || !line.has_doubtful_label);
        match reading {
            Reading::Error(error) => self.add_error(file, line, error),
            Reading::Suspicious => self.add_suspicious(file, line),
            Reading::Fact(Fact::Context(context)) => {
                self.contexts.insert(context);
                keep(
                    &mut self.hosts_over_rdma,
                    host(line).filter(|_| context == Context::OverRdma),
                );
            }
            Reading::Fact(Fact::Address(address)) => {
                self.writers.add_address(&line.writer, address)
            }
            Reading::Fact(Fact::Rank(rank)) => self.writers.add_rank(&line.writer, rank),
            Reading::Fact(Fact::Target { controller, address })
                if self.targets.len() < MAX_KEPT =>
            {
                self.targets.insert(controller.to_owned(), address.to_owned());
            }
            _ => {}
        }
    }

    pub fn add_suspicious(&mut self, file: Option<&str>, line: &Line) {
        if !is_ignored(rules::SUSPICIOUS, &self.ignored) {
            self.suspicious.add(line.message(), || Occurrence::new(file, line));
        }
    }

    fn add_error(&mut self, file: Option<&str>, line: &Line, error: LoggedError) {
        let LoggedError { symptom, weight, vendor_code, device, mut peer } = error;
        if is_ignored(rules::of(symptom), &self.ignored) {
            return;
        }
        if weight > Weight::Notice && symptom != NO_FABRIC_PROVIDER {
            self.add_suspicious(file, line);
        }
        let target = device.and_then(|device| self.targets.get(device)).cloned();
        peer.host = peer.host.or(target.as_deref());
        let host = host(line);
        if symptom.is_rdma() && !symptom.is_flush() && weight > Weight::Notice {
            self.suspects.blame(peer, host.or(file));
        } else if symptom == TCP {
            self.suspects_over_tcp.blame(peer, host.or(file));
        }
        self.writers.add_peer(line);

        let Some(tally) = self.tally(symptom, weight) else { return };
        tally.count += 1;
        keep(&mut tally.hosts, host);
        keep(&mut tally.devices, device);
        if let Some(code) = vendor_code.filter(|_| tally.vendor_codes.len() < MAX_KEPT) {
            *tally.vendor_codes.entry(code).or_default() += 1;
        }
        let is_first = |first: &Occurrence| is_before(line.time, first.time);
        if weight > tally.weight
            || (weight == tally.weight && tally.first.as_ref().is_none_or(is_first))
        {
            let (device, peer) = (device.map(str::to_owned), peer.address());
            tally.first = Some(Occurrence { device, peer, ..Occurrence::new(file, line) });
            tally.weight = weight;
        }
        if tally.first.as_ref().is_some_and(|first| first.file.as_deref() == file) {
            tally.last_line = line.number;
        }
        if !is_before(line.time, tally.last_time) {
            tally.last_time = line.time;
        }
    }

    fn tally(&mut self, symptom: Symptom, weight: Weight) -> Option<&mut Tally> {
        if self.tallies.len() < MAX_KEPT && !self.positions.contains_key(&symptom) {
            self.positions.insert(symptom, self.tallies.len());
            self.tallies.push(Tally {
                symptom,
                weight,
                count: 0,
                first: None,
                last_time: None,
                last_line: 0,
                hosts: BTreeSet::new(),
                devices: BTreeSet::new(),
                vendor_codes: BTreeMap::new(),
            });
        }
        self.tallies.get_mut(*self.positions.get(&symptom)?)
    }

    /// Whether each host that told of this lack used RDMA after all, through another plugin.
    fn found_a_device(&self, lack: &Tally) -> bool {
        self.contexts.contains(&Context::OverRdma)
            && !self.contexts.contains(&Context::OverTcp)
            && lack.hosts.is_subset(&self.hosts_over_rdma)
    }

    pub fn judge(&self) -> Judgement<'_> {
        let ordered = first_cause::in_order(&self.tallies, |tally| tally.first.as_ref());
        let counts = |tally: &Tally| {
            let is_excused = tally.symptom == NO_FABRIC_PROVIDER && self.found_a_device(tally);
            tally.weight > Weight::Notice && !is_excused
        };
        let counted: Vec<_> = ordered.iter().copied().filter(|tally| counts(tally)).collect();
        let cause = first_cause::find(&counted).or_else(|| first_cause::fallback_to_tcp(self));
        let is_cause = |tally: &Tally| cause.is_some_and(|cause| cause.symptom == tally.symptom);
        let is_error = |tally: &&Tally| counts(tally) || is_cause(tally);
        let (mut errors, notices): (Vec<_>, _) = ordered.into_iter().partition(is_error);
        errors.sort_by_key(|tally| (!is_cause(tally), tally.symptom.is_flush()));
        let lines = self.suspicious.lines().filter(|_| cause.is_none());
        let suspicious = first_cause::in_order(lines, |line| Some(line));
        let is_of_tcp = cause.is_some_and(|cause| cause.symptom == TCP);
        let suspects = if is_of_tcp { &self.suspects_over_tcp } else { &self.suspects };
        Judgement { analysis: self, cause, errors, suspects, notices, suspicious }
    }
}

impl Judgement<'_> {
    pub fn examine(&self) -> Vec<Finding> {
        RULES.run(&self.analysis.ignored, |rule| match self.analysis.is_lookup() {
            true => vec![(Subject::Log, skipped("no log was given"))],
            false => (rule.check)(self, rule.name),
        })
    }
}

fn host(line: &Line) -> Option<&str> {
    line.writer.host.as_deref().or(line.writer.label.as_deref())
}

fn is_before(time: Option<LoggedTime>, other: Option<LoggedTime>) -> bool {
    time.zip(other).and_then(|(time, other)| time.seconds_until(other)) > Some(0.0)
}

fn keep(names: &mut BTreeSet<String>, name: Option<&str>) {
    if let Some(name) = name.filter(|name| names.len() < MAX_KEPT && !names.contains(*name)) {
        names.insert(name.to_owned());
    }
}
