//! Which of a job's errors brought the others about.
//!
//! A rank that dies makes its peers log timeouts and RDMA errors, and an RDMA error makes a rank
//! raise exceptions. Where the lines have times, those tell which it was. Otherwise an error that
//! nothing else can cause goes before one that can follow another, and then the log's order
//! decides.

use super::{LogAnalysis, Occurrence, Tally};
use crate::model::host::{EventKind, KernelEvent};
use crate::model::log::SetupFault::{GpuDirect, NoDevice, NoFabricProvider, NoProvider, PortDown};
use crate::model::log::{Effect, LoggedTime, OtherFault, Symptom, Weight};
use crate::wire::log::Context;

/// Clocks differ, and a launcher takes some seconds to notice a death.
const SLACK_SECONDS: f64 = 10.0;

/// A dead rank's peers run out of retries within minutes, and log little meanwhile.
const MAX_SECONDS_TO_AN_EFFECT: f64 = 900.0;
const MAX_LINES_TO_AN_EFFECT: u64 = 2000;

const CRASH: Symptom = Symptom::Other(OtherFault::Crash);

/// By their times if all can be compared, and otherwise as they were met.
pub fn in_order<'a, T>(
    items: impl IntoIterator<Item = &'a T>,
    line: impl Fn(&T) -> Option<&Occurrence>,
) -> Vec<&'a T> {
    let mut items: Vec<_> = items.into_iter().collect();
    let start = items.first().and_then(|first| line(first)?.time);
    let seconds = |item: &T| start?.seconds_until(line(item)?.time?);
    if items.iter().all(|item| seconds(item).is_some()) {
        items.sort_by(|a, b| seconds(a).unwrap_or(0.0).total_cmp(&seconds(b).unwrap_or(0.0)));
    }
    items
}

/// `tallies` are in order, and have no notices.
pub fn find<'a>(tallies: &[&'a Tally]) -> Option<&'a Tally> {
    if tallies.iter().all(|tally| may_be_harmless(tally)) {
        return None;
    }
    let of_weight = |weight| tallies.iter().copied().filter(move |it| it.weight == weight);
    let rdma: Vec<_> = of_weight(Weight::Failure).filter(|it| it.symptom.is_rdma()).collect();
    let is_telling = |tally: &&Tally| tally.symptom != Symptom::Vague && !tally.symptom.is_flush();
    let first_of_rdma = rdma.iter().copied().find(is_telling);
    let warning = of_weight(Weight::Warning)
        .filter(|it| it.symptom.is_rdma())
        .min_by_key(|it| !is_telling(it));

    let mut others: Vec<_> =
        of_weight(Weight::Failure).filter(|it| matches!(it.symptom, Symptom::Other(_))).collect();
    others.sort_by_key(|tally| tally.symptom.may_follow());
    let effects = tallies.iter().filter(|it| matches!(it.symptom, Symptom::Effect(_)));
    let explains_all = |other: &&Tally| {
        let mut rivals = rdma.iter().chain(effects.clone()).chain(&warning);
        rivals.all(|rival| explains(other, rival))
    };
    let vague = rdma.iter().copied().min_by_key(|it| it.symptom.is_flush());
    let of_rdma = first_of_rdma.or(warning.filter(is_telling)).or(vague).or(warning);
    others.into_iter().find(explains_all).or(of_rdma)
}

/// Such a warning may be of a spare port, or of a thing that the job did without. It is a cause
/// only where something has failed.
fn may_be_harmless(tally: &Tally) -> bool {
    tally.weight == Weight::Warning
        && matches!(
            tally.symptom,
            Symptom::Setup(PortDown | GpuDirect)
                | Symptom::Kernel(KernelEvent::LinkDown | KernelEvent::PcieCorrected)
                | Symptom::Event(EventKind::GID_CHANGE)
        )
}

/// Whether a fault that is not RDMA's can be the cause of a job that logged the `rival` too.
fn explains(other: &Tally, rival: &Tally) -> bool {
    let Some((own, theirs)) = other.first.as_ref().zip(rival.first.as_ref()) else { return false };
    let says_little =
        matches!(other.symptom, Symptom::Other(OtherFault::Crash | OtherFault::Exception));
    match rival.symptom {
        Symptom::Effect(Effect::Exit) => return true,
        Symptom::Effect(Effect::PeerGone) if other.symptom == CRASH => return true,
        Symptom::Effect(Effect::CrashInLibrary) => return !says_little,
        Symptom::Effect(Effect::LibraryError) if !says_little => return true,
        _ if rival.weight < Weight::Failure && !says_little => return true,
        _ => {}
    }
    if rival.symptom.is_rdma() && was_survived(other, own, theirs) {
        return false;
    }
    let lead = own.time.zip(theirs.time).and_then(|(own, theirs)| own.seconds_until(theirs));
    if let Some(lead) = lead.filter(|lead| lead.abs() > SLACK_SECONDS) {
        return lead > 0.0;
    }
    if other.symptom.may_follow() != rival.symptom.may_follow() {
        return rival.symptom.may_follow();
    }
    match lead.filter(|&lead| lead != 0.0) {
        Some(lead) => lead > 0.0,
        None if own.file == theirs.file => own.line < theirs.line,
        None => says_little || rival.symptom == Symptom::Effect(Effect::PeerGone),
    }
}

/// Whether the job went on for long after a fault, as a server does after a bad request. `first` is
/// that fault's first line, and its last must be as far from the `later` error.
fn was_survived(fault: &Tally, first: &Occurrence, later: &Occurrence) -> bool {
    let seconds = |time: Option<LoggedTime>| time?.seconds_until(later.time?);
    match seconds(first.time).zip(seconds(fault.last_time)) {
        Some((of_first, of_last)) => of_first.min(of_last.abs()) > MAX_SECONDS_TO_AN_EFFECT,
        None if first.file == later.file => {
            let of_first = later.line.saturating_sub(first.line);
            of_first.min(later.line.abs_diff(fault.last_line)) > MAX_LINES_TO_AN_EFFECT
        }
        None => false,
    }
}

/// A job that finds no RDMA device fails nothing, and crawls over TCP. That is no fault on one
/// host, or where another plugin found one. Nor does it explain a failure.
pub fn fallback_to_tcp(analysis: &LogAnalysis) -> Option<&Tally> {
    let has = |context| analysis.contexts.contains(&context);
    let is_on_one_host = has(Context::WithinAHost) && analysis.writers.hosts().len() <= 1;
    let needs_none = is_on_one_host && !has(Context::OverTcp);
    let has_failed = analysis.tallies.iter().any(|tally| tally.weight == Weight::Failure);
    let of = |fault| analysis.tallies.iter().find(|tally| tally.symptom == Symptom::Setup(fault));
    let lack = of(NoFabricProvider).or(of(NoDevice).map(|tally| of(NoProvider).unwrap_or(tally)));
    lack.filter(|lack| !needs_none && !analysis.found_a_device(lack) && !has_failed)
}
