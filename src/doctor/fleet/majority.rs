//! The hosts of one kind, each against the value that most of them have.

use std::cmp::Reverse;

use itertools::Itertools;

use super::words::Words;
use super::{Key, Member};
use crate::model::host::{Basis, Comparison, SharedValue, Split};

/// One value of a fact, with the positions of the hosts that have it.
type Group<'a> = (&'a str, Vec<usize>);

/// `is_pair` says that there are two hosts in all, of which the first is what is expected.
pub(super) fn compare(kind: &[&Member], is_pair: bool, words: &Words, found: &mut Comparison) {
    let mut differences = Vec::new();
    for key in disputed_keys(kind) {
        let groups = groups(kind, key, words);
        let [(usual, holders), others @ ..] = &groups[..] else { continue };
        let voters: usize = groups.iter().map(|(_, hosts)| hosts.len()).sum();
        let basis = if is_pair {
            Basis::First
        } else if 2 * holders.len() > voters {
            Basis::Majority
        } else {
            Basis::Commonest
        };
        for (value, hosts) in others {
            for &host in hosts {
                let name = kind[host].name.clone();
                differences.push((host, words.difference(name, key, value, usual, basis)));
            }
        }
        if basis == Basis::Commonest {
            found.splits.push(split(kind, key, &groups, words));
        }
    }
    differences.sort_by_key(|(host, _)| *host);
    found.differences.extend(differences.into_iter().map(|(_, difference)| difference));
}

/// The keys for which not every host has saved the same value.
fn disputed_keys(kind: &[&Member]) -> Vec<Key> {
    let counts = kind.iter().flat_map(|member| &member.snapshot.shared.0).counts();
    let disputed = counts.into_iter().filter(|(_, count)| *count < kind.len());
    disputed.map(|((key, _), _)| *key).sorted_unstable().dedup().collect()
}

/// The commonest value first; of two as common, that of the earlier host.
fn groups<'a>(kind: &[&Member], key: Key, words: &'a Words) -> Vec<Group<'a>> {
    let value = |host: usize| Some((words.value(key, kind[host].snapshot.shared.get(key))?, host));
    let groups = (0..kind.len()).filter_map(value).into_group_map();
    groups.into_iter().sorted_by_key(|(_, hosts)| (Reverse(hosts.len()), hosts[0])).collect()
}

fn split(kind: &[&Member], key: Key, groups: &[Group], words: &Words) -> Split {
    let shared = |(value, hosts): &Group| SharedValue {
        value: (*value).to_owned(),
        hosts: hosts.iter().map(|&host| kind[host].name.clone()).collect(),
    };
    Split {
        rule: words.topic(key).rule(),
        subject: words.text(key.subject).to_owned(),
        field: words.text(key.field).to_owned(),
        values: groups.iter().map(shared).collect(),
    }
}
