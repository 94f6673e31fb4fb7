//! Who tests with whom. Each round has disjoint pairs of ports, each pair on one rail.

mod circle;
mod retests;

use std::str::FromStr;

use crate::doctor::cluster::Evidence;
use crate::model::cluster::{ClusterRun, HostState, Pair, PairFigures, Phase, PortId};
use crate::model::{Failure, Result, text};

/// This bounds the coordinator's memory, and the size of its JSON.
const MAX_PAIRS: usize = 1_000_000;

/// A longer survey allows as many again.
const USUAL_RETESTS: usize = 8;

/// How many rounds survey the whole cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounds {
    Count(usize),
    All,
}

impl Default for Rounds {
    fn default() -> Self {
        Self::Count(3)
    }
}

impl FromStr for Rounds {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        match text::number(typed) {
            _ if typed.trim().eq_ignore_ascii_case("all") => Ok(Self::All),
            Ok(count @ 1..) => Ok(Self::Count(count)),
            _ => Err("give a number from 1, or all".into()),
        }
    }
}

pub struct Round {
    pub phase: Phase,
    pub pairs: Vec<[PortId; 2]>,
}

impl Round {
    /// Adds the round to a run. A pair that has no figures, or that lost a host, proves nothing.
    pub fn record(
        self,
        figures: impl IntoIterator<Item = Option<PairFigures>>,
        run: &mut ClusterRun,
    ) {
        run.rounds += 1;
        for (ends, figures) in self.pairs.into_iter().zip(figures) {
            if let Some(figures) = figures.filter(|_| are_present(run, ends)) {
                run.pairs.push(Pair { ends, round: run.rounds, phase: self.phase, figures });
            }
        }
    }
}

fn are_present(run: &ClusterRun, ends: [PortId; 2]) -> bool {
    ends.iter().all(|end| run.hosts[end.host].state == HostState::Present)
}

pub struct Schedule {
    /// As they were at the start, so that a host's death does not change the others' partners.
    rails: Vec<Vec<PortId>>,
    pub surveys: usize,
}

impl Schedule {
    pub fn new(run: &ClusterRun, rounds: Rounds) -> Result<Self> {
        let rails = run.usable_rails();
        let all = rails.iter().map(|rail| circle::round_count(rail.len())).max().unwrap_or(0);
        let surveys = match rounds {
            Rounds::Count(count) => count.min(all),
            Rounds::All => all,
        };
        let pairs_on =
            |rail: &Vec<_>| rail.len() / 2 * circle::round_count(rail.len()).min(surveys);
        let pairs: usize = rails.iter().map(pairs_on).sum();
        if pairs > MAX_PAIRS {
            let message = format!("these rounds have {pairs} pairs, and the limit is {MAX_PAIRS}");
            let hint = "give fewer --rounds, or test one rail at a time with -d";
            return Err(Failure::of_arguments(message, hint));
        }
        Ok(Self { rails, surveys })
    }

    /// The round that follows those of the run, if there is more to learn.
    pub fn next(&self, run: &ClusterRun) -> Option<Round> {
        match run.rounds.checked_sub(self.surveys) {
            None => Some(self.survey(run)),
            Some(retests) if retests < USUAL_RETESTS.max(self.surveys) => {
                retests::next(&Evidence::of(run), retests)
            }
            Some(_) => None,
        }
    }

    fn survey(&self, run: &ClusterRun) -> Round {
        let mut pairs = Vec::new();
        for rail in &self.rails {
            let on_rail = circle::round(rail.len(), run.rounds).into_iter();
            pairs.extend(on_rail.map(|players| players.map(|player| rail[player])));
        }
        pairs.retain(|&ends| are_present(run, ends));
        Round { phase: Phase::SURVEY, pairs }
    }
}
