//! Which snapshots are of one host, and which hosts have gone between an earlier and a later set.

use std::collections::HashMap;

use itertools::Itertools;

use super::Snapshot;
use crate::model::Guid;

pub(super) struct History<'a> {
    /// The earliest first.
    pub snapshots: Vec<&'a Snapshot>,
    /// Whether it is in the earlier of two sets alone. `None` if there are no two sets.
    pub is_gone: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Identity<'a> {
    /// It holds whatever was replaced in between.
    Name(&'a str),
    /// A fleet may all be `localhost`.
    NameAndGuid(&'a str, Option<Guid>),
    /// A captured tree has no name.
    Guid(Guid),
    Position(usize),
}

fn simplest_identity(snapshot: &Snapshot) -> Option<Identity<'_>> {
    let name = snapshot.hostname.as_deref().map(Identity::Name);
    name.or(snapshot.lowest_guid.map(Identity::Guid))
}

pub(super) fn sort(snapshots: &[Snapshot]) -> Vec<History<'_>> {
    let sources: Vec<_> = snapshots.chunk_by(|a, b| a.source == b.source).collect();
    let are_two_sets = sources.len() == 2;
    let mut uses = HashMap::<_, [usize; 2]>::new();
    for (set, members) in sources.iter().enumerate().filter(|_| are_two_sets) {
        for identity in members.iter().filter_map(simplest_identity) {
            uses.entry(identity).or_default()[set] += 1;
        }
    }
    let is_unique = |identity: &Identity| {
        snapshots.len() == 2 || uses.get(identity).is_some_and(|uses| uses.iter().all(|&n| n <= 1))
    };

    let identity = |&position: &usize| {
        let snapshot = &snapshots[position];
        let named =
            snapshot.hostname.as_deref().map(|it| Identity::NameAndGuid(it, snapshot.lowest_guid));
        let known = simplest_identity(snapshot).filter(is_unique).or(named);
        known.unwrap_or(Identity::Position(position))
    };
    let by_host = (0..snapshots.len()).into_group_map_by(identity);
    let positions: Vec<_> = by_host.into_values().sorted().collect();

    // In one stream, the later set begins where most hosts begin to come again.
    let returns = positions.iter().filter_map(|of_host| of_host.get(1).copied());
    let later_set = match returns.clone().count() {
        0 => None,
        _ if are_two_sets => Some(sources[0].len()),
        count => returns.min().filter(|_| count * 2 > positions.len()),
    };
    let history = |positions: Vec<usize>| {
        let is_gone = later_set.map(|start| matches!(positions[..], [only] if only < start));
        let mut own: Vec<_> = positions.into_iter().map(|position| &snapshots[position]).collect();
        // Of just two, the first is what is expected.
        if snapshots.len() > 2 {
            own.sort_by_key(|snapshot| &snapshot.time);
        }
        History { snapshots: own, is_gone }
    };
    positions.into_iter().map(history).collect()
}
