//! The built-in endpoint: a software queue pair on a UDP socket.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use super::endpoint::OwnCounts;
use super::explain::{self, Request};
use super::group::{MemberKind, Membership};
use super::{
    Arrival, Connection, ConnectionOptions, Endpoint, PendingConnection, QpAddress, Setup, support,
};
use crate::model::{
    CM_QKEY, Cause, CounterChange, Failure, Gid, GidType, Lid, Mtu, Operation, PINGPONG_QKEY, PKey,
    PKeyEntry, PortAddress, Protocol, QpNumbers, SOFT, SendFlags, Stage, Transport, same_subnet,
    text,
};
use crate::soft::{Dropped, QpAttributes, QueuePair, RoceSocket};
use crate::sys::interfaces::{self, InterfaceAddress};
use crate::wire::roce::{MULTICAST_QPN, NUMBER_MASK, UDP_PORT};

/// An adapter answers for itself after its program ends. We stay until a peer that missed our
/// last acknowledgement would have asked again several times.
const LINGER: Duration = Duration::from_millis(500);

/// What the kernel's own RoCE allows for headers.
const HEADER_BYTES: u32 = 96;

const GROUP: QpNumbers = QpNumbers { qpn: MULTICAST_QPN, psn: 0 };

pub struct SoftEndpoint {
    setup: Setup,
    socket: RoceSocket,
    qp: QueuePair,
    /// Whether the waiting message has been handed out, and so may be replaced.
    handed_out: bool,
    dropped: [u64; Dropped::NAMES.len()],
}

fn socket_failure(setup: &Setup, doing: &str, error: &io::Error) -> Failure {
    let hint = if error.kind() == ErrorKind::AddrInUse {
        "the likely holder is the kernel's Soft-RoCE (rdma link shows it) or another ibv -d soft \
         (ss -ulpn shows it); use that device, or another network namespace"
            .to_owned()
    } else if error.raw_os_error() == Some(libc::EMSGSIZE) {
        hint_for_large_packet(setup.mtu)
    } else {
        "check the address, the route to the peer and the firewall".to_owned()
    };
    let message = format!("cannot {doing} at {}: {}", setup.local.gid.ip(), text::cause(error));
    Failure::new(Stage::Udp, Cause::of_io(error), message, hint).about(setup.local.subject())
}

fn hint_for_large_packet(mtu: Mtu) -> String {
    let problem = format!("the route does not carry packets of the RDMA MTU, {mtu}");
    match Mtu(mtu.0.saturating_sub(1)).bytes() {
        Some(smaller) => format!("{problem}; raise its MTU, or try messages of -s {smaller}"),
        None => format!("{problem}; raise its MTU"),
    }
}

fn unsupported(what: &str) -> Failure {
    let hint = "it does sends on RC, UC and UD, and multicast to IPv4 groups";
    let failure = support::refusal(SOFT, what, hint);
    Failure { message: format!("the soft endpoint does not support {what}"), ..failure }
}

/// Refuses, by name, what the soft endpoint does not do.
pub fn check(options: &ConnectionOptions) -> Result<(), Failure> {
    require_supported(options.transport(), options.op(), options.cm)
}

fn require_supported(transport: Transport, op: Operation, cm: bool) -> Result<(), Failure> {
    if matches!(transport, Transport::SRQ | Transport::XRC) {
        Err(unsupported(transport.label()))
    } else if op != Operation::SEND {
        Err(unsupported(&format!("RDMA {op}")))
    } else if cm {
        Err(unsupported("the connection manager"))
    } else {
        Ok(())
    }
}

/// One for each IP address, or for the one given; the loopback's come last.
pub(super) fn addresses(
    bind: Option<IpAddr>,
    pkey: Option<PKey>,
) -> Result<Vec<PortAddress>, Failure> {
    let mut found: Vec<_> = interfaces::addresses()
        .into_iter()
        .filter_map(|listed| address_on(listed, bind, pkey.unwrap_or(PKey::DEFAULT)))
        .collect();
    if found.is_empty() {
        let wanted = bind.map_or("an IP address".into(), |ip| format!("the address {ip}"));
        let message = format!("no interface that is up has {wanted}");
        let hint = "ip address lists the interfaces and their addresses";
        return Err(Failure::new(Stage::FindDevice, Cause::NoAddress, message, hint));
    }
    found.sort_by_key(|port| port.gid.is_link_local());
    found.sort_by_key(|port| port.gid.ip().is_loopback());
    Ok(found)
}

