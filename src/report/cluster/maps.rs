//! A cluster's two heat maps. Where there are more hosts than columns, a cell shows its worst.

use std::collections::HashMap;

use crate::doctor::cluster::{Evidence, Grade, Judgement};
use crate::model::{ClusterRun, CulpritKind, HostState, Pair, PairStatus, PortId, text};
use crate::report::heat_map::{Heat, HeatCell, HeatMap};

/// Below this share of its peers, a figure that passes is still shown apart.
const FAIR_SHARE: f64 = 0.93;

fn heat_of(grade: Grade) -> Heat {
    match grade.shown_status() {
        PairStatus::OK if grade.share.is_some_and(|share| share < FAIR_SHARE) => Heat::Fair,
        PairStatus::OK => Heat::Good,
        PairStatus::SLOW => Heat::Slow,
        PairStatus::UNREACHABLE => Heat::Unreachable,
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
    (0..run.hosts.len()).filter(|&host| run.hosts[host].state != HostState::SPARE).collect()
}

fn first_names(run: &ClusterRun, hosts: &[usize], hosts_a_cell: usize) -> Vec<String> {
    hosts.iter().step_by(hosts_a_cell).map(|&host| run.hosts[host].host.clone()).collect()
}

fn title(what: &str, hosts_a_cell: usize) -> String {
    match hosts_a_cell {
        1 => what.to_owned(),
        count => format!("{what}; a column is the worst of {count} hosts"),
    }
}

/// A row a rail and a column a host, in bands. A port shows its verdict, and not its partners'.
pub fn ports(
    evidence: &Evidence,
    judgement: &Judgement,
    most_columns: usize,
    most_bands: usize,
) -> (String, impl Iterator<Item = HeatMap>) {
    let run = evidence.run;
    let hosts = shown_hosts(run);
    let hosts_a_cell = hosts.len().div_ceil(most_columns.saturating_mul(most_bands)).max(1);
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
        if facts.state != HostState::PRESENT {
            return Some(cell(Heat::Missing, facts.host.clone(), None));
        }
        let id = PortId { host, port: facts.ports.iter().position(|port| port.rail == rail)? };
        let best = evidence.pairs_of(id).min_by_key(|(_, grade)| heat_of(*grade));
        let heat = match blamed.get(&id) {
            Some(&CulpritKind::SLOW) => Heat::Slow,
            Some(&CulpritKind::LOSSY) => Heat::Lossy,
            Some(_) => Heat::Unreachable,
            None => heat_of(best?.1),
        };
        Some(cell(heat, run.port_name(id), best.and_then(|(pair, _)| pair.figures.gbps())))
    };
    let band = |hosts: &[usize]| {
        let row = |(rail, name): (usize, &Option<String>)| {
            let worst = |hosts: &[usize]| {
                let cells = hosts.iter().filter_map(|&host| host_cell(host, rail));
                cells.max_by_key(|cell| cell.heat).unwrap_or_default()
            };
            Some((name.clone()?, hosts.chunks(hosts_a_cell).map(worst).collect()))
        };
        let rows = rail_names.iter().enumerate().filter_map(row).collect();
        HeatMap { columns: first_names(run, hosts, hosts_a_cell), rows }
    };
    let bands: Vec<_> = hosts.chunks(most_columns * hosts_a_cell).map(band).collect();
    (title("Each port at its best", hosts_a_cell), bands.into_iter())
}

/// A row and a column a host. A cell is the worst of their pairs on any rail, in any round.
pub fn pairs(evidence: &Evidence, most_columns: usize) -> (String, HeatMap) {
    let run = evidence.run;
    let hosts = shown_hosts(run);
    let hosts_a_cell = hosts.len().div_ceil(most_columns).max(1);
    let columns = first_names(run, &hosts, hosts_a_cell);

    let mut worst = HashMap::<(usize, usize), (&Pair, Grade)>::new();
    let is_worse = |a: Grade, b: Grade| (heat_of(a), b.share) > (heat_of(b), a.share);
    for (pair, grade) in evidence.pairs() {
        let [a, b] =
            pair.ends.map(|end| hosts.partition_point(|&host| host < end.host) / hosts_a_cell);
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
    let row = |(a, name): (usize, &String)| {
        (name.clone(), (0..columns.len()).map(|b| pair_cell(a, b).unwrap_or_default()).collect())
    };
    let rows = columns.iter().enumerate().map(row).collect();
    (title("Each pair of hosts at its worst", hosts_a_cell), HeatMap { columns, rows })
}
