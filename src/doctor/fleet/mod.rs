//! Comparing snapshots: each host with its own earlier one, and with the hosts of its kind.
//!
//! Hosts arrive one at a time and are kept as pairs of small numbers, so a cluster's worth fits.

mod facts;
mod history;
mod kinds;
mod majority;
mod rules;
mod words;

use std::collections::HashSet;

use itertools::Itertools;

use super::engine::is_ignored;
use crate::model::host::{Basis, Comparison, Difference, Host, NodeKind};
use crate::model::{Finding, Guid};
use facts::Reach;
use history::History;
use kinds::Hardware;
pub use rules::RULES;
use rules::Topic;
use words::{Word, Words};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Key {
    subject: Word,
    field: Word,
}

/// Values in the order of their keys.
#[derive(Default)]
struct Facts(Vec<(Key, Word)>);

impl Facts {
    fn get(&self, key: Key) -> Option<Word> {
        let position = self.0.binary_search_by_key(&key, |(key, _)| *key).ok()?;
        Some(self.0[position].1)
    }

    fn keys(&self) -> impl Iterator<Item = Key> {
        self.0.iter().map(|(key, _)| *key)
    }

    fn finish(&mut self) {
        self.0.sort_unstable();
        self.0.dedup_by_key(|(key, _)| *key);
        self.0.shrink_to_fit();
    }
}

struct Snapshot {
    hostname: Option<String>,
    /// The file, or the launcher's label.
    origin: String,
    /// The position of the argument that it came from.
    source: usize,
    time: Option<String>,
    /// Those of which it has some fact.
    topics: Vec<Topic>,
    /// With the name, it tells one machine from another: a fleet may all be `localhost`.
    lowest_guid: Option<Guid>,
    hardware: Hardware,
    /// What like hosts have in common.
    shared: Facts,
    /// What only the same host keeps: its addresses and its counters.
    own: Facts,
}

impl Snapshot {
    fn name_and_origin(&self) -> String {
        match &self.hostname {
            Some(hostname) => format!("{hostname} ({})", self.origin),
            None => self.origin.clone(),
        }
    }
}

/// A host, by its latest snapshot.
struct Member<'a> {
    name: String,
    snapshot: &'a Snapshot,
}

#[derive(Default)]
pub struct Fleet {
    words: Words,
    snapshots: Vec<Snapshot>,
}

impl Fleet {
    pub fn add(&mut self, source: usize, origin: String, host: Host) {
        let mut shared = Facts::default();
        let mut own = Facts::default();
        // A variable that is not set is known too.
        let mut topics = vec![Topic::Environment];
        let words = &mut self.words;
        facts::each(&host, |reach, topic, subject, field, value| {
            if !topics.contains(&topic) {
                topics.push(topic);
            }
            let key = words.add_key(subject, field, topic);
            let facts = if reach == Reach::Shared { &mut shared } else { &mut own };
            facts.0.push((key, words.add(&value)));
        });
        shared.finish();
        own.finish();
        let guids = host.devices.iter().filter_map(|device| device.node_guid);
        self.snapshots.push(Snapshot {
            lowest_guid: guids.filter(|guid| guid.0 != 0).min(),
            hardware: Hardware::of(&host, words),
            topics,
            source,
            hostname: host.hostname,
            time: host.time,
            origin,
            shared,
            own,
        });
    }

    pub fn count(&self) -> usize {
        self.snapshots.len()
    }

    /// `unread` are the origins of what was no snapshot.
    pub fn compare(&self, unread: &[&str], ignored: &[String]) -> (Comparison, Vec<Finding>) {
        let mut compared = HashSet::new();
        let mut comparison = Comparison { compared: self.count(), ..Comparison::default() };
        let histories = history::sort(&self.snapshots);
        let members = name_members(&histories);
        for (history, member) in histories.iter().zip(&members) {
            compared.extend(history.is_gone.and(Some(Topic::Presence)));
            if let [first, .., last] = history.snapshots[..] {
                comparison.repeated.push(member.name.clone());
                comparison.differences.extend(self.changes(first, last));
                compared.extend(first.topics.iter().filter(|it| last.topics.contains(it)));
            } else if history.is_gone == Some(true) {
                comparison.differences.push(Difference {
                    rule: Topic::Presence.rule(),
                    host: member.name.clone(),
                    subject: "host".into(),
                    field: facts::PRESENT.into(),
                    value: "no".into(),
                    expected: "yes".into(),
                    basis: Basis::Earlier,
                });
            }
        }
        for kind in kinds::sort(&members) {
            majority::compare(&kind, members.len() == 2, &self.words, &mut comparison);
            let topics = kind.iter().flat_map(|member| &member.snapshot.topics);
            compared.extend(topics.filter(|topic| topic.is_shared()).duplicates());
            comparison.kinds.push(NodeKind {
                adapters: kinds::describe(&kind, &self.words),
                hosts: kind.iter().map(|member| member.name.clone()).collect(),
            });
        }
        comparison.compared_counters = compared.contains(&Topic::Counters);
        comparison.differences.retain(|difference| !is_ignored(difference.rule, ignored));
        comparison.splits.retain(|split| !is_ignored(split.rule, ignored));
        let findings = rules::examine(&comparison, &compared, unread, ignored);
        (comparison, findings)
    }

    /// What one host has changed. A counter that was reset has changed only if it has counted
    /// since.
    fn changes(&self, before: &Snapshot, after: &Snapshot) -> Vec<Difference> {
        let tables = [&before.shared, &before.own, &after.shared, &after.own];
        let keys = tables.into_iter().flat_map(Facts::keys).sorted_unstable().dedup();
        let change = |key: Key| {
            let value_in = |snapshot: &Snapshot| {
                self.words.value(key, snapshot.own.get(key).or(snapshot.shared.get(key)))
            };
            let (old, new) = value_in(before).zip(value_in(after))?;
            let is_counter = self.words.topic(key) == Topic::Counters;
            let has_changed = new != old && !(is_counter && new == "0");
            has_changed.then(|| {
                self.words.difference(after.name_and_origin(), key, new, old, Basis::Earlier)
            })
        };
        keys.filter_map(change).collect()
    }
}

/// A name that several machines have is followed by where each came from.
fn name_members<'a>(histories: &[History<'a>]) -> Vec<Member<'a>> {
    let latest = histories.iter().filter_map(|history| history.snapshots.last().copied());
    let uses = latest.clone().counts_by(|snapshot| &snapshot.hostname);
    let member = |snapshot: &'a Snapshot| {
        let unique = snapshot.hostname.clone().filter(|_| uses[&snapshot.hostname] == 1);
        Member { name: unique.unwrap_or_else(|| snapshot.name_and_origin()), snapshot }
    };
    latest.map(member).collect()
}