fn address_on(listed: InterfaceAddress, bind: Option<IpAddr>, pkey: PKey) -> Option<PortAddress> {
    let ip = bind.unwrap_or(listed.ip);
    // All of 127.0.0.0/8 is the loopback interface's, though it lists one address.
    let is_loopbacks = listed.ip.is_loopback() && same_subnet(ip, listed.ip, listed.prefix_len);
    if ip != listed.ip && !is_loopbacks {
        return None;
    }
    let room = interfaces::mtu(&listed.interface).unwrap_or(1500).saturating_sub(HEADER_BYTES);
    Some(PortAddress {
        device: SOFT.into(),
        port: 1,
        protocol: Protocol::ROCE,
        software: true,
        rate_gbps: None,
        mtu: (1..=5).map(Mtu).rfind(|mtu| mtu.bytes() <= Some(room)).unwrap_or(Mtu(1)),
        lid: Lid(0),
        gid_index: 0,
        gid: ip.into(),
        gid_type: Some(GidType::ROCE_V2),
        role: None,
        needs_grh: true,
        netdev: Some(listed.interface),
        ip: Some(ip),
        prefix_len: Some(listed.prefix_len),
        pkeys: vec![PKeyEntry { index: 0, pkey }],
    })
}

fn socket_address(setup: &Setup, gid: Gid, port: u16) -> SocketAddr {
    interfaces::scoped(gid.ip(), port, setup.local.netdev.as_deref())
}

fn bind(setup: &Setup, gid: Gid, port: u16) -> Result<RoceSocket, Failure> {
    let address = socket_address(setup, gid, port);
    RoceSocket::open(address, setup.local.gid.ip(), setup.traffic_class, setup.hop_limit)
        .map_err(|error| socket_failure(setup, &format!("use UDP port {port}"), &error))
}

fn random_numbers() -> QpNumbers {
    QpNumbers { qpn: fastrand::u32(16..MULTICAST_QPN), psn: fastrand::u32(..=NUMBER_MASK) }
}

pub(super) fn open(setup: &Setup) -> Result<PendingConnection, Failure> {
    require_supported(setup.transport, setup.op, setup.cm)?;
    let mut socket = bind(setup, setup.local.gid, setup.udp_port)?;
    let own = random_numbers();
    let address = QpAddress {
        gid: setup.local.gid,
        qps: vec![own],
        udp_port: Some(socket.local.port()),
        ..QpAddress::default()
    };
    let setup = setup.clone();
    Ok(PendingConnection::new(address, move |peer| {
        socket.peer = socket_address(&setup, peer.gid, peer.udp_port.unwrap_or(UDP_PORT));
        let peer = peer.qps.first().copied().unwrap_or_default();
        let endpoint = SoftEndpoint::new(setup, socket, PINGPONG_QKEY, own, peer);
        Ok(Connection::Soft(Box::new(endpoint)))
    }))
}

pub(super) fn join(setup: &Setup, group: Gid, kind: MemberKind) -> Result<Membership, Failure> {
    if !group.is_ipv4() || !setup.local.gid.is_ipv4() {
        return Err(unsupported("multicast over IPv6, or to an MGID"));
    }
    let (socket, own) = if kind == MemberKind::Receiver {
        (bind(setup, group, setup.udp_port)?, GROUP)
    } else {
        // A UDP socket needs no membership to send.
        let mut socket = bind(setup, setup.local.gid, 0)?;
        socket
            .send_to_group(socket_address(setup, group, setup.udp_port))
            .map_err(|error| socket_failure(setup, "send to a group", &error))?;
        (socket, random_numbers())
    };
    let udp_port = socket.peer.port();
    let endpoint = Box::new(SoftEndpoint::new(setup.clone(), socket, CM_QKEY, own, GROUP));
    Ok(Membership { mgid: group, mlid: Lid(0), udp_port, endpoint })
}

impl SoftEndpoint {
    fn new(setup: Setup, socket: RoceSocket, qkey: u32, own: QpNumbers, peer: QpNumbers) -> Self {
        let qp = QueuePair::new(QpAttributes {
            transport: setup.transport,
            mtu: setup.mtu.bytes().unwrap_or(256) as usize,
            largest: setup.largest_message,
            pkey: setup.local.pkeys.first().map_or(PKey::DEFAULT, |entry| entry.pkey),
            qkey,
            solicited: setup.flags.contains(SendFlags::SOLICITED),
            own,
            peer,
        });
        Self { setup, socket, qp, handed_out: false, dropped: Default::default() }
    }

