//! The rules about a log. Their names are stable: scripts match and ignore them.

use super::{Judgement, Occurrence, Tally};
use crate::advice::errors;
use crate::doctor::engine::{Rule, Rules, rule};
use crate::doctor::outcome::{Outcome, Outcomes, PASSED, critical, skipped, unchecked, warning};
use crate::model::log::Symptom;
use crate::model::{Subject, text};

const COMPLETION: &str = "log.completion";
const CALL: &str = "log.call";
const EVENT: &str = "log.event";
const CONNECTION: &str = "log.connection";
const KERNEL: &str = "log.kernel";
const SETUP: &str = "log.setup";
const VAGUE: &str = "log.vague";
pub const OTHER: &str = "log.other";
pub const SUSPICIOUS: &str = "log.suspicious";

/// It is given the rule's name too.
type Check = fn(&Judgement, &str) -> Outcomes;

pub const RULES: Rules<Check> = Rules { table: TABLE, whole: Subject::Log };

const TABLE: &[Rule<Check>] = &[
    rule(COMPLETION, errors, "no work request has failed"),
    rule(CALL, errors, "no verb has failed"),
    rule(EVENT, errors, "no device, port or queue has raised an error event"),
    rule(CONNECTION, errors, "no peer has refused a connection, or fallen silent"),
    rule(KERNEL, errors, "the kernel has logged no fault of an adapter"),
    rule(SETUP, errors, "no program has lacked a device, a library, a setting or locked memory"),
    rule(VAGUE, errors, "no other error speaks of RDMA"),
    rule(OTHER, errors, "no rank has failed for a reason of its own"),
    rule(SUSPICIOUS, suspicious, "no other line looks like a failure"),
    rule("log.unread", unread, "all that was given was read"),
];

pub fn of(symptom: Symptom) -> &'static str {
    match symptom {
        Symptom::Completion(_) => COMPLETION,
        Symptom::Call(..) | Symptom::Errno(_) => CALL,
        Symptom::Event(_) => EVENT,
        Symptom::Connection(_) | Symptom::Silence => CONNECTION,
        Symptom::Kernel(_) => KERNEL,
        Symptom::Setup(_) => SETUP,
        Symptom::Vague => VAGUE,
        Symptom::Other(_) => OTHER,
        Symptom::Effect(_) => SUSPICIOUS,
    }
}

fn place(Occurrence { file, line, .. }: &Occurrence) -> Subject {
    Subject::Named(file.as_ref().map_or(format!("line {line}"), |file| format!("{file}:{line}")))
}

/// What was not read may hold the very line.
fn or_passed(judgement: &Judgement, problems: Outcomes) -> Outcomes {
    match problems[..] {
        [] if judgement.analysis.unread.is_empty() => vec![(Subject::Log, PASSED)],
        [] => vec![(Subject::Log, unchecked("not all of the log was read"))],
        _ => problems,
    }
}

/// An error is critical only if RDMA was the first cause.
fn errors(judgement: &Judgement, rule: &str) -> Outcomes {
    let is_rdma = judgement.cause.is_some_and(|cause| cause.symptom.is_rdma());
    let judge = |tally: &&Tally| {
        let first = tally.first.as_ref()?;
        let evidence = format!("{} ({})", first.text, text::count(tally.count as usize, "line"));
        let outcome = match is_rdma && tally.symptom.is_rdma() {
            true => critical(evidence, errors::fix(tally.symptom)),
            false => Outcome::Note(evidence),
        };
        Some((place(first), outcome))
    };
    let own = judgement.errors.iter().filter(|tally| of(tally.symptom) == rule);
    or_passed(judgement, own.filter_map(judge).collect())
}

fn suspicious(judgement: &Judgement, _: &str) -> Outcomes {
    if judgement.cause.is_some() {
        return vec![(Subject::Log, skipped("a cause was found, which explains other lines"))];
    }
    let judge = |line: &&Occurrence| (place(line), warning(&line.text, errors::TELL_MORE));
    or_passed(judgement, judgement.suspicious.iter().map(judge).collect())
}

fn unread(judgement: &Judgement, _: &str) -> Outcomes {
    let judge = |what: &String| {
        (Subject::Log, warning(format!("not read: {what}"), "give the whole log, as text"))
    };
    or_passed(judgement, judgement.analysis.unread.iter().map(judge).collect())
}
