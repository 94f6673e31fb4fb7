//! The hosts of a job, and the ranks, addresses and labels that each goes by.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use crate::model::log::Writer;
use crate::model::text;
use crate::wire::log::envelope::Line;

const MAX_HOSTS: usize = 20_000;
const MAX_RANKS: usize = 100_000;

/// The host that each key stands for. `None` once two hosts have claimed it.
type Claims<Key> = HashMap<Key, Option<String>>;

#[derive(Default)]
pub struct Writers {
    names: BTreeSet<String>,
    by_address: Claims<String>,
    by_rank: Claims<u32>,
}

impl Writers {
    pub fn add(&mut self, writer: &Writer, trusts_label: bool) {
        self.add_name(writer.host.as_deref().or(writer.label.as_deref().filter(|_| trusts_label)));
        writer.label.iter().for_each(|label| self.add_address(writer, label));
        writer.rank.into_iter().for_each(|rank| self.add_rank(writer, rank));
    }

    /// Open MPI names the host of the rank at the other end as it names the writer's.
    pub fn add_peer(&mut self, line: &Line) {
        self.add_name(line.peer_rank_host());
    }

    fn add_name(&mut self, name: Option<&str>) {
        if let Some(name) =
            name.filter(|it| self.names.len() < MAX_HOSTS && !self.names.contains(*it))
        {
            self.names.insert(name.to_owned());
        }
    }

    pub fn add_address(&mut self, writer: &Writer, address: &str) {
        claim(&mut self.by_address, address.to_owned(), writer, MAX_HOSTS);
    }

    pub fn add_rank(&mut self, writer: &Writer, rank: u32) {
        claim(&mut self.by_rank, rank, writer, MAX_RANKS);
    }

    pub fn host_at(&self, address: &str) -> Option<&str> {
        self.by_address.get(address)?.as_deref()
    }

    pub fn host_of<'a>(&'a self, writer: &'a Writer) -> Option<&'a str> {
        let label = writer.label.as_deref().filter(|it| self.names.contains(*it));
        let of_label = || self.host_at(writer.label.as_deref()?).or(label);
        let of_rank = || self.by_rank.get(&writer.rank?)?.as_deref();
        writer.host.as_deref().or_else(of_label).or_else(of_rank)
    }

    /// Each once, by its own name where the log has that.
    pub fn resolved<'a>(&'a self, names: &'a BTreeSet<String>) -> Vec<&'a str> {
        let mut hosts: Vec<_> = names.iter().map(|it| self.host_at(it).unwrap_or(it)).collect();
        hosts.sort_by(|a, b| text::natural_order(a, b).then(a.cmp(b)));
        hosts.dedup();
        hosts
    }

    pub fn hosts(&self) -> Vec<&str> {
        self.resolved(&self.names)
    }
}

fn claim<Key: Eq + Hash>(claims: &mut Claims<Key>, key: Key, writer: &Writer, most: usize) {
    if writer.host.is_some() && claims.len() < most {
        let owner = claims.entry(key).or_insert_with(|| writer.host.clone());
        owner.take_if(|owner| Some(&*owner) != writer.host.as_ref());
    }
}
