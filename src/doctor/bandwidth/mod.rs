//! The rules about a bandwidth test: whether it passed, and what its shortfall points to.
//! Their names are stable: scripts match them.
//!
//! A cause is named only for a figure that is short, since sound links pause and retransmit too.
//! It is a warning where the figure fails, and otherwise a note.

mod causes;
mod ceiling;
mod rails;
#[cfg(test)]
mod tests;

use super::engine::{Rule, Rules, is_ignored, rule};
use super::limits::{MIN_SHARE, is_material_loss};
use super::outcome::{Outcome, Outcomes, PASSED, critical, skipped, unchecked, unknown, warning};
use crate::model::traffic::{BandwidthResult, BandwidthRun, EndFacts, Measurement, Minimum};
use crate::model::{Failure, Finding, Subject, text};

/// A sound link gives at least this share of its rate, whatever its MTU.
const FULL_SHARE: f64 = 0.9;

pub struct Facts<'a> {
    result: &'a BandwidthResult,
    minimum: Option<Minimum>,
    /// Whether the rule that holds the figure to a standard is ignored.
    accepts_any_figure: bool,
}

type Check = fn(&Facts) -> Outcomes;

pub const RULES: Rules<Check> = Rules { table: TABLE, whole: Subject::Host };

const TABLE: &[Rule<Check>] = &[
    rule("bw.corrupt", corrupt, "each byte that was compared is right"),
    rule(MINIMUM, minimum, "the bandwidth reaches the minimum"),
    rule(SHORT, short, "the bandwidth is near what the hardware allows"),
    rule("bw.untested", untested, "every rail took part"),
    rule("bw.slower_end", slower_end, "both ends have one rate"),
    rule("bw.pcie", |facts| facts.seen_in(PCIE, causes::pcie), NO_SIGN),
    rule("bw.retransmissions", retransmissions, "no packet was sent again"),
    rule("bw.pauses", |facts| facts.seen_in(COUNTERS, causes::pauses), NO_SIGN),
    rule("bw.congestion", |facts| facts.seen_in(COUNTERS, causes::congestion), NO_SIGN),
    rule("bw.numa", |facts| facts.seen_in(NUMA, causes::numa), NO_SIGN),
    rule("bw.cpu", |facts| facts.explained_by(causes::cpu), NO_SIGN),
    rule("bw.mtu", |facts| facts.explained_by(causes::mtu), NO_SIGN),
    rule("bw.message_size", |facts| facts.explained_by(causes::message_size), NO_SIGN),
    rule("bw.bond", |facts| facts.explained_by(causes::bond), NO_SIGN),
    rule(
        "bw.shared",
        |facts| rails::shared(&facts.result.runs),
        "the rails are as fast together as alone",
    ),
    rule(
        "bw.unexplained",
        |facts| facts.explained_by(causes::nothing),
        "no shortfall is unexplained",
    ),
];

const MINIMUM: &str = "bw.minimum";
const SHORT: &str = "bw.short";
const NO_SIGN: &str = "nothing points to it";
const SEE_THE_CAUSES: &str =
    "see what the other findings point to, and run ibv doctor on both hosts";

/// What an end must have read for a cause to be ruled out: its name, and whether it has it.
type Reading = (&'static str, fn(&EndFacts) -> bool);

const PCIE: Reading = ("the PCIe links", |end| !end.pcie.is_empty());
const COUNTERS: Reading = ("the ports' counters", |end| end.retransmissions.is_some());
const NUMA: Reading = ("the NUMA nodes", |end| end.on_adapters_node.is_some());

pub fn examine(
    result: &BandwidthResult,
    minimum: Option<Minimum>,
    ignored: &[String],
) -> Vec<Finding> {
    let accepts_any_figure = is_ignored(if minimum.is_some() { MINIMUM } else { SHORT }, ignored);
    RULES.run(ignored, |rule| (rule.check)(&Facts { result, minimum, accepts_any_figure }))
}

impl Facts<'_> {
    /// Judges each run that has a figure, by its largest size.
    fn each(&self, judge: impl Fn(&BandwidthRun, &Measurement) -> Option<Outcome>) -> Outcomes {
        let judged = |run: &BandwidthRun| {
            Some((run.local.as_ref()?.port.subject(), judge(run, run.sizes.last()?)?))
        };
        self.result.runs.iter().filter_map(judged).collect()
    }

    /// The least that passes, in Gb/s of all directions together.
    fn least_gbps(&self, run: &BandwidthRun) -> Option<f64> {
        let directions = if run.both_ways { 2.0 } else { 1.0 };
        match self.minimum? {
            Minimum::Gbps(gbps) => Some(gbps),
            Minimum::PercentOfLineRate(percent) => {
                Some(run.nominal_rate_gbps()? * directions * percent / 100.0)
            }
        }
    }

    /// `--min` takes the place of the hardware's own standard.
    fn fails(&self, run: &BandwidthRun, figure: &Measurement) -> bool {
        match self.minimum {
            _ if self.accepts_any_figure => false,
            Some(_) => self.least_gbps(run).is_some_and(|least| figure.gbps() < least),
            None => ceiling::of(run, figure)
                .is_ok_and(|ceiling| figure.gbps_of_slower_way() < ceiling * MIN_SHARE),
        }
    }

    /// For a cause that the run's own figures and settings show.
    fn explained_by(&self, cause: causes::Cause) -> Outcomes {
        self.seen_in(("the ends", |_| true), cause)
    }

    fn seen_in(&self, (what, has_read): Reading, cause: causes::Cause) -> Outcomes {
        self.each(|run, figure| {
            let fails = self.fails(run, figure);
            let is_short = run.share_of_line_rate(figure).is_some_and(|share| share < FULL_SHARE);
            Some(match cause(run, figure) {
                _ if !fails && !is_short => skipped("no shortfall is known, so no cause is sought"),
                Some(found) if fails => found,
                Some(found) => found.into_note(),
                None if run.ends().any(|end| has_read(&end.facts)) => PASSED,
                None => unknown(what),
            })
        })
    }
}

