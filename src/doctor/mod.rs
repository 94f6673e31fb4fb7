//! Judgement: facts in, findings out. A rule is one function, listed in `rules/mod.rs`.

pub mod fabric;
pub mod middleware;
mod rules;

use std::cmp::Reverse;
use std::time::Duration;

use crate::model::*;
use rules::RULES;

pub struct Facts<'a> {
    pub host: &'a Host,
    pub expected: &'a Expectations,
    /// The counters as they were this long before the host's.
    pub earlier: Option<(&'a [Counter], Duration)>,
}

/// What a rule saw of one subject.
enum Look {
    /// With a remark, if there is more to say than the rule's own words.
    Fine(Option<String>),
    Unknown(String),
    /// The evidence and the fix.
    Problem(Status, String, String),
}

type Looks = Vec<(String, Look)>;

const FINE: Look = Look::Fine(None);

fn unknown(what: &str) -> Look {
    Look::Unknown(format!("this source does not tell {what}"))
}

fn warning(evidence: impl ToString, fix: impl ToString) -> Look {
    Look::Problem(Status::WARNING, evidence.to_string(), fix.to_string())
}

fn critical(evidence: impl ToString, fix: impl ToString) -> Look {
    Look::Problem(Status::CRITICAL, evidence.to_string(), fix.to_string())
}

/// For a rule about the whole host.
fn of_host(look: Look) -> Looks {
    vec![("host".into(), look)]
}

impl Facts<'_> {
    /// `look` gives `None` for a port that its rule does not apply to.
    fn each_port(&self, look: impl Fn(&Device, &Port) -> Option<Look>) -> Looks {
        self.host
            .ports()
            .filter_map(|(device, port)| Some((device.port_name(port), look(device, port)?)))
            .collect()
    }

    fn each_device(&self, look: impl Fn(&Device) -> Option<Look>) -> Looks {
        self.host
            .devices
            .iter()
            .filter_map(|device| Some((device.name.clone(), look(device)?)))
            .collect()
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

/// Drops the ports that are not to be judged, and a device that is left with none.
pub fn drop_ignored(host: &mut Host, ignored: &[String]) {
    host.devices.retain_mut(|device| {
        let dropped: Vec<_> = device
            .ports
            .iter()
            .filter(|port| ignored.iter().any(|name| names_port(name, device, port)))
            .map(|port| port.port)
            .collect();
        device.ports.retain(|port| !dropped.contains(&port.port));
        !ignored.contains(&device.name) && (dropped.is_empty() || !device.ports.is_empty())
    });
}

/// Problems come first, the worst of them first.
pub fn examine(facts: &Facts) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in RULES {
        let ignored = facts.expected.ignore_rules.iter().any(|pattern| covers(pattern, rule.name));
        let mut looks =
            if ignored { of_host(Look::Unknown("ignored".into())) } else { (rule.check)(facts) };
        if looks.is_empty() {
            looks = of_host(Look::Unknown("there is nothing here that it applies to".into()));
        }
        let has_problem = looks.iter().any(|(_, look)| matches!(look, Look::Problem(..)));
        // Subjects that are alike, and no problem, share a finding.
        let mut quiet: Vec<((Status, String), Vec<String>)> = Vec::new();
        for (subject, look) in looks {
            let key = match look {
                Look::Problem(status, message, fix) => {
                    findings.push(Finding {
                        rule: rule.name,
                        status,
                        subject,
                        message,
                        fix: Some(fix),
                    });
                    continue;
                }
                Look::Fine(_) if has_problem => continue,
                Look::Fine(remark) => (Status::OK, remark.unwrap_or(rule.when_fine.into())),
                Look::Unknown(reason) => (Status::SKIPPED, reason),
            };
            match quiet.iter_mut().find(|(known, _)| *known == key) {
                Some((_, subjects)) => {
                    subjects.extend((subjects.last() != Some(&subject)).then_some(subject))
                }
                None => quiet.push((key, vec![subject])),
            }
        }
        findings.extend(quiet.into_iter().map(|((status, message), subjects)| Finding {
            rule: rule.name,
            status,
            subject: text::short_list(subjects, 16),
            message,
            fix: None,
        }));
    }
    findings.sort_by_key(|finding| Reverse(finding.status));
    findings
}
