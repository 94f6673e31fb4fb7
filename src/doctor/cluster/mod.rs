//! The verdict on a test of many hosts. It names the culprit, and not its partners.
//!
//! `standards` finds what each kind of port should reach, and `evidence` grades each pair by that.
//! A port with one good pair is sound. The others are judged in `ports`, and what still fails
//! between sound ports in `paths`. The schedule asks the same evidence what to try again.

mod evidence;
mod groups;
mod hosts;
mod paths;
mod ports;
mod standards;
mod words;

pub use evidence::{Evidence, Grade};
pub use paths::{Path, find as paths};

use crate::model::{Cause, Culprit, CulpritKind, Failure, Minimum, PortId, Stage};

#[derive(Default)]
pub struct Judgement {
    pub culprits: Vec<Culprit>,
    /// The ports that the culprits name.
    pub blamed_ports: Vec<(PortId, CulpritKind)>,
    /// What is no fault, and still worth knowing.
    pub notes: Vec<String>,
    /// Why the run proves less than was asked.
    pub error: Option<Failure>,
}

pub fn judge(evidence: &Evidence) -> Judgement {
    let mut judgement = Judgement::default();
    hosts::judge(evidence, &mut judgement);
    ports::judge(evidence, &mut judgement);
    paths::judge(evidence, &mut judgement);
    judgement.culprits.sort_by_key(|culprit| culprit.kind);

    let pairs = &evidence.run.pairs;
    let unmeasured = pairs.iter().find(|pair| pair.figures.lacks_bandwidth_test());
    if let Some(why) = unmeasured.and_then(|pair| pair.figures.error.as_ref()) {
        judgement.notes.push(format!("Some pairs are judged by round trips alone: {why}."));
    }
    judgement.error = shortcoming(evidence, unmeasured.is_some());
    judgement
}

fn shortcoming(evidence: &Evidence, lacks_figures: bool) -> Option<Failure> {
    let run = evidence.run;
    let mut measured = run.ports().filter(|(id, _)| evidence.pairs_of(*id).next().is_some());
    let unsupported =
        |message, hint| Some(Failure::new(Stage::Unsupported, Cause::Unsupported, message, hint));
    match run.minimum {
        _ if run.interrupted => {
            let message = "the test was interrupted, so it shows only what had been measured";
            Some(Failure::new(Stage::Interrupted, Cause::Interrupted, message, "run it again"))
        }
        _ if run.pairs.is_empty() => {
            let hint = "start one rank on each of two hosts or more";
            Some(Failure::new(Stage::Path, Cause::NoDevice, "no pair could be tested", hint))
        }
        Some(_) if lacks_figures => {
            unsupported("--min cannot be checked where bandwidth was not measured", "leave it out")
        }
        Some(Minimum::PercentOfLineRate(_))
            if measured.any(|(_, port)| port.software || port.rate_gbps.is_none()) =>
        {
            unsupported("a port has no line rate to take a share of", "give --min in Gb/s")
        }
        _ => None,
    }
}
