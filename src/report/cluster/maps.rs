//! A cluster's two heat maps. Each row is one host, by name. Where not all fit, those with a
//! fault are shown.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use crate::doctor::cluster::{Evidence, Grade, Judgement};
use crate::model::cluster::{ClusterRun, CulpritKind, HostState, Pair, PairStatus, PortId};
use crate::model::text;
use crate::report::heat_map::{Heat, HeatCell, HeatMap};

/// Below this share of its peers, a figure that passes is still shown apart.
const FAIR_SHARE: f64 = 0.93;

/// A map of this many hosts has them all, whether or not they have a fault.
pub const FEW_HOSTS: usize = 16;

fn heat_of(grade: Grade) -> Heat {
    match grade.shown_status() {
        PairStatus::Ok if grade.share.is_some_and(|share| share < FAIR_SHARE) => Heat::Fair,
        PairStatus::Ok => Heat::Good,
        PairStatus::Slow => Heat::Slow,
        PairStatus::Unreachable => Heat::Unreachable,
        _ => Heat::Lossy,
    }
}

fn cell(heat: Heat, subject: String, gbps: Option<f64>) -> HeatCell {
    let figure = gbps.map_or(String::new(), |gbps| format!(", {}", text::gbps(gbps)));
    let detail = format!("{subject}: {}{figure}", heat.words());
    HeatCell { heat, figure: gbps.map(text::three_digits).unwrap_or_default(), detail }
}

/// The hosts that the maps show. A rank that stood by is not one.
fn shown_hosts(run: &ClusterRun) -> Vec<usize> {
    (0..run.hosts.len()).filter(|&host| run.hosts[host].state != HostState::Spare).collect()
}

/// `shown` are the rows that fit, of the `faulty` hosts.
fn title(what: &str, shown: usize, faulty: usize) -> String {
    match shown < faulty {
        true => format!("{what}; {shown} of the {faulty} hosts with a mark"),
        false => what.to_owned(),
    }
}

/// A row a host and a column a rail. A port shows its verdict, and not its partners'.
pub fn ports(evidence: &Evidence, judgement: &Judgement, most_rows: usize) -> (String, HeatMap) {
    let run = evidence.run;
    let blamed: HashMap<_, _> = judgement.blamed_ports.iter().copied().collect();
    let mut rail_names = vec![None; run.rail_count()];
    for (id, port) in run.ports() {
        let name = run.hosts[id.host].port_name(id.port);
        let known = rail_names[port.rail].get_or_insert_with(|| name.clone());
        if *known != name {
            *known = format!("rail {}", port.rail);
        }
    }

    let host_cell = move |host: usize, rail: usize| {
        let facts = &run.hosts[host];
        if facts.state != HostState::Present {
            return Some(cell(Heat::Missing, facts.host.clone(), None));
        }
        let id = PortId { host, port: facts.ports.iter().position(|port| port.rail == rail)? };
        let best = evidence.pairs_of(id).min_by_key(|(_, grade)| heat_of(*grade));
        let heat = match blamed.get(&id) {
            Some(&CulpritKind::Slow) => Heat::Slow,
            Some(&CulpritKind::Lossy) => Heat::Lossy,
            Some(_) => Heat::Unreachable,
            None => heat_of(best?.1),
        };
        Some(cell(heat, run.port_name(id), best.and_then(|(pair, _)| pair.figures.gbps())))
    };
    let rails = rail_names.into_iter().enumerate().filter_map(|(rail, name)| Some((rail, name?)));
    let (rails, columns): (Vec<_>, Vec<_>) = rails.unzip();
    let row = |hosts: &[usize]| -> Vec<HeatCell> {
        let worst = |&rail: &usize| {
            let cells = hosts.iter().filter_map(|&host| host_cell(host, rail));
            cells.max_by_key(|cell| cell.heat).unwrap_or_default()
        };
        rails.iter().map(worst).collect()
    };

    let hosts = shown_hosts(run);
    let has_row = |&host: &usize| {
        hosts.len() <= FEW_HOSTS || row(&[host]).iter().any(|it| it.heat.is_fault())
    };
    let (named, others): (Vec<_>, Vec<_>) = hosts.iter().copied().partition(has_row);
    let own_row = |&host: &usize| (run.hosts[host].host.clone(), row(&[host]));
    let mut rows: Vec<_> = named.iter().take(most_rows).map(own_row).collect();
    let title = title("Each port at its best", rows.len(), named.len());
    if !others.is_empty() {
        let noun = if named.is_empty() { "host" } else { "other" };
        rows.push((text::count(others.len(), noun), row(&others)));
    }
    (title, HeatMap { columns, rows })
}

/// The ends of the bad pairs, as many as fit, and how many there are. Both ends of a pair come
/// together, since its mark needs both. A pair that no port is blamed for tells the most.
fn ends_of_bad_pairs(
    evidence: &Evidence,
    judgement: &Judgement,
    most: usize,
) -> (Vec<usize>, usize) {
    let blamed: BTreeSet<_> = judgement.blamed_ports.iter().map(|(port, _)| port).collect();
    let mut bad: Vec<_> = evidence.pairs().filter(|it| heat_of(it.1).is_fault()).collect();
    bad.sort_by_key(|(pair, grade)| {
        (pair.ends.iter().any(|end| blamed.contains(end)), Reverse(heat_of(*grade)))
    });
    let mut all = BTreeSet::new();
    let mut shown = Vec::new();
    for (pair, _) in bad {
        all.extend(pair.ends.map(|end| end.host));
        if all.len() <= most {
            shown = all.iter().copied().collect();
        }
    }
    (shown, all.len())
}

/// A row and a column a host; a column has the number of its row. A cell is the worst of their
/// pairs on any rail, in any round. Of many hosts with no bad pair there is nothing to show.
pub fn pairs(evidence: &Evidence, judgement: &Judgement, most: usize) -> Option<(String, HeatMap)> {
    let run = evidence.run;
    let (hosts, faulty) = match shown_hosts(run) {
        all if all.len() <= most => (all, 0),
        _ => ends_of_bad_pairs(evidence, judgement, most),
    };
    let mut worst = HashMap::<(usize, usize), (&Pair, Grade)>::new();
    let is_worse = |a: Grade, b: Grade| (heat_of(a), b.share) > (heat_of(b), a.share);
    for (pair, grade) in evidence.pairs() {
        let [a, b] = pair.ends.map(|end| end.host);
        let known = worst.entry((a.min(b), a.max(b))).or_insert((pair, grade));
        if is_worse(grade, known.1) {
            *known = (pair, grade);
        }
    }
    let pair_cell = |a: usize, b: usize| {
        let &(pair, grade) = worst.get(&(a.min(b), a.max(b)))?;
        let [first, second] = pair.ends.map(|end| run.port_name(end));
        Some(cell(heat_of(grade), format!("{first} with {second}"), pair.figures.gbps()))
    };
    let row = |(&a, number): (&usize, usize)| {
        let cells = hosts.iter().map(|&b| pair_cell(a, b).unwrap_or_default());
        (format!("{number:2} {}", run.hosts[a].host), cells.collect())
    };
    let map = HeatMap {
        columns: (1..=hosts.len()).map(|number| number.to_string()).collect(),
        rows: hosts.iter().zip(1..).map(row).collect(),
    };
    (!hosts.is_empty())
        .then(|| (title("Each pair of hosts at its worst", hosts.len(), faulty), map))
}
