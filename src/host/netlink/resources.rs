//! The kernel's record of each device's queue pairs, regions and counters, as `rdma` shows it.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::IpAddr;
use std::time::Duration;

use netlink_sys::protocols::NETLINK_RDMA;

use super::exchange::{READ_TIMEOUT, ask, attribute, attributes, dump, new_attribute};
use crate::model::host::{KernelQpType, QpEntry, User};
use crate::model::{QpState, text};

/// The driver asks its firmware about each queue pair.
pub const TABLE_TIMEOUT: Duration = Duration::from_secs(8);

/// The commands of the client `RDMA_NL_NLDEV`.
const NLDEV: u16 = 5 << 10;
const GET_DEVICES: u16 = 1;
const GET_STATISTICS: u16 = 17;

/// Each table's command, and the attribute that holds its entries.
struct Table(u16, u16);
const QUEUE_PAIRS: Table = Table(10, 19);
const CONNECTIONS: Table = Table(11, 30);
const REGIONS: Table = Table(13, 40);
const DOMAINS: Table = Table(14, 46);
const CONTEXTS: Table = Table(22, 86);

mod attr {
    pub const DEV_INDEX: u16 = 1;
    pub const DEV_NAME: u16 = 2;
    pub const PORT_INDEX: u16 = 3;
    pub const LQPN: u16 = 21;
    pub const RQPN: u16 = 22;
    pub const TYPE: u16 = 26;
    pub const STATE: u16 = 27;
    pub const PID: u16 = 28;
    pub const KERN_NAME: u16 = 29;
    pub const DST_ADDR: u16 = 34;
    pub const MRLEN: u16 = 45;
    pub const HWCOUNTERS: u16 = 80;
    pub const HWCOUNTER_NAME: u16 = 82;
    pub const HWCOUNTER_VALUE: u16 = 83;
}

/// The index of each registered device (`rdma dev`), by its name. This is where libibverbs looks.
/// A device is in sysfs before it is on this list, and stays there after it has left.
pub fn devices() -> io::Result<HashMap<String, u32>> {
    let listed = dump(NETLINK_RDMA, NLDEV | GET_DEVICES, &[], READ_TIMEOUT)?;
    let entry = |device: &Vec<u8>| {
        let name = text::from_padded(attribute(device, attr::DEV_NAME)?);
        Some((name, word(device, attr::DEV_INDEX)?))
    };
    Ok(listed.iter().filter_map(entry).collect())
}

/// What `hw_counters` in sysfs holds.
pub fn hardware_counters(device: &str, port: u8) -> Option<Vec<(String, u64)>> {
    let device = new_attribute(attr::DEV_INDEX, &devices().ok()?.get(device)?.to_ne_bytes());
    let port = new_attribute(attr::PORT_INDEX, &u32::from(port).to_ne_bytes());
    let answer = ask(NETLINK_RDMA, NLDEV | GET_STATISTICS, &[device, port].concat()).ok()?;
    let counter = |(_, entry)| {
        let value = u64::from_ne_bytes(attribute(entry, attr::HWCOUNTER_VALUE)?.try_into().ok()?);
        Some((text::from_padded(attribute(entry, attr::HWCOUNTER_NAME)?), value))
    };
    Some(attributes(attribute(&answer, attr::HWCOUNTERS)?).filter_map(counter).collect())
}

/// The kernel names the thread that made a resource, and `process_of` gives that thread's process.
/// A process has no `command` yet.
pub fn users(device_index: u32, process_of: fn(u32) -> u32) -> io::Result<Vec<User>> {
    let read = |Table(command, table)| {
        let device = new_attribute(attr::DEV_INDEX, &device_index.to_ne_bytes());
        let messages = dump(NETLINK_RDMA, NLDEV | command, &device, TABLE_TIMEOUT)?;
        let tables = messages.iter().filter_map(|message| attribute(message, table));
        io::Result::Ok(tables.flat_map(attributes).map(|(_, entry)| entry.to_vec()).collect())
    };
    // An older kernel has no table of contexts. These show who has only opened the device.
    let others: [Vec<_>; 2] = [DOMAINS, CONTEXTS].map(|table| read(table).unwrap_or_default());
    let (qps, regions, connections) = (read(QUEUE_PAIRS)?, read(REGIONS)?, read(CONNECTIONS)?);
    Ok(gather(&qps, &regions, &connections, &others.concat(), process_of))
}

