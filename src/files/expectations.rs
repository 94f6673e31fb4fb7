//! The file of `ibv doctor --expect`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::toml_file::{self, Mistake};
use crate::model::host::{Expectations, ExpectedPorts, Host, Threshold, known_counter};
use crate::model::{Cause, LinkLayer, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    ports: Option<ExpectedPorts>,
    #[serde(alias = "rate")]
    rate_gbps: Option<Spanned<f64>>,
    link_layer: Option<Spanned<String>>,
    #[serde(default)]
    ignore_rules: Vec<Spanned<String>>,
    #[serde(default)]
    ignore_ports: Vec<String>,
    #[serde(default)]
    thresholds: BTreeMap<String, Spanned<toml::Value>>,
}

/// In TOML, a key below a `[thresholds]` line belongs to that table.
const TOP_KEYS: &[&str] =
    &["ports", "rate", "rate_gbps", "link_layer", "ignore_rules", "ignore_ports"];

/// Gives back the name of a rule or a group of rules, or says that there is none.
pub type CheckRule = fn(&str) -> Result<String, String>;

pub fn load(path: &Path, check_rule: CheckRule) -> Result<Expectations> {
    let kind = toml_file::kind("ibv doctor --help shows the format");
    kind.load(path, toml_file::MAX_BYTES, |text| parse(text, check_rule))
}

pub fn link_layer(name: &str) -> Result<LinkLayer, String> {
    match &*name.trim().to_lowercase() {
        "infiniband" | "ib" => Ok(LinkLayer::INFINIBAND),
        "ethernet" | "roce" => Ok(LinkLayer::ETHERNET),
        _ => Err(format!("'{name}' is not infiniband or ethernet")),
    }
}

pub fn amount(value: f64) -> Result<f64, String> {
    Some(value)
        .filter(|value| value.is_finite() && *value >= 0.0)
        .ok_or_else(|| format!("{value} is not a number of 0 or more"))
}

pub fn parse(content: &str, check_rule: CheckRule) -> Result<Expectations, String> {
    // A copy that failed would otherwise pass as a file that expects nothing.
    if content.trim().is_empty() {
        return Err("it is empty".into());
    }
    toml_file::parse(content, |file: File| {
        let mut expected = Expectations {
            ports: file.ports,
            ignore_ports: file.ignore_ports,
            ..Expectations::default()
        };
        if let Some(rate) = &file.rate_gbps {
            expected.rate_gbps = Some(checked(rate, |&rate| amount(rate))?);
        }
        if let Some(name) = &file.link_layer {
            expected.link_layer = Some(checked(name, |name| link_layer(name))?);
        }
        for name in &file.ignore_rules {
            expected.ignore_rules.push(checked(name, |name| check_rule(name))?);
        }
        let mut limits: Vec<_> = file.thresholds.iter().collect();
        limits.sort_by_key(|(_, limit)| limit.span().start);
        for (name, limit) in limits {
            let counter = known_counter(name).unwrap_or(name).to_owned();
            if expected.threshold(&counter).is_some() {
                return Err((limit.span(), format!("{name} is a second threshold for {counter}")));
            }
            let per_second = checked(limit, |limit| threshold(name, limit))?;
            let line = toml_file::line_at(content, limit.span().start);
            expected.thresholds.push(Threshold { counter, per_second, line });
        }
        Ok(expected)
    })
}

fn checked<T, U>(
    value: &Spanned<T>,
    check: impl FnOnce(&T) -> Result<U, String>,
) -> Result<U, Mistake> {
    check(value.get_ref()).map_err(|problem| (value.span(), problem))
}

fn threshold(name: &str, limit: &toml::Value) -> Result<f64, String> {
    match limit {
        _ if TOP_KEYS.contains(&name) => {
            Err(format!("'{name}' is no counter; move it above the [thresholds] line"))
        }
        toml::Value::Integer(whole) => amount(*whole as f64),
        toml::Value::Float(number) => amount(*number),
        _ => Err(format!("the threshold of {name} is not a number")),
    }
}

/// Whether only a host's own counters can tell a threshold's name from a mistake.
pub fn names_a_rare_counter(expected: &Expectations) -> bool {
    expected.thresholds.iter().any(|threshold| known_counter(&threshold.counter).is_none())
}

/// Refuses a threshold that would never apply: the counter that was meant would go unwatched.
pub fn check_counters(path: &Path, expected: &Expectations, host: &Host) -> Result<()> {
    let exists = |name: &str| {
        known_counter(name).is_some() || host.counters().any(|counter| counter.name == name)
    };
    let Some(unknown) = expected.thresholds.iter().find(|limit| !exists(&limit.counter)) else {
        return Ok(());
    };
    let reason = format!("line {}: no counter is called '{}'", unknown.line, unknown.counter);
    let hint = "ibv counters --all lists this host's";
    Err(toml_file::kind(hint).refusal(path, Cause::BadInput, &reason))
}
