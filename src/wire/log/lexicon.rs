//! Tells which lines of a log are worth reading, and what each message means.

use std::ops::Range;

use aho_corasick::{AhoCorasick, BuildError, MatchKind};

use super::envelope::{Level, Line};
use super::fields::{self, after, host_after, number_after};
use super::wordings::{Context, Meaning, Wording, Wordings};
use super::{alarms, calls, completions, events, kernel, vague};
use crate::model::host::{EventKind, KernelEvent, KernelLog};
use crate::model::log::{Effect, LoggedError, LoggedPeer, OtherFault, Symptom, Weight};

/// A line that matters has an alarming word, or one of these. A log is searched for up to 64 at
/// once, which is fastest if each begins with four bytes that are rare in ordinary lines.
#[rustfmt::skip]
const SIGNS: [&str; 64] = [
    "WARN", "Warning", "<warn>", "(synd ", "WR flushed", "_WC_", "_EVENT_", "ibv_", "rdma_",
    "sync event", "MEMLOCK", "GID ", "GID:", " HCA", "IB dev", "IB : No", "RDMA dev", "RNIC",
    "OpenFabrics", "InfiniBand", "_core ", "bnxt_en", "Link is Down", "Link DOWN", "set down",
    "FW STALL", "Port number", "units are", "OFI ", "ibwarn", "nvme nvme", "o2ib", "Bootstrap",
    "Init COMPLETE", "nNodes 1 ", "Using network", "t detect dev", "OOMK", "oom-kill", "oom_kill",
    "t Of Mem", "KILL", "on signal", "SIGSEGV", "SIGBUS", "No space", "o many open", "what():",
    "ismatch", "peermem", "nresponsive", "libibverbs", "libmlx5", "libuct_ib", "libfabric", "RTE ",
    "Open MPI", "MPI_ABORT", "symbol ", "fi_getinfo", "uplicate GPU", "ork completion",
    "selected pml", "fork() s",
];

/// The searches that together find every such line.
pub const SIEVES: usize = 2;

pub enum Reading<'a> {
    Error(LoggedError<'a>),
    Fact(Fact<'a>),
    /// It looks like a failure, and no more can be told.
    Suspicious,
    Nothing,
}

/// What a line tells of the job, and helps to understand its errors.
pub enum Fact<'a> {
    Context(Context),
    /// The writer's host has this IP address.
    Address(&'a str),
    /// The writer has this rank among some of the job's.
    Rank(u32),
    /// The kernel's storage controller has this peer.
    Target {
        controller: &'a str,
        address: &'a str,
    },
}

pub struct Lexicon {
    signs: AhoCorasick,
    alarms: AhoCorasick,
    wordings: Wordings,
}

impl Lexicon {
    pub fn new() -> Result<Self, BuildError> {
        let build =
            |words| AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words);
        Ok(Self {
            signs: build(&SIGNS[..])?,
            alarms: build(alarms::ALARMING_WORDS)?,
            wordings: Wordings::new()?,
        })
    }

    /// The first word in a log by which one of the sieves picks a line.
    pub fn find(&self, sieve: usize, log: &[u8]) -> Option<Range<usize>> {
        if sieve == 0 { self.signs.find(log).map(|it| it.range()) } else { self.find_alarm(log) }
    }

    fn find_alarm(&self, log: &[u8]) -> Option<Range<usize>> {
        let mut words = self.alarms.find_iter(log).map(|found| found.range());
        words.find(|word| !alarms::is_harmless(log, word.clone()))
    }

    pub fn begins_help(&self, line: &Line) -> bool {
        self.wordings.begins_help(line.message())
    }

    pub fn read<'a>(&self, line: &'a Line) -> Reading<'a> {
        let is_alarming = self.find_alarm(line.text.as_bytes()).is_some();
        let wording = self.wordings.find(&line.text, is_alarming);
        match wording.map(|it| it.meaning) {
            Some(Meaning::Harmless) => return Reading::Nothing,
            Some(Meaning::Context(context)) => return Reading::Fact(Fact::Context(context)),
            _ => {}
        }
        let message = line.message();
        let found =
            (!vague::is_source(message)).then(|| symptom(line, wording, is_alarming)).flatten();
        match found.map(|found| (found, fields::peer(message))) {
            Some(((symptom, weight), peer)) => Reading::Error(LoggedError {
                symptom,
                weight,
                vendor_code: completions::vendor_code(message),
                device: fields::device(message).or_else(|| controller(message)),
                peer: LoggedPeer { host: line.peer_rank_host().or(peer.host), ..peer },
            }),
            None if is_alarming && line.level != Level::Chatter => Reading::Suspicious,
            None if complains_of_rdma(line) => Reading::Suspicious,
            None => fact(message).map_or(Reading::Nothing, Reading::Fact),
        }
    }
}

