//! The rules about a bandwidth test: whether it passed, and what its shortfall points to.
//! Their names are stable: scripts match them.
//!
//! A cause is named only for a figure that is short, since sound links pause and retransmit too.

mod causes;
mod rails;
#[cfg(test)]
mod tests;

use super::engine::{Rule, Rules, rule};
use super::outcome::{Outcome, Outcomes, PASSED, critical, skipped, warning};
use crate::model::{
    BandwidthResult, BandwidthRun, Failure, Finding, Measurement, Minimum, Subject, text,
};

/// A sound link gives at least this share of its rate, whatever its MTU.
const FULL_SHARE: f64 = 0.9;

struct Facts<'a> {
    result: &'a BandwidthResult,
    minimum: Option<Minimum>,
}

type Check = fn(&Facts) -> Outcomes;

const RULES: Rules<Check> =
    Rules { table: TABLE, whole: Subject::Host, listed_by: "ibv bw --json" };

const TABLE: &[Rule<Check>] = &[
    rule("bw.corrupt", corrupt, "what landed is what was sent"),
    rule("bw.minimum", minimum, "the bandwidth reaches the minimum"),
    rule("bw.untested", untested, "every rail took part"),
    rule("bw.slower_end", slower_end, "both ends have one rate"),
    rule("bw.pcie", |facts| facts.explained_by(causes::pcie), NO_SIGN),
    rule("bw.retransmissions", retransmissions, "no packet was sent again"),
    rule("bw.pauses", |facts| facts.explained_by(causes::pauses), NO_SIGN),
    rule("bw.congestion", |facts| facts.explained_by(causes::congestion), NO_SIGN),
    rule("bw.numa", |facts| facts.explained_by(causes::numa), NO_SIGN),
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

const NO_SIGN: &str = "nothing points to it";

/// Problems come first, then notes, then the rules that passed or were skipped.
pub fn examine(result: &BandwidthResult, minimum: Option<Minimum>) -> Vec<Finding> {
    let mut findings = RULES.run(&[], |check| check(&Facts { result, minimum }));
    findings.sort_by_key(|finding| (!finding.is_problem(), !finding.is_note));
    findings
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

    fn is_short(&self, run: &BandwidthRun, figure: &Measurement) -> bool {
        run.share_of_line_rate(figure).is_some_and(|share| share < FULL_SHARE)
            || self.least_gbps(run).is_some_and(|least| figure.gbps() < least)
    }

    fn explained_by(&self, cause: causes::Cause) -> Outcomes {
        self.each(|run, figure| {
            Some(self.is_short(run, figure).then(|| cause(run, figure)).flatten().unwrap_or(PASSED))
        })
    }
}

fn corrupt(facts: &Facts) -> Outcomes {
    facts.each(|run, _| {
        Some(match run.data_check() {
            None if run.peer.is_none() => skipped("perftest's data has no known form"),
            None => skipped("the run ended before its data was checked"),
            Some(check) if check.corrupt == 0 => PASSED,
            Some(check) => critical(
                format!(
                    "the data was damaged: {} of {} checked hold other bytes than were sent",
                    check.corrupt,
                    text::count(check.checked as usize, "buffer")
                ),
                "a link's own checksums would have caught damage on the wire: look at the memory, \
                 PCIe and IOMMU errors in dmesg on both hosts, and take the two out of service",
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
        Some(critical(
            evidence,
            "see what the other findings point to, and run ibv doctor on both hosts",
        ))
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
        Some(warning(
            format!(
                "{} runs at {} and {} at {}, so the slower is the line rate",
                slow.name(),
                text::gbps(slow_rate),
                fast.name(),
                text::gbps(fast_rate)
            ),
            "if they should be alike, ibv doctor on the slower host shows how its link trained",
        ))
    })
}

fn retransmissions(facts: &Facts) -> Outcomes {
    facts.each(|run, figure| {
        let Some(evidence) = causes::resent_evidence(run) else {
            let is_counted = run.ends().any(|end| end.facts.retransmissions.is_some());
            return Some(if is_counted { PASSED } else { skipped("the devices count none") });
        };
        // With no line rate, nothing says that they were harmless.
        if facts.is_short(run, figure) || run.line_rate_gbps().is_none() {
            return causes::resent(run, figure);
        }
        Some(Outcome::Note(format!(
            "{evidence}, at no great cost; a port counts other programs' too"
        )))
    })
}
