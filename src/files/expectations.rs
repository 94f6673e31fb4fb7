//! The file of `ibv doctor --expect`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::toml_file::{self, Mistake};
use crate::model::{Expectations, ExpectedPorts, Failure, LinkLayer};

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
    thresholds: BTreeMap<String, Spanned<f64>>,
}

/// Gives back the name of a rule or a group of rules, or says that there is none.
pub type CheckRule = fn(&str) -> Result<String, String>;

pub fn load(path: &Path, check_rule: CheckRule) -> Result<Expectations, Failure> {
    toml_file::load(path, "ibv doctor --help shows the format", |text| parse(text, check_rule))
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
        .ok_or_else(|| format!("{value} is not an amount"))
}

pub fn parse(content: &str, check_rule: CheckRule) -> Result<Expectations, String> {
    // A copy that failed would otherwise pass as a file that expects nothing.
    if content.trim().is_empty() {
        return Err("it is empty".into());
    }
    fn checked<T, U>(
        value: Spanned<T>,
        check: impl Fn(T) -> Result<U, String>,
    ) -> Result<U, Mistake> {
        let place = value.span();
        check(value.into_inner()).map_err(|problem| (place, problem))
    }
    toml_file::parse(content, |file: File| {
        let rules =
            file.ignore_rules.into_iter().map(|name| checked(name, |name| check_rule(&name)));
        let thresholds =
            file.thresholds.into_iter().map(|(name, limit)| Ok((name, checked(limit, amount)?)));
        Ok(Expectations {
            ports: file.ports,
            rate_gbps: file.rate_gbps.map(|rate| checked(rate, amount)).transpose()?,
            link_layer: file
                .link_layer
                .map(|name| checked(name, |name| link_layer(&name)))
                .transpose()?,
            ignore_rules: rules.collect::<Result<_, _>>()?,
            ignore_ports: file.ignore_ports,
            thresholds: thresholds.collect::<Result<_, _>>()?,
        })
    })
}
