//! Sound ports that fail only together: two of them, or two groups on either side of an uplink.

use std::collections::{BTreeMap, BTreeSet};

use super::groups::Graph;
use super::ports::is_guilty;
use super::words::{self, Symptom, folded, host_names, on_rail};
use super::{Evidence, Grade, Judgement};
use crate::model::{Culprit, CulpritKind, Pair, PairStatus, Phase, PortId, text};

/// Fewer bad pairs than this between two groups may be chance.
const FEWEST_CROSSINGS: usize = 3;

/// The hosts at each end of a path. Of two groups, the one that is cut off comes first.
type Sides = [Vec<usize>; 2];

pub struct Path<'a> {
    sides: Sides,
    /// Those that were bad, the worst first.
    pub bad: Vec<(&'a Pair, Grade)>,
    /// Those of them that were tried again afterwards, with the rest quiet.
    pub retries: Vec<(&'a Pair, Grade)>,
}

impl Path<'_> {
    pub fn worst_status(&self) -> PairStatus {
        self.bad.first().map_or(PairStatus::OK, |(_, grade)| grade.status)
    }

    fn is_uplink(&self) -> bool {
        self.sides[0].len() > 1
    }

    /// `None` if it cannot be told whether the other pairs' traffic was to blame.
    pub fn is_at_fault(&self) -> Option<bool> {
        let is_conclusive = |(pair, grade): &&(&Pair, Grade)| {
            pair.phase == Phase::ALONE
                || !matches!(grade.status, PairStatus::SLOW | PairStatus::LOSSY)
        };
        let mut conclusive = self.retries.iter().filter(is_conclusive).peekable();
        match self.worst_status() {
            PairStatus::CORRUPT => Some(true),
            _ if conclusive.peek().is_some() => Some(conclusive.any(|(_, grade)| grade.is_bad())),
            PairStatus::UNREACHABLE => Some(true),
            _ => None,
        }
    }
}

fn key(pair: &Pair) -> (PortId, PortId) {
    let [a, b] = pair.ends;
    (a.min(b), a.max(b))
}

/// Every path with a bad pair, the worst first.
pub fn find<'a>(evidence: &Evidence<'a>) -> Vec<Path<'a>> {
    let run = evidence.run;
    let is_retry = |pair: &Pair| matches!(pair.phase, Phase::PATHS | Phase::ALONE);
    let mut rails = vec![Vec::new(); run.rail_count()];
    let mut retries = BTreeMap::<_, Vec<_>>::new();
    for (pair, grade) in evidence.pairs() {
        let is_unexplained = match grade.status {
            PairStatus::CORRUPT => !pair.ends.iter().any(|&port| is_guilty(evidence, port)),
            _ => pair.ends.iter().all(|&port| evidence.is_sound(port)),
        };
        if is_retry(pair) {
            retries.entry(key(pair)).or_default().push((pair, grade));
        } else if is_unexplained {
            rails[run.port(pair.ends[0]).rail].push((pair, grade));
        }
    }

    let mut by_sides = BTreeMap::<Sides, Vec<_>>::new();
    for rail in rails.iter().filter(|rail| rail.iter().any(|(_, grade)| grade.is_bad())) {
        for (sides, bad) in on_one_rail(rail, run.hosts.len()) {
            let sides = same_uplink(&by_sides, &sides).unwrap_or(sides);
            by_sides.entry(sides).or_default().extend(bad);
        }
    }
    let path = |(sides, mut bad): (Sides, Vec<(&'a Pair, Grade)>)| {
        bad.sort_by(|a, b| worst_first(a.1, b.1));
        let retried = bad.iter().filter_map(|(pair, _)| retries.remove(&key(pair)));
        let retries = retried.flatten().collect();
        Path { sides, bad, retries }
    };
    let mut paths: Vec<_> = by_sides.into_iter().map(path).collect();
    paths.sort_by(|a, b| {
        b.is_uplink().cmp(&a.is_uplink()).then(worst_first(a.bad[0].1, b.bad[0].1))
    });
    paths
}

/// A port that is itself at fault is in no group, so one uplink's groups may differ by rail.
fn same_uplink<T>(known: &BTreeMap<Sides, T>, [cut_off, _]: &Sides) -> Option<Sides> {
    if cut_off.len() < 2 {
        return None;
    }
    let is_alike = |[other, _]: &&Sides| {
        let shared = other.iter().filter(|host| cut_off.binary_search(host).is_ok()).count();
        shared * 4 >= other.len().max(cut_off.len()) * 3
    };
    known.keys().find(is_alike).cloned()
}

fn worst_first(a: Grade, b: Grade) -> std::cmp::Ordering {
    let share = |grade: Grade| grade.share.unwrap_or(0.0);
    b.status.cmp(&a.status).then(share(a).total_cmp(&share(b)))
}

