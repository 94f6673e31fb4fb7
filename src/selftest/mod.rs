//! Proof that a device does each verb: one small check a verb, on real data.

mod checks;
mod needs;
mod rig;
mod target;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::host::{self, Machine};
use crate::model::traffic::{CheckResult, CheckStatus, SelftestResult};
use crate::model::{Cause, Failure, Result, Stage, Subject, text};
use crate::sys::cancel::Cancel;
use crate::sys::isolate::{Lost, Steps};
use checks::CHECKS;
use needs::Need;
use rig::{Checked, TestedPort};
pub use target::choose_port;

/// For one check. Each of its own waits is shorter, and says what it waited for.
const CHECK_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Check {
    pub name: &'static str,
    pub about: &'static str,
    /// A device that lacks one of these is not put to the check. Any other must pass it.
    needs: &'static [Need],
    run: fn(&TestedPort) -> Checked,
}

impl Check {
    /// `mr`, of `mr.access`.
    fn group(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(group, _)| group)
    }

    fn is_named(&self, name: &str) -> bool {
        [self.name, self.group()].contains(&name.trim_end_matches('.'))
    }

    fn verdict(&self, tested: &TestedPort) -> (CheckStatus, String) {
        if let Some(reason) = self.needs.iter().find_map(|need| need.why_missing(tested)) {
            return (CheckStatus::Unsupported, reason);
        }
        match (self.run)(tested) {
            Ok(detail) => (CheckStatus::Pass, detail),
            Err(fault) => (CheckStatus::Fail, fault.to_string()),
        }
    }
}

/// What `select` takes: each check's name, and each group's.
pub fn names() -> Vec<&'static str> {
    let names = CHECKS.iter().flat_map(|check| [check.name, check.group()]);
    Vec::from_iter(BTreeSet::from_iter(names))
}

/// The checks that are named, or whose group is; all of them if there are no names.
pub fn select(names: &[String]) -> Result<Vec<&'static Check>> {
    let is_unknown = |name: &&String| !CHECKS.iter().any(|check| check.is_named(name));
    if let Some(unknown) = names.iter().find(is_unknown) {
        let message = format!("no check is called '{unknown}'");
        return Err(Failure::of_arguments(message, "ibv selftest --list names the checks"));
    }
    let is_chosen = |check: &&Check| names.is_empty() || names.iter().any(|it| check.is_named(it));
    Ok(CHECKS.iter().filter(is_chosen).collect())
}

/// Runs the checks in a child process, which is replaced after one that hangs or crashes. A signal
/// or a device's removal kills the child, and so lets go of the device at once.
pub fn run(
    tested: &TestedPort,
    checks: &[&'static Check],
    cancel: &Cancel,
    progress: &mut dyn FnMut(u64),
) -> Result<SelftestResult> {
    let machine = Machine::live()?;
    let devices = tested.devices();
    let folders: Vec<_> = devices.iter().filter_map(|name| machine.uverbs_folder(name)).collect();
    let being_removed = || Some(folders.iter().find(|it| it.is_gone())?.device.as_str());
    let mut steps = Steps::new(CHECK_TIMEOUT, |index| Some(checks.get(index)?.verdict(tested)));
    let mut results = Vec::new();
    let mut run_next = |check: &Check| {
        let start = Instant::now();
        let outcome = steps.next_unless(|| cancel.is_requested() || being_removed().is_some());
        let (status, detail) = match outcome {
            None => return Err(being_removed().map_or(Stop::Signal, Stop::Removal)),
            Some(Ok(verdict)) => verdict,
            Some(Err(lost @ Lost::NotStarted { .. })) => return Err(Stop::NoChild(lost)),
            Some(Err(lost)) => (CheckStatus::Fail, lost.said_of("the check")),
        };
        // Verbs begin to fail a moment before a removal shows in sysfs.
        if status == CheckStatus::Fail
            && let Some(device) = devices.iter().find(|name| machine.is_leaving(name))
        {
            return Err(Stop::Removal(device));
        }
        let duration_ms = start.elapsed().as_millis() as u64;
        Ok(CheckResult { name: check.name, status, detail, duration_ms })
    };
    for check in checks {
        match run_next(check) {
            Ok(result) => results.push(result),
            Err(stop) => {
                let error = Some(stop.failure(results.len(), checks.len()));
                return Ok(SelftestResult { checks: results, error });
            }
        }
        progress(results.len() as u64);
    }
    Ok(SelftestResult { checks: results, error: None })
}

/// What ends a run early.
enum Stop<'a> {
    Signal,
    Removal(&'a str),
    NoChild(Lost),
}

impl Stop<'_> {
    fn failure(self, done: usize, total: usize) -> Failure {
        let when = format!("after {done} of {}", text::count(total, "check"));
        match self {
            Self::Signal => {
                let message = format!("the self-test was interrupted {when}");
                let hint = "run it again to prove the rest";
                Failure::new(Stage::Interrupted, Cause::Interrupted, message, hint)
            }
            Self::Removal(device) => {
                let message = format!("the device {device} was removed {when}");
                let hint = "dmesg tells whether its driver was unloaded, or the adapter was reset";
                Failure::new(Stage::Traffic, Cause::DeviceRemoved, message, hint)
                    .about(Subject::Device(device.to_owned()))
            }
            Self::NoChild(lost) => {
                let message = format!("the self-test stopped {when}: {lost}");
                Failure::new(Stage::Setup, lost.cause(), message, host::failure::RAISE_LIMITS)
            }
        }
    }
}