    fn transmit(&mut self, now: Instant) -> Result<(), Failure> {
        while let Some(packet) = self.qp.transmit(now) {
            let sent = self.socket.send(&packet);
            sent.map_err(|error| socket_failure(&self.setup, "send", &error))?;
        }
        match self.qp.sender.failure {
            Some(status) => Err(explain::completion(&self.setup, Request::Send, status, 0)),
            None => Ok(()),
        }
    }

    /// Runs the protocol until `done` holds. False at the deadline.
    fn run_until(
        &mut self,
        deadline: Instant,
        done: impl Fn(&QueuePair) -> bool,
    ) -> Result<bool, Failure> {
        while !done(&self.qp) {
            let wake_at = self.qp.sender.timer().map_or(deadline, |timer| timer.min(deadline));
            let packet = self.socket.receive(wake_at);
            let now = Instant::now();
            if let Some(Err(why)) = packet.map(|packet| self.qp.handle(&packet?, now)) {
                self.dropped[why as usize] += 1;
            }
            self.transmit(now)?;
            if now >= deadline {
                return Ok(done(&self.qp));
            }
        }
        Ok(true)
    }

    /// Makes room for the next message, if the last has been handed out.
    fn release(&mut self) {
        if std::mem::take(&mut self.handed_out) {
            self.qp.receiver.ready = false;
        }
    }

    fn await_idle(&mut self) -> Result<(), Failure> {
        let is_idle = |qp: &QueuePair| qp.sender.is_idle();
        if is_idle(&self.qp) || self.run_until(Instant::now() + self.setup.timeout, is_idle)? {
            return Ok(());
        }
        Err(explain::send_timeout(&self.setup))
    }
}

impl Endpoint for SoftEndpoint {
    fn load(&mut self, message: &[u8]) -> Result<(), Failure> {
        self.release();
        self.await_idle()?;
        message.clone_into(&mut self.qp.sender.message);
        Ok(())
    }

    fn send(&mut self) -> Result<(), Failure> {
        self.qp.sender.start();
        self.transmit(Instant::now())
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Arrival>, Failure> {
        self.release();
        self.handed_out = self.run_until(deadline, |qp| qp.receiver.ready)?;
        Ok(self.handed_out.then(|| Arrival {
            length: self.qp.receiver.message.len(),
            source_qpn: self.qp.source_qpn,
            ..Arrival::default()
        }))
    }

    fn echo(&mut self, _: Arrival) -> Result<(), Failure> {
        self.await_idle()?;
        std::mem::swap(&mut self.qp.sender.message, &mut self.qp.receiver.message);
        self.release();
        self.send()
    }

    fn read(&self, _: Arrival, into: &mut [u8]) {
        let length = self.qp.receiver.message.len().min(into.len());
        into[..length].copy_from_slice(&self.qp.receiver.message[..length]);
    }

    fn flush(&mut self) -> Result<(), Failure> {
        self.await_idle()?;
        if self.setup.transport.is_reliable() {
            self.run_until(Instant::now() + LINGER, |_| false)?;
        }
        Ok(())
    }

    fn source(&self, _: Arrival) -> Option<IpAddr> {
        self.socket.last_source()
    }

    fn own_counts(&self) -> OwnCounts {
        let retransmissions = self.qp.sender.retransmissions;
        let overflowed = self.socket.overflowed();
        let dropped = Dropped::NAMES.iter().map(|name| format!("dropped_{name}")).zip(self.dropped);
        let counters = dropped
            .chain([("dropped_overflow".to_owned(), overflowed.unwrap_or(0))])
            .chain([("retransmissions".to_owned(), retransmissions)])
            .filter(|(_, change)| *change > 0)
            .map(|(name, change)| CounterChange { name, change })
            .collect();
        OwnCounts { counters, retransmissions: Some(retransmissions), overflowed }
    }
}

#[cfg(test)]
mod tests {
    use super::hint_for_large_packet;
    use crate::model::Mtu;

    #[test]
    fn the_size_to_try_is_below_the_one_that_failed() {
        assert!(hint_for_large_packet(Mtu(3)).ends_with("-s 512"));
        assert!(!hint_for_large_packet(Mtu(1)).contains("try"));
    }
}
