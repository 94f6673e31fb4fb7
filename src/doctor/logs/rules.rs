//! The rules about a log. Their names are stable: scripts match and ignore them.

use super::{LogAnalysis, Occurrence, Tally};
use crate::doctor::engine::{Rule, Rules, rule};
use crate::doctor::outcome::{Outcomes, PASSED, critical, skipped, unchecked, warning};
use crate::model::log::Symptom;
use crate::model::{Subject, text};

const COMPLETION: &str = "log.completion";
const CALL: &str = "log.call";
const EVENT: &str = "log.event";
const CONNECTION: &str = "log.connection";
const KERNEL: &str = "log.kernel";
const SETUP: &str = "log.setup";
pub const SUSPICIOUS: &str = "log.suspicious";

/// It is given the rule's name too.
type Check = fn(&LogAnalysis, &str) -> Outcomes;

pub const RULES: Rules<Check> = Rules { table: TABLE, whole: Subject::Log };

const TABLE: &[Rule<Check>] = &[
    rule(COMPLETION, errors, "no work request has failed"),
    rule(CALL, errors, "no verb has failed"),
    rule(EVENT, errors, "no device, port or queue has raised an error event"),
    rule(CONNECTION, errors, "the connection manager has reported no error"),
    rule(KERNEL, errors, "the kernel has logged no fault of an adapter"),
    rule(SETUP, errors, "no program has lacked a device, a port, a GID or locked memory"),
    rule(SUSPICIOUS, suspicious, "no other line looks like a failure"),
    rule("log.unread", unread, "all that was given was read"),
];

pub fn of(symptom: Symptom) -> &'static str {
    match symptom {
        Symptom::Completion(_) => COMPLETION,
        Symptom::Call(..) | Symptom::Errno(_) => CALL,
        Symptom::Event(_) => EVENT,
        Symptom::Connection(_) => CONNECTION,
        Symptom::Kernel(_) => KERNEL,
        Symptom::NoDevice | Symptom::PortDown | Symptom::BadGid | Symptom::Memlock => SETUP,
    }
}

fn place(Occurrence { file, line, .. }: &Occurrence) -> Subject {
    Subject::Named(file.as_ref().map_or(format!("line {line}"), |file| format!("{file}:{line}")))
}

/// What was not read may hold the very line.
fn or_passed(analysis: &LogAnalysis, problems: Outcomes) -> Outcomes {
    match problems[..] {
        [] if analysis.unread.is_empty() => vec![(Subject::Log, PASSED)],
        [] => vec![(Subject::Log, unchecked("not all of the log was read"))],
        _ => problems,
    }
}

fn errors(analysis: &LogAnalysis, rule: &str) -> Outcomes {
    let judge = |tally: &Tally| {
        let first = tally.first.as_ref()?;
        let evidence = format!("{} ({})", first.text, text::count(tally.count as usize, "line"));
        Some((place(first), critical(evidence, "try the error's likely causes in their order")))
    };
    let own = analysis.errors().into_iter().filter(|tally| of(tally.symptom) == rule);
    or_passed(analysis, own.filter_map(judge).collect())
}

fn suspicious(analysis: &LogAnalysis, _: &str) -> Outcomes {
    if !analysis.tallies.is_empty() {
        return vec![(
            Subject::Log,
            skipped("an RDMA error was found, which explains other lines"),
        )];
    }
    let judge = |line: &Occurrence| (place(line), warning(&line.text, FIND_THE_CAUSE));
    or_passed(analysis, analysis.suspicious().map(judge).collect())
}

pub const FIND_THE_CAUSE: &str = "run ibv doctor --since 12h on those hosts, and the job again \
                                  with NCCL_DEBUG=WARN, so that NCCL says what failed";

fn unread(analysis: &LogAnalysis, _: &str) -> Outcomes {
    let judge = |what: &String| {
        (Subject::Log, warning(format!("not read: {what}"), "give the whole log, as text"))
    };
    or_passed(analysis, analysis.unread.iter().map(judge).collect())
}