pub fn gather(
    qps: &[Vec<u8>],
    regions: &[Vec<u8>],
    connections: &[Vec<u8>],
    others: &[Vec<u8>],
    process_of: fn(u32) -> u32,
) -> Vec<User> {
    let mut users = Users { by_name: BTreeMap::new(), processes: HashMap::new(), process_of };
    let mut peer_of_qp = HashMap::new();
    for entry in connections {
        let peer = attribute(entry, attr::DST_ADDR).and_then(ip_address);
        peer_of_qp.extend(word(entry, attr::LQPN).zip(peer));
        users.of(entry).peers.extend(peer);
    }
    for entry in qps {
        let Some(qp) = queue_pair(entry, &peer_of_qp) else { continue };
        let user = users.of(entry);
        user.qps += 1;
        *user.qp_states.entry(qp.state.to_string()).or_default() += 1;
        if user.queue_pairs.len() < User::MAX_LISTED_QPS {
            user.queue_pairs.push(qp);
        }
    }
    for entry in regions {
        let length = attribute(entry, attr::MRLEN).and_then(|bytes| bytes.try_into().ok());
        let user = users.of(entry);
        user.mrs += 1;
        user.registered_bytes =
            user.registered_bytes.saturating_add(length.map_or(0, u64::from_ne_bytes));
    }
    others.iter().for_each(|entry| _ = users.of(entry));
    let mut users: Vec<_> = users.by_name.into_values().collect();
    for user in &mut users {
        user.peers.sort();
        user.peers.dedup();
    }
    users
}

struct Users {
    /// By module and then by process, so that the processes come first.
    by_name: BTreeMap<(Option<String>, Option<u32>), User>,
    /// By thread, those that have been looked up.
    processes: HashMap<u32, u32>,
    process_of: fn(u32) -> u32,
}

impl Users {
    fn of(&mut self, entry: &[u8]) -> &mut User {
        let module = attribute(entry, attr::KERN_NAME).map(text::from_padded);
        let thread = word(entry, attr::PID).filter(|&thread| thread != 0);
        let process_of = |&thread: &u32| (self.process_of)(thread);
        let pid = thread.map(|thread| *self.processes.entry(thread).or_insert_with_key(process_of));
        self.by_name.entry((module, pid)).or_insert_with_key(|(module, _)| User {
            pid,
            command: module.clone(),
            is_kernel: module.is_some(),
            ..User::default()
        })
    }
}

fn word(entry: &[u8], kind: u16) -> Option<u32> {
    Some(u32::from_ne_bytes(attribute(entry, kind)?.try_into().ok()?))
}

fn queue_pair(entry: &[u8], peers: &HashMap<u32, IpAddr>) -> Option<QpEntry> {
    let byte = |kind| attribute(entry, kind)?.first().copied();
    let qpn = word(entry, attr::LQPN)?;
    Some(QpEntry {
        qpn,
        port: word(entry, attr::PORT_INDEX).and_then(|port| port.try_into().ok()),
        kind: KernelQpType(byte(attr::TYPE)?),
        state: QpState(byte(attr::STATE)?.into()),
        peer_qpn: word(entry, attr::RQPN).filter(|&qpn| qpn != 0),
        peer: peers.get(&qpn).copied(),
    })
}

/// From a `sockaddr_storage`. A listener's peer is the unspecified address.
fn ip_address(socket: &[u8]) -> Option<IpAddr> {
    let address: IpAddr = match u16::from_ne_bytes(*socket.first_chunk()?).into() {
        libc::AF_INET => (*socket.get(4..)?.first_chunk::<4>()?).into(),
        libc::AF_INET6 => (*socket.get(8..)?.first_chunk::<16>()?).into(),
        _ => return None,
    };
    Some(address.to_canonical()).filter(|address| !address.is_unspecified())
}