/// The most telling comes first. A library's word for a cause says more than the call that failed,
/// and that call more than a fault that its errno's words suggest.
fn symptom(line: &Line, wording: Option<&Wording>, is_alarming: bool) -> Option<(Symptom, Weight)> {
    let (message, level) = (line.message(), line.level);
    let lower = &message.to_ascii_lowercase();
    let worded = wording.and_then(|it| it.meaning.symptom());
    if let Some(notice @ (_, Weight::Notice)) = worded {
        return Some(notice);
    }
    // NCCL repeats the errors of completions at its level INFO.
    if !line.text.contains("NCCL INFO")
        && let Some(status) = completions::status(message, lower)
    {
        return Some((Symptom::Completion(status), Weight::Failure));
    }
    if level == Level::Chatter {
        return None;
    }
    let has_failed = is_alarming && vague::tells_of_failure(&line.text.to_ascii_lowercase());
    let is_precise = |(symptom, _): &(Symptom, _)| symptom.is_rdma() && *symptom != Symptom::Vague;
    let weight = if level == Level::Error { Weight::Failure } else { Weight::Warning };
    let of_rdma = worded.filter(is_precise).or_else(|| {
        let symptom = events::event(message, lower)
            .or_else(|| calls::named(message, has_failed && level != Level::Info))
            .or_else(|| of_the_kernel(&line.text))
            .or_else(|| calls::described(message).filter(|_| has_failed && level != Level::Info))?;
        Some((symptom, weight.min(most_weight_of(symptom, &line.text))))
    });
    let is_vague = has_failed && vague::speaks_of_rdma(lower);
    // A program has survived what it only warns of.
    let counts = |(symptom, _): &(Symptom, _)| match symptom {
        Symptom::Other(OtherFault::HostMemory | OtherFault::GpuFailure) | Symptom::Vague => true,
        Symptom::Effect(Effect::LibraryError | Effect::Exit) if is_vague => false,
        _ => level == Level::Error,
    };
    let unworded = || {
        let symptom = if is_vague { Symptom::Vague } else { vague::exception(message, lower)? };
        (level == Level::Error).then_some((symptom, Weight::Failure))
    };
    of_rdma.or(worded.filter(counts)).or_else(unworded)
}

/// Such a line keeps a log from being sound, though it has no alarming word.
fn complains_of_rdma(line: &Line) -> bool {
    let lower = &line.message().to_ascii_lowercase();
    let complains =
        line.level == Level::Warning || (line.level == Level::Error && vague::denies(lower));
    complains && vague::speaks_of_rdma(lower)
}

fn of_the_kernel(text: &str) -> Option<Symptom> {
    let event = kernel::event(kernel::of_an_adapter(text)?)?;
    (event != KernelEvent::LinkUp).then_some(Symptom::Kernel(event))
}

/// These fail no job by themselves.
fn most_weight_of(symptom: Symptom, text: &str) -> Weight {
    match symptom {
        Symptom::Kernel(KernelEvent::SlotPower) => Weight::Notice,
        Symptom::Kernel(KernelEvent::LinkDown) if is_of_start_up(text) => Weight::Notice,
        Symptom::Kernel(KernelEvent::LinkDown | KernelEvent::PcieCorrected)
        | Symptom::Event(EventKind::GID_CHANGE) => Weight::Warning,
        _ => Weight::Failure,
    }
}

/// By the uptime that the kernel's lines have, as in `[   12.345678]`.
fn is_of_start_up(text: &str) -> bool {
    let stamps = text.split('[').filter_map(|rest| Some(rest.split_once(']')?.0.trim()));
    let uptime = stamps.filter(|it| it.contains('.')).find_map(|it| it.parse::<f64>().ok());
    uptime.is_some_and(|uptime| uptime < KernelLog::START_UP.as_secs_f64())
}

/// `nvme2` in `nvme nvme2: ...`.
fn controller(message: &str) -> Option<&str> {
    fields::word_after(message, "nvme ").filter(|name| name.starts_with("nvme"))
}

fn fact(message: &str) -> Option<Fact<'_>> {
    let address =
        || Some(Fact::Address(host_after(after(after(message, "Bootstrap")?, "Using ")?, ":")?));
    let rank = || {
        Some(Fact::Rank(number_after(message, " rank ").filter(|_| message.contains(" nranks "))?))
    };
    let target = || {
        Some(Fact::Target {
            controller: controller(message)?,
            address: host_after(message, ", addr ")?,
        })
    };
    address().or_else(rank).or_else(target)
}
