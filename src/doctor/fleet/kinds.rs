//! Telling a second kind of node from nodes of the first kind that have lost an adapter.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Member;
use super::words::{Word, Words};
use crate::model::host::{Device, Host};
use crate::model::{commonest, text};

/// A fleet with more is compared as if it had this many, so that the work stays linear.
const MAX_KINDS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Adapter {
    name: Word,
    model: Word,
}

/// A host's adapters, without the virtual functions, which come and go.
#[derive(PartialEq, Eq, Hash)]
pub struct Hardware {
    /// Sorted.
    adapters: Vec<Adapter>,
    /// Whether a card on PCI has no RDMA device, which is a fault and no design.
    has_idle_card: bool,
}

impl Hardware {
    pub fn of(host: &Host, words: &mut Words) -> Self {
        let is_guest = host.devices.iter().all(Device::is_vf);
        let devices = host.devices.iter().filter(|device| is_guest || !device.is_vf());
        let adapter = |device: &Device| Adapter {
            name: words.add(&device.name),
            model: words.add(&model(device)),
        };
        let adapters = devices.map(adapter).sorted_unstable().collect();
        let has_idle_card = host.stack.idle_adapters.iter().flatten().any(|card| !card.optional);
        Self { adapters, has_idle_card }
    }

    fn in_common(&self, other: &Self) -> usize {
        self.adapters.iter().filter(|own| other.adapters.binary_search(own).is_ok()).count()
    }
}

fn model(device: &Device) -> String {
    let chip = device.hca_type.as_ref().or(device.pci_id.as_ref()).or(device.driver.as_ref());
    let parts: Vec<_> = chip.into_iter().chain(&device.board_id).map(String::as_str).collect();
    if parts.is_empty() { "unknown".to_owned() } else { parts.join(" ") }
}

/// Hosts with the very same hardware.
struct Group<'a> {
    hardware: &'a Hardware,
    /// What most of their names are without their digits.
    stem: Option<String>,
    /// Positions among the members.
    hosts: Vec<usize>,
}

impl Group<'_> {
    /// Whether these hosts are more likely `larger`'s kind with a fault than a kind of their own.
    fn strays_from(&self, larger: &Self) -> bool {
        let own = self.hardware.adapters.len();
        let common = self.hardware.in_common(larger.hardware);
        let in_either = own + larger.hardware.adapters.len() - common;
        let is_few = 4 * self.hosts.len() <= larger.hosts.len();
        let is_mostly_alike = 2 * common >= in_either;
        let only_lacks = common == own && (is_few || own == 0 || self.hardware.has_idle_card);
        self.stem == larger.stem && (is_mostly_alike || only_lacks)
    }
}

/// The members by kind, the largest kind first. One host alone makes no kind: it must stand out.
pub(super) fn sort<'a>(members: &'a [Member<'a>]) -> Vec<Vec<&'a Member<'a>>> {
    let mut founders: Vec<Group> = Vec::new();
    let mut kind_of = vec![0; members.len()];
    for group in groups(members) {
        let must_join = group.hosts.len() == 1 || founders.len() == MAX_KINDS;
        let kinds = founders.iter().enumerate();
        let nearest = kinds.filter(|(_, kind)| must_join || group.strays_from(kind)).min_by_key(
            |(_, kind)| (kind.stem != group.stem, Reverse(group.hardware.in_common(kind.hardware))),
        );
        let kind = nearest.map_or(founders.len(), |(position, _)| position);
        for &host in &group.hosts {
            kind_of[host] = kind;
        }
        if kind == founders.len() {
            founders.push(group);
        }
    }
    let mut kinds = vec![Vec::new(); founders.len()];
    for (member, kind) in members.iter().zip(kind_of) {
        kinds[kind].push(member);
    }
    kinds
}

/// The largest first; of two as large, the one with more adapters.
fn groups<'a>(members: &'a [Member]) -> Vec<Group<'a>> {
    let by_hardware =
        (0..members.len()).into_group_map_by(|&host| &members[host].snapshot.hardware);
    let stem = |&host: &usize| {
        let hostname = members[host].snapshot.hostname.as_ref()?;
        Some(hostname.replace(|character: char| character.is_ascii_digit(), ""))
    };
    // A sample is enough, and keeps a fleet of unlike names from costing their square.
    let group = |(hardware, hosts): (_, Vec<usize>)| Group {
        hardware,
        stem: commonest(hosts.iter().take(32).filter_map(stem)),
        hosts,
    };
    let mut groups: Vec<_> = by_hardware.into_iter().map(group).collect();
    groups.sort_by_key(|group| {
        (Reverse(group.hosts.len()), Reverse(group.hardware.adapters.len()), group.hosts[0])
    });
    groups
}

/// `8 x MT4129 MT_0000000838, 1 x MT4125 MT_0000000359`.
pub(super) fn describe(kind: &[&Member], words: &Words) -> String {
    let usual = commonest(kind.iter().take(32).map(|member| &member.snapshot.hardware));
    let adapters = usual.iter().flat_map(|hardware| &hardware.adapters);
    let counts = adapters.counts_by(|adapter| words.text(adapter.model));
    if counts.is_empty() {
        return "no adapter".to_owned();
    }
    text::list(counts.iter().sorted().map(|(model, count)| format!("{count} x {model}")))
}