fn on_one_rail<'a>(
    pairs: &[(&'a Pair, Grade)],
    host_count: usize,
) -> Vec<(Sides, Vec<(&'a Pair, Grade)>)> {
    let mut graph = Graph::new(host_count);
    for (pair, grade) in pairs {
        graph.add(pair.ends[0].host, pair.ends[1].host, grade.is_bad());
    }
    let groups = graph.groups();
    let mut unexplained: Vec<_> =
        pairs.iter().copied().filter(|(_, grade)| grade.is_bad()).collect();
    let mut paths = Vec::new();
    for group in groups.iter().skip(1).filter(|group| group.len() > 1) {
        let crosses = |(pair, _): &(&Pair, Grade)| {
            group.contains(&pair.ends[0].host) != group.contains(&pair.ends[1].host)
        };
        if unexplained.iter().filter(|pair| crosses(pair)).count() >= FEWEST_CROSSINGS {
            let crossing: Vec<_> = unexplained.extract_if(.., |pair| crosses(pair)).collect();
            // An uplink that is only slow, or only shared, does not explain a pair that fails.
            let is_dead = |(_, grade): &(&Pair, Grade)| grade.status >= PairStatus::UNREACHABLE;
            let is_cut = 2 * crossing.iter().filter(|pair| is_dead(pair)).count() > crossing.len();
            let (dead, crossing): (Vec<_>, _) =
                crossing.into_iter().partition(|pair| !is_cut && is_dead(pair));
            unexplained.extend(dead);
            let others: BTreeSet<_> = groups.iter().flatten().copied().collect();
            let sides =
                [group.iter().copied().collect(), others.difference(group).copied().collect()];
            paths.push((sides, crossing));
        }
    }
    for (pair, grade) in unexplained {
        let (a, b) = key(pair);
        paths.push(([vec![a.host], vec![b.host]], vec![(pair, grade)]));
    }
    paths
}

pub fn judge(evidence: &Evidence, judgement: &mut Judgement) {
    let run = evidence.run;
    let mut passed_when_quiet = Vec::new();
    let mut not_retried = 0;
    for path in find(evidence) {
        match path.is_at_fault() {
            Some(true) => judgement.culprits.push(blame(evidence, &path)),
            Some(false) if path.is_uplink() => {
                let [near, far] = path.sides.map(|side| folded(&host_names(run, side)));
                judgement.notes.push(format!(
                    "Pairs between {near} and {far} did badly together, and one did well alone. \
                     The links between those groups carry less than the hosts can send."
                ));
            }
            Some(false) => {
                let [a, b] = path.sides.map(|side| folded(&host_names(run, side)));
                passed_when_quiet.push(format!("{a} with {b}"));
            }
            None => not_retried += path.bad.len(),
        }
    }
    if !passed_when_quiet.is_empty() {
        let pairs = text::short_list(passed_when_quiet, 5);
        judgement
            .notes
            .push(format!("These did badly under load, and well when retried: {pairs}."));
    }
    if not_retried > 0 {
        judgement.notes.push(format!(
            "{} of sound ports did badly under load, and could not be retried alone. Traffic that \
             shares the links between switches does that.",
            text::count(not_retried, "pair")
        ));
    }
}

fn blame(evidence: &Evidence, path: &Path) -> Culprit {
    let run = evidence.run;
    // A figure taken alone says more than those that shared the path.
    let is_telling = path.retries.iter().any(|(_, grade)| grade.is_bad())
        && path.worst_status() != PairStatus::CORRUPT;
    let symptom = Symptom::of(if is_telling { &path.retries } else { &path.bad }.iter().copied());
    let ports: Vec<_> = path.bad.iter().flat_map(|(pair, _)| pair.ends).collect();
    let culprit = words::culprit(run, CulpritKind::PATH, &ports);
    let what = format!("{}{}", symptom.adjective(), on_rail(run, &culprit));
    let measured = symptom.describe(evidence, "");
    let groups = path.sides.clone().map(|side| host_names(run, side));
    let [near, far] = [folded(&groups[0]), folded(&groups[1])];

    let (message, fix) = if path.is_uplink() {
        let crossings = path.bad.len();
        (
            format!(
                "an uplink is {what}: the {crossings} bad pairs all cross between {near} and \
                 {far}, and each group is sound within; {measured}"
            ),
            "look at the links that leave those hosts' switch; on InfiniBand, ibv fabric --errors \
             shows them",
        )
    } else {
        (
            format!(
                "the path between {near} and {far} is {what}: {measured}; both are sound with \
                 others"
            ),
            "look at the switches' filters, and at the cables that ibv trace shows between them",
        )
    };
    // Of two groups of one size, either may be the one whose switch has the bad link.
    let [cut_off, rest] = &path.sides;
    let named = cut_off.iter().chain(rest.iter().filter(|_| rest.len() <= cut_off.len()));
    let hosts = host_names(run, named.copied());
    Culprit { hosts, groups: groups.into(), message, fix: fix.to_owned(), ..culprit }
}
