//! Proof that a device does each verb: one small check a verb, on real data.

mod checks;
mod needs;
mod rig;

use std::time::{Duration, Instant};

use crate::model::{CheckResult, CheckStatus, Failure};
use crate::sys::isolate::Steps;
use checks::CHECKS;
use needs::Need;
use rig::Checked;
pub use rig::TestedPort;

/// For one check. Each of its own waits is shorter, and says what it waited for.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Check {
    pub name: &'static str,
    pub about: &'static str,
    /// A device that lacks one of these is not put to the check. Any other must pass it.
    needs: &'static [Need],
    run: fn(&TestedPort) -> Checked,
}

impl Check {
    fn verdict(&self, tested: &TestedPort) -> (CheckStatus, String) {
        if let Some(reason) = self.needs.iter().find_map(|need| need.lack(tested)) {
            return (CheckStatus::UNSUPPORTED, reason);
        }
        match (self.run)(tested) {
            Ok(detail) => (CheckStatus::PASS, detail),
            Err(fault) => (CheckStatus::FAIL, fault.to_string()),
        }
    }
}

/// The checks that are named, or whose group is; all of them if there are no names.
pub fn select(names: &[String]) -> Result<Vec<&'static Check>, Failure> {
    let is_named = |check: &Check, name: &String| {
        check
            .name
            .strip_prefix(name.trim_end_matches('.'))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    if let Some(unknown) =
        names.iter().find(|name| !CHECKS.iter().any(|check| is_named(check, name)))
    {
        return Err(Failure::of_arguments(
            format!("no check is called '{unknown}'"),
            "ibv selftest --list names them",
        ));
    }
    Ok(CHECKS
        .iter()
        .filter(|check| names.is_empty() || names.iter().any(|name| is_named(check, name)))
        .collect())
}

/// Runs the checks in a child process, which is replaced after one that hangs or crashes.
pub fn run(
    tested: &TestedPort,
    checks: &[&'static Check],
    progress: &mut dyn FnMut(u64),
) -> Vec<CheckResult> {
    let mut steps = Steps::new(PATIENCE, |index| Some(checks.get(index)?.verdict(tested)));
    let mut results = Vec::new();
    for check in checks {
        let start = Instant::now();
        let Some(outcome) = steps.next() else { break };
        let (status, detail) = outcome.unwrap_or_else(|lost| (CheckStatus::FAIL, lost.to_string()));
        results.push(CheckResult {
            name: check.name,
            status,
            detail,
            duration_ms: start.elapsed().as_millis() as u64,
        });
        progress(results.len() as u64);
    }
    results
}
