//! The peers that errors name, and the hosts and ports that those are.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use crate::model::host::{Device, Host, Port};
use crate::model::log::LoggedPeer;
use crate::model::{Gid, Lid};

/// These bound the memory. Beyond them, further peers and accusers are not told apart.
const MAX_SUSPECTS: usize = 20_000;
const MAX_ACCUSATIONS: usize = 500_000;
const MAX_GIDS: usize = 16;

#[derive(Default)]
pub struct Suspect {
    pub address: String,
    /// The lines that name it.
    pub count: u64,
    /// The different hosts that wrote them.
    pub accusers: usize,
    gids: Vec<(Gid, u64)>,
    lid: Option<Lid>,
    /// Its device, if every line names the same.
    pub device: Option<String>,
    /// The hosts of a fleet that have its address, each with the port if that is known.
    pub matches: BTreeSet<(String, Option<(String, u8)>)>,
}

impl Suspect {
    /// The one that most of the lines name. A host that has died is named with all of its own.
    pub fn gid(&self) -> Option<Gid> {
        self.gids.iter().find(|(_, count)| 2 * count > self.count).map(|(gid, _)| *gid)
    }
}

#[derive(Default)]
pub struct Suspects {
    by_address: HashMap<String, Suspect>,
    /// A hash of each suspect with each of its accusers.
    accusations: HashSet<u64>,
    hasher: RandomState,
    /// The lines whose peers did not fit.
    pub uncounted: u64,
}

impl Suspects {
    pub fn blame(&mut self, peer: LoggedPeer, accuser: Option<&str>) {
        let Some(address) = peer.address() else { return };
        if self.by_address.len() >= MAX_SUSPECTS && !self.by_address.contains_key(&address) {
            self.uncounted += 1;
            return;
        }
        let accusation = self.hasher.hash_one((&address, accuser));
        let is_new =
            self.accusations.len() < MAX_ACCUSATIONS && self.accusations.insert(accusation);
        let suspect = self.by_address.entry(address).or_insert_with_key(|address| Suspect {
            address: address.clone(),
            lid: peer.lid,
            device: peer.device.map(str::to_owned),
            ..Suspect::default()
        });
        suspect.count += 1;
        suspect.device.take_if(|device| Some(&**device) != peer.device);
        suspect.accusers += usize::from(is_new);
        let has_room = suspect.gids.len() < MAX_GIDS;
        match suspect.gids.iter_mut().find(|(gid, _)| Some(*gid) == peer.gid) {
            Some((_, count)) => *count += 1,
            None => suspect.gids.extend(peer.gid.filter(|_| has_room).map(|gid| (gid, 1))),
        }
    }

    /// A bad host blames all its peers, each once, and they all blame it.
    pub fn ranked(&self) -> Vec<&Suspect> {
        let mut suspects: Vec<_> = self.by_address.values().collect();
        suspects.sort_by_key(|it| (Reverse((it.accusers, it.count)), &it.address));
        suspects
    }

    /// Gives a function that notes which of the suspects a host is.
    pub fn finder(&mut self) -> impl FnMut(&Host) {
        let mut by_key = HashMap::<Key, Vec<String>>::new();
        for suspect in self.by_address.values() {
            let name =
                suspect.address.parse().map_or_else(|_| Key::host(&suspect.address), Key::Gid);
            let gids = suspect.gids.iter().map(|(gid, _)| Key::Gid(*gid));
            for key in gids.chain(suspect.lid.map(Key::Lid)).chain([name]) {
                by_key.entry(key).or_default().push(suspect.address.clone());
            }
        }
        move |host| {
            let name = host.hostname.as_deref().unwrap_or("a host with no name");
            let mut found = HashMap::<&str, Option<(String, u8)>>::new();
            for (key, port) in keys_of(host) {
                for address in by_key.get(&key).into_iter().flatten() {
                    // An address may be a socket's, so only a LID or the usual GID tells the port.
                    let tells_port = |it: &Suspect| {
                        let told = it.gid().map(Key::Gid).or(it.lid.map(Key::Lid));
                        told.as_ref() == Some(&key)
                    };
                    let port =
                        port.filter(|_| self.by_address.get(address).is_some_and(tells_port));
                    let known = found.entry(address).or_default();
                    *known = known
                        .take()
                        .or(port.map(|(device, port)| (device.name.clone(), port.port)));
                }
            }
            for (address, port) in found {
                if let Some(suspect) =
                    self.by_address.get_mut(address).filter(|it| it.matches.len() < 4)
                {
                    suspect.matches.retain(|(other, _)| other != name);
                    suspect.matches.insert((name.to_owned(), port));
                }
            }
        }
    }
}

/// An IP address is held as the GID that it would be.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Gid(Gid),
    Lid(Lid),
    Host(String),
}

impl Key {
    fn host(name: &str) -> Self {
        Self::Host(name.split('.').next().unwrap_or_default().to_ascii_lowercase())
    }
}

fn keys_of(host: &Host) -> Vec<(Key, Option<(&Device, &Port)>)> {
    let mut keys = Vec::from_iter(host.hostname.as_deref().map(|name| (Key::host(name), None)));
    for (device, port) in host.ports() {
        let gids = port.gids().iter().map(|entry| entry.gid).chain(port.address.map(Gid::from));
        let lid = port.lid.filter(|_| !port.is_ethernet() && !device.is_vf());
        keys.extend(
            gids.map(Key::Gid).chain(lid.map(Key::Lid)).map(|key| (key, Some((device, port)))),
        );
    }
    // NCCL names a peer by the address of its sockets, which says nothing of the port that failed.
    let addresses = host.interfaces.iter().flatten().flat_map(|it| it.addresses.iter().flatten());
    keys.extend(addresses.filter(|ip| !ip.is_loopback()).map(|&ip| (Key::Gid(ip.into()), None)));
    keys
}