fn corrupt(facts: &Facts) -> Outcomes {
    facts.each(|run, _| {
        Some(match run.data_check() {
            None if run.peer.is_none() => unchecked("perftest's data has no known form"),
            None => unchecked("the run ended before its data was compared"),
            Some(check) if check.corrupt == 0 => PASSED,
            Some(check) => critical(
                format!(
                    "of {} compared, {} held other bytes than were sent",
                    text::count(check.checked as usize, "message"),
                    check.corrupt
                ),
                "the link's checksums did not catch it, so suspect a host or an adapter. Test each \
                 host against a third, and look for memory, PCIe and IOMMU errors in dmesg",
            ),
        })
    })
}

fn short(facts: &Facts) -> Outcomes {
    if facts.minimum.is_some() {
        return vec![(Subject::Host, skipped("--min takes its place"))];
    }
    facts.each(|run, figure| {
        Some(match ceiling::of(run, figure) {
            Err(why) => unchecked(format!("{why}; --min sets a figure to reach")),
            Ok(_) if !facts.fails(run, figure) => PASSED,
            Ok(ceiling) => warning(
                format!(
                    "{} is well short of the {} that the link and its PCIe slots allow",
                    text::gbps(figure.gbps_of_slower_way()),
                    text::gbps(ceiling)
                ),
                SEE_THE_CAUSES,
            ),
        })
    })
}

fn minimum(facts: &Facts) -> Outcomes {
    let Some(asked) = facts.minimum else {
        return vec![(Subject::Host, skipped("no --min was given"))];
    };
    facts.each(|run, alone| {
        let Some(least) = facts.least_gbps(run) else {
            return Some(critical(
                "this port has no line rate to take a share of",
                "give --min in Gb/s",
            ));
        };
        let together = run.together.iter().map(|figure| (figure, " with the other rails running"));
        let mut figures = [(alone, "")].into_iter().chain(together);
        let Some((figure, when)) = figures.find(|(figure, _)| figure.gbps() < least) else {
            return Some(PASSED);
        };
        let mut evidence = format!(
            "{}{when} is below the minimum, {}",
            text::gbps(figure.gbps()),
            text::gbps(least)
        );
        if run.is_software() && matches!(asked, Minimum::PercentOfLineRate(_)) {
            evidence += ", which is a share of a software device's invented rate";
        }
        Some(critical(evidence, SEE_THE_CAUSES))
    })
}

fn untested(facts: &Facts) -> Outcomes {
    let outcome = |failure: &Failure| {
        let evidence = format!("it was not tested: {}", failure.message);
        (failure.subject.clone().unwrap_or(Subject::Host), warning(evidence, &failure.hint))
    };
    let mut outcomes: Outcomes = facts.result.untested.iter().map(outcome).collect();
    outcomes.extend(facts.result.all_ports.then_some((Subject::Host, PASSED)));
    outcomes
}

fn slower_end(facts: &Facts) -> Outcomes {
    facts.each(|run, _| {
        let slow_rate = run.line_rate_gbps()?;
        let slow = run.ends().find(|end| end.rate_gbps() == Some(slow_rate))?;
        let fast = run.ends().find(|end| end.rate_gbps() > Some(slow_rate));
        let Some((fast, fast_rate)) = fast.and_then(|end| Some((end, end.rate_gbps()?))) else {
            return run.peer.is_some().then_some(PASSED);
        };
        let evidence = format!(
            "{} runs at {} and {} at {}, so the slower is the line rate",
            slow.name(),
            text::gbps(slow_rate),
            fast.name(),
            text::gbps(fast_rate)
        );
        // Two kinds of adapter may well differ, and so may two rates that --min allows for.
        let is_one_model = slow.facts.model.is_some() && slow.facts.model == fast.facts.model;
        Some(if is_one_model && facts.minimum.is_none() {
            let fix = "they are one model: ibv doctor on the slower host shows how its link \
                       trained. If that rate is meant, give --min";
            warning(evidence, fix)
        } else {
            Outcome::Note(evidence)
        })
    })
}

fn retransmissions(facts: &Facts) -> Outcomes {
    facts.each(|run, figure| {
        let Some(count) = run.retransmissions() else {
            return Some(unchecked("the devices count none"));
        };
        let Some(found) = causes::resent(run, figure) else { return Some(PASSED) };
        let matters = is_material_loss(count, run.packets()) || facts.fails(run, figure);
        Some(if matters { found } else { found.into_note() })
    })
}
