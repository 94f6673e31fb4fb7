//! Comparing two snapshots with each other, or many with their majority.
//!
//! Hosts arrive one at a time and are kept as pairs of small numbers, so a cluster's worth fits.

mod facts;

use std::collections::HashMap;

use crate::model::{Difference, Host};

/// Gives each distinct text a number.
#[derive(Default)]
struct Numbering {
    numbers: HashMap<String, u32>,
    texts: Vec<String>,
}

impl Numbering {
    fn number(&mut self, text: &str) -> u32 {
        self.numbers.get(text).copied().unwrap_or_else(|| {
            self.texts.push(text.to_owned());
            *self.numbers.entry(text.to_owned()).or_insert(self.texts.len() as u32 - 1)
        })
    }

    fn text(&self, number: u32) -> &str {
        &self.texts[number as usize]
    }
}

/// A subject and a field.
type Key = (u32, u32);

struct Entry {
    name: Option<String>,
    origin: String,
    /// In the order of their keys.
    facts: Vec<(Key, u32)>,
}

#[derive(Default)]
pub struct Comparison {
    words: Numbering,
    entries: Vec<Entry>,
    /// Kept whole, in case they prove to be the only two, and of one host.
    first_two: Vec<Host>,
}

impl Comparison {
    /// `origin` is the file, or the launcher's label.
    pub fn add(&mut self, origin: String, host: Host) {
        let facts = self.flatten(&host, false);
        self.entries.push(Entry { name: host.hostname.clone(), origin, facts });
        if self.first_two.len() < 2 {
            self.first_two.push(host);
        }
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    fn flatten(&mut self, host: &Host, identity: bool) -> Vec<(Key, u32)> {
        let (mut facts, words) = (Vec::new(), &mut self.words);
        facts::each(host, identity, |subject, field, value| {
            facts.push(((words.number(subject), words.number(field)), words.number(&value)))
        });
        facts.sort_unstable();
        facts.dedup_by_key(|(key, _)| *key);
        facts.shrink_to_fit();
        facts
    }

    /// The commonest value of each key. A tie goes to the earliest host, so of two, the first rules.
    fn majority(&mut self) -> HashMap<Key, u32> {
        let mut counts = HashMap::<Key, HashMap<u32, (usize, usize)>>::new();
        for (position, entry) in self.entries.iter().enumerate() {
            for &(key, value) in &entry.facts {
                counts.entry(key).or_default().entry(value).or_insert((0, position)).0 += 1;
            }
        }
        let total = self.entries.len();
        let commonest = |(key, mut values): (Key, HashMap<u32, (usize, usize)>)| {
            if let Some(absent) = facts::when_absent(self.words.text(key.0), self.words.text(key.1))
            {
                let lacking = total - values.values().map(|(count, _)| count).sum::<usize>();
                let first_has_it = values.values().any(|&(_, position)| position == 0);
                values.insert(
                    self.words.number(absent),
                    (lacking, if first_has_it { total } else { 0 }),
                );
            }
            Some((
                key,
                values
                    .into_iter()
                    .max_by_key(|&(_, (count, position))| (count, std::cmp::Reverse(position)))?
                    .0,
            ))
        };
        counts.into_iter().filter_map(commonest).collect()
    }

    pub fn differences(mut self) -> Vec<Difference> {
        let pair = std::mem::take(&mut self.first_two);
        if self.entries.len() == 2
            && pair[0].hostname.is_some()
            && pair[0].hostname == pair[1].hostname
        {
            for (at, host) in pair.iter().enumerate() {
                self.entries[at].facts = self.flatten(host, true);
            }
        }
        let majority = self.majority();
        let text = |number| self.words.text(number);
        let absent = |key: &Key| facts::when_absent(text(key.0), text(key.1));
        let usually_there: Vec<_> = majority
            .iter()
            .filter_map(|(key, &value)| Some((*key, absent(key).filter(|&a| a != text(value))?)))
            .collect();
        let mut name_counts = HashMap::<_, usize>::new();
        self.entries.iter().for_each(|entry| *name_counts.entry(&entry.name).or_default() += 1);

        let mut differences = Vec::new();
        for Entry { name, origin, facts } in &self.entries {
            let odd = facts
                .iter()
                .filter(|(key, value)| majority[key] != *value)
                .map(|&(key, value)| (key, text(value)));
            let lacking = usually_there
                .iter()
                .filter(|(key, _)| facts.binary_search_by_key(key, |(key, _)| *key).is_err());
            let mut own: Vec<_> = odd.chain(lacking.copied()).collect();
            own.sort_unstable();
            differences.extend(own.into_iter().map(|(key, value)| Difference {
                host: match name {
                    Some(unique) if name_counts[name] == 1 => unique.clone(),
                    Some(repeated) => format!("{repeated} ({origin})"),
                    None => origin.clone(),
                },
                subject: text(key.0).into(),
                field: text(key.1).into(),
                value: value.into(),
                expected: text(majority[&key]).into(),
            }));
        }
        differences
    }
}
