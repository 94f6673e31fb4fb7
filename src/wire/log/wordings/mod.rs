//! The libraries' own wordings, from the format strings in their sources.
//!
//! A wording is a piece of a line, in any case. A `*` in it stands for any text. One that begins
//! with `!` counts only in a line that has an alarming word. There is no need
//! for one that names a verb, a completion's status or an event, since those are read as such.

mod collectives;
mod job;
mod mpi;
mod system;
mod transfer;

use std::cmp::Reverse;

use aho_corasick::{AhoCorasick, BuildError, MatchKind};
use itertools::Itertools;

use super::fields::after;
use crate::model::log::{Effect, OtherFault, SetupFault, Symptom, Weight};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Fails(Symptom),
    Warns(Symptom),
    /// Sound runs print it too, so it decides nothing.
    Notes(Symptom),
    Harmless,
    Context(Context),
}

/// How a job communicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Context {
    WithinAHost,
    OverTcp,
    OverRdma,
}

type Table = &'static [(Meaning, &'static [&'static str])];

const TABLES: &[Table] =
    &[collectives::TABLE, job::TABLE, mpi::HELP_TEXTS, mpi::TABLE, system::TABLE, transfer::TABLE];

const fn setup(fault: SetupFault) -> Meaning {
    Meaning::Fails(Symptom::Setup(fault))
}

const fn other(fault: OtherFault) -> Meaning {
    Meaning::Fails(Symptom::Other(fault))
}

const fn effect(effect: Effect) -> Meaning {
    Meaning::Fails(Symptom::Effect(effect))
}

impl Meaning {
    pub fn symptom(self) -> Option<(Symptom, Weight)> {
        match self {
            Self::Fails(symptom) => Some((symptom, Weight::Failure)),
            Self::Warns(symptom) => Some((symptom, Weight::Warning)),
            Self::Notes(symptom) => Some((symptom, Weight::Notice)),
            Self::Harmless | Self::Context(_) => None,
        }
    }

    /// Of two wordings in one line, the one that comes first in this order is meant.
    fn precedence(self) -> u8 {
        match self {
            Self::Fails(Symptom::Effect(Effect::LibraryError | Effect::Exit)) => 4,
            Self::Fails(Symptom::Effect(_) | Symptom::Vague) => 3,
            Self::Fails(Symptom::Other(_)) => 2,
            Self::Fails(_) | Self::Warns(_) => 1,
            Self::Notes(_) | Self::Harmless | Self::Context(_) => 0,
        }
    }
}

pub struct Wording {
    pub pattern: &'static str,
    pub meaning: Meaning,
    /// Those of the pattern, in lower case.
    pieces: Vec<String>,
}

pub struct Wordings {
    all: Vec<Wording>,
    /// It finds the longest piece of each.
    pieces: AhoCorasick,
    help_texts: AhoCorasick,
}

pub fn all() -> impl Iterator<Item = Wording> {
    let rows = TABLES.iter().copied().flatten();
    rows.flat_map(|&(meaning, patterns)| {
        patterns.iter().map(move |pattern| {
            let pieces = pattern.split(['!', '*']).map(str::to_ascii_lowercase).collect();
            Wording { pattern, meaning, pieces }
        })
    })
}

impl Wordings {
    pub fn new() -> Result<Self, BuildError> {
        let all: Vec<_> = all().collect();
        let longest = all.iter().flat_map(|it| it.pieces.iter().max_by_key(|it| it.len()));
        let pieces = AhoCorasick::new(longest)?;
        let starts = mpi::HELP_TEXTS.iter().flat_map(|(_, patterns)| *patterns);
        let help_texts =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(starts)?;
        Ok(Self { all, pieces, help_texts })
    }

    pub fn find(&self, text: &str, is_alarming: bool) -> Option<&Wording> {
        let lower = &text.to_ascii_lowercase();
        let candidates = self.pieces.find_overlapping_iter(lower).map(|it| it.pattern()).unique();
        let matches = candidates.map(|id| &self.all[id]).filter(|it| it.is_in(lower, is_alarming));
        matches.min_by_key(|it| (it.meaning.precedence(), Reverse(it.pattern.len())))
    }

    pub fn begins_help(&self, message: &str) -> bool {
        self.help_texts.is_match(message)
    }
}

impl Wording {
    /// `lower` is a line in lower case.
    fn is_in(&self, lower: &str, is_alarming: bool) -> bool {
        let has_pieces = self.pieces.iter().try_fold(lower, |rest, it| after(rest, it)).is_some();
        has_pieces && (is_alarming || !self.pattern.starts_with('!'))
    }
}
