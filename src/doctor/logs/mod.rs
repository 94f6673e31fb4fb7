//! The errors of a log, added up: which came first, and whom they blame.

mod rules;
mod suspects;
mod suspicious;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::engine::is_ignored;
use super::outcome::skipped;
use crate::model::log::{LoggedError, LoggedTime, Symptom};
use crate::model::{Finding, Subject};
use crate::wire::log::{self, alarms, origin};
pub use rules::{FIND_THE_CAUSE, RULES};
pub use suspects::{Suspect, Suspects};
use suspicious::SuspiciousLines;

/// Of one error's hosts, devices and vendor codes, and of the kinds of error, this many are kept.
const MAX_KEPT: usize = 1000;
const MAX_QUOTED: usize = 400;

/// UCX names the peer on the line after the error. Other ranks' lines may come between.
const MAX_LINES_TO_A_PEER: u64 = 8;

#[derive(Clone)]
pub struct Occurrence {
    pub file: Option<String>,
    pub line: u64,
    pub host: Option<String>,
    pub text: String,
    time: Option<LoggedTime>,
}

impl Occurrence {
    fn new(file: Option<&str>, number: u64, line: &str) -> Self {
        Self {
            file: file.map(str::to_owned),
            line: number,
            host: origin::host(line).map(str::to_owned),
            text: format!("{:.MAX_QUOTED$}", line.trim()),
            time: origin::time(line),
        }
    }
}

pub struct Tally {
    pub symptom: Symptom,
    pub count: u64,
    /// `None` for an error that was only asked about.
    pub first: Option<Occurrence>,
    pub hosts: BTreeSet<String>,
    pub devices: BTreeSet<String>,
    pub vendor_codes: BTreeMap<u32, u64>,
}

/// The last error that named no peer.
struct Unblamed {
    line: u64,
    host: Option<String>,
    symptom: Symptom,
}

#[derive(Default)]
pub struct LogAnalysis {
    /// The lines of these rules are passed over as they come, so that they blame no peer and hide
    /// no other line.
    ignored: Vec<String>,
    /// How many were read.
    pub lines: u64,
    /// In the order in which they were met.
    tallies: Vec<Tally>,
    positions: HashMap<Symptom, usize>,
    pub suspects: Suspects,
    unblamed: Option<Unblamed>,
    suspicious: SuspiciousLines,
    /// What was given and not read, each with its reason.
    pub unread: Vec<String>,
}

impl LogAnalysis {
    pub fn ignoring(rules: &[String]) -> Self {
        Self { ignored: rules.to_vec(), ..Self::default() }
    }

    pub fn add_lookup(&mut self, symptom: Symptom) {
        self.tally(symptom).into_iter().for_each(|tally| tally.count += 1);
    }

    pub fn add_line(&mut self, file: Option<&str>, number: u64, line: &str) {
        let Some(error) = log::error_in(line) else { return self.add_peer(number, line) };
        if is_ignored(rules::of(error.symptom), &self.ignored) {
            return;
        }
        let writer = origin::host(line);
        let host = writer.or(file);
        let LoggedError { symptom, vendor_code, device, peer } = error;
        let is_blamed = !symptom.is_consequence() && self.suspects.blame(peer, host);
        if !is_blamed && (line.contains(" UCX ") || line.contains("(synd ")) {
            self.unblamed = Some(Unblamed { line: number, host: host.map(str::to_owned), symptom });
        }

        let Some(tally) = self.tally(symptom) else { return };
        tally.count += 1;
        keep(&mut tally.hosts, writer);
        keep(&mut tally.devices, device);
        if let Some(code) = vendor_code.filter(|_| tally.vendor_codes.len() < MAX_KEPT) {
            *tally.vendor_codes.entry(code).or_default() += 1;
        }
        let time = origin::time(line);
        if tally.first.as_ref().is_none_or(|first| is_before(time, first.time)) {
            tally.first = Some(Occurrence::new(file, number, line));
        }
    }

    /// A line that looks like a failure. It matters only while no RDMA error has been found.
    pub fn add_suspicious(&mut self, file: Option<&str>, number: u64, line: &str) {
        if self.tallies.is_empty() && !alarms::is_chatter(line) && !self.ignores(line) {
            self.suspicious.add(line, || Occurrence::new(file, number, line));
        }
    }

    /// For a line that is in no tally: if it has a known error, that error's rule is ignored.
    fn ignores(&self, line: &str) -> bool {
        is_ignored(rules::SUSPICIOUS, &self.ignored)
            || (!self.ignored.is_empty() && log::error_in(line).is_some())
    }

    pub fn suspicious(&self) -> impl Iterator<Item = &Occurrence> {
        self.suspicious.lines().filter(|_| self.tallies.is_empty())
    }

    /// Whether a status or an errno was asked about, and no log read.
    pub fn is_lookup(&self) -> bool {
        self.tallies.first().is_some_and(|tally| tally.first.is_none())
    }

    pub fn examine(&self) -> Vec<Finding> {
        RULES.run(&self.ignored, |rule| match self.is_lookup() {
            true => vec![(Subject::Log, skipped("no log was given"))],
            false => (rule.check)(self, rule.name),
        })
    }

    fn add_peer(&mut self, number: u64, line: &str) {
        let is_near = |error: &mut Unblamed| number.abs_diff(error.line) <= MAX_LINES_TO_A_PEER;
        if line.contains("[rqpn ")
            && let Some(error) = self.unblamed.take_if(is_near)
            && !error.symptom.is_consequence()
        {
            self.suspects.blame(log::peer(line), origin::host(line).or(error.host.as_deref()));
        }
    }

    fn tally(&mut self, symptom: Symptom) -> Option<&mut Tally> {
        if self.tallies.len() < MAX_KEPT && !self.positions.contains_key(&symptom) {
            self.positions.insert(symptom, self.tallies.len());
            self.tallies.push(Tally {
                symptom,
                count: 0,
                first: None,
                hosts: BTreeSet::new(),
                devices: BTreeSet::new(),
                vendor_codes: BTreeMap::new(),
            });
        }
        self.tallies.get_mut(*self.positions.get(&symptom)?)
    }

    /// The earliest first, and the consequences last. Where their times cannot all be compared,
    /// the order is that of the log.
    pub fn errors(&self) -> Vec<&Tally> {
        let time = |tally: &Tally| tally.first.as_ref()?.time;
        let (mut errors, consequences): (Vec<_>, Vec<_>) =
            self.tallies.iter().partition(|tally| !tally.symptom.is_consequence());
        let are_comparable =
            |a: &&Tally| time(a).zip(time(errors[0])).and_then(|(a, b)| a.is_before(b)).is_some();
        if errors.iter().all(are_comparable) {
            errors.sort_by(|a, b| is_before(time(b), time(a)).cmp(&is_before(time(a), time(b))));
        }
        errors.into_iter().chain(consequences).collect()
    }
}

fn is_before(time: Option<LoggedTime>, other: Option<LoggedTime>) -> bool {
    time.zip(other).and_then(|(time, other)| time.is_before(other)) == Some(true)
}

fn keep(names: &mut BTreeSet<String>, name: Option<&str>) {
    if let Some(name) = name.filter(|name| names.len() < MAX_KEPT && !names.contains(*name)) {
        names.insert(format!("{name:.253}"));
    }
}
