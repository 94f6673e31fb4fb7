//! Judgement: facts in, findings out. A rule is one function, listed in `rules/mod.rs`.

pub mod fabric;
pub mod middleware;
mod outcome;
mod rules;
pub mod settings;

use std::cmp::Reverse;
use std::time::Duration;

use crate::model::{Counter, Device, Expectations, Finding, Host, Port, Status, names_port, text};
use outcome::{Outcome, Outcomes, of_host, skipped};
use rules::{RULES, Rule};

pub struct Facts<'a> {
    pub host: &'a Host,
    pub expected: &'a Expectations,
    /// The counters as they were this long before the host's.
    pub earlier: Option<(&'a [Counter], Duration)>,
}

impl Facts<'_> {
    /// `judge` gives `None` for a port that its rule does not apply to.
    fn each_port(&self, judge: impl Fn(&Device, &Port) -> Option<Outcome>) -> Outcomes {
        self.host
            .ports()
            .filter_map(|(device, port)| Some((device.port_name(port), judge(device, port)?)))
            .collect()
    }

    /// Leaves out the ports that no job can use, whatever their state.
    fn each_data_port(&self, judge: impl Fn(&Device, &Port) -> Option<Outcome>) -> Outcomes {
        self.each_port(|device, port| {
            port.role.reaches_other_hosts().then(|| judge(device, port))?
        })
    }

    fn each_device(&self, judge: impl Fn(&Device) -> Option<Outcome>) -> Outcomes {
        self.host
            .devices
            .iter()
            .filter_map(|device| Some((device.name.clone(), judge(device)?)))
            .collect()
    }

    fn each_data_device(&self, judge: impl Fn(&Device) -> Option<Outcome>) -> Outcomes {
        self.each_device(|device| device.reaches_other_hosts().then(|| judge(device))?)
    }
}

fn covers(pattern: &str, rule: &str) -> bool {
    pattern.eq_ignore_ascii_case(rule)
        || rule.split('.').next().is_some_and(|group| pattern.eq_ignore_ascii_case(group))
}

/// Refuses a name to ignore that is no rule's, since the rule that was meant would still fire.
pub fn check_rule_name(pattern: &str) -> Result<String, String> {
    let known = RULES.iter().any(|rule| covers(pattern.trim(), rule.name));
    known
        .then(|| pattern.trim().to_owned())
        .ok_or_else(|| format!("no rule is called '{pattern}'; ibv doctor -v lists them"))
}

/// Drops the ports that are not to be judged, and chooses the rails among the rest.
pub fn drop_ignored(host: &mut Host, ignored: &[String]) {
    host.leave_out(|device, port| match port {
        Some(port) => ignored.iter().any(|name| names_port(name, device, port)),
        None => ignored.contains(&device.name),
    });
    host.choose_rails();
}

/// Problems come first, the worst of them first.
pub fn examine(facts: &Facts) -> Vec<Finding> {
    let mut findings: Vec<_> = RULES.iter().flat_map(|rule| apply(rule, facts)).collect();
    findings.sort_by_key(|finding| Reverse(finding.status));
    findings
}

fn apply(rule: &Rule, facts: &Facts) -> Vec<Finding> {
    let ignored = facts.expected.ignore_rules.iter().any(|pattern| covers(pattern, rule.name));
    let mut outcomes = if ignored { of_host(skipped("ignored")) } else { (rule.check)(facts) };
    if outcomes.is_empty() {
        outcomes = of_host(skipped("there is nothing here that it applies to"));
    }
    let has_problem = outcomes.iter().any(|(_, outcome)| outcome.is_problem());
    let finding =
        |status, subject, message, fix| Finding { rule: rule.name, status, subject, message, fix };

    let mut findings = Vec::new();
    // Subjects that are alike, and no problem, share a finding.
    let mut quiet: Vec<((Status, String), Vec<String>)> = Vec::new();
    for (subject, outcome) in outcomes {
        let key = match outcome {
            Outcome::Problem { status, evidence, fix } => {
                findings.push(finding(status, subject, evidence, Some(fix)));
                continue;
            }
            Outcome::Passed(_) if has_problem => continue,
            Outcome::Passed(remark) => (Status::OK, remark.unwrap_or(rule.when_passed.into())),
            Outcome::Skipped(reason) => (Status::SKIPPED, reason),
        };
        match quiet.iter_mut().find(|(known, _)| *known == key) {
            Some((_, subjects)) if subjects.last() == Some(&subject) => {}
            Some((_, subjects)) => subjects.push(subject),
            None => quiet.push((key, vec![subject])),
        }
    }
    for ((status, message), subjects) in quiet {
        findings.push(finding(status, text::short_list(subjects, 16), message, None));
    }
    findings
}
