//! The built-in endpoint: a software queue pair on a UDP socket.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use super::{Arrival, Card, Endpoint, HalfOpen, Membership, Setup, explain};
use crate::model::{
    CM_QKEY, Cause, CounterChange, End, Failure, Gid, GidType, Lid, Mtu, Operation, PINGPONG_QKEY,
    PKey, PKeyEntry, Protocol, SOFT, SendFlags, Stage, Transport, WcStatus, same_subnet, text,
};
use crate::soft::{Connection, Dropped, QueuePair, Wire};
use crate::sys::interfaces::{self, InterfaceAddress};
use crate::wire::roce::{MULTICAST_QPN, NUMBER_MASK, UDP_PORT};

/// An adapter answers for itself after its program ends. We stay until a peer that missed our
/// last acknowledgement would have asked again several times.
const LINGER: Duration = Duration::from_millis(500);

struct Soft {
    setup: Setup,
    wire: Wire,
    pair: QueuePair,
    /// Whether the waiting message has been handed out, and so may be replaced.
    handed_out: bool,
    dropped: [u64; Dropped::NAMES.len()],
}

fn failed(setup: &Setup, doing: &str, error: &io::Error) -> Failure {
    let hint = match error.kind() {
        ErrorKind::AddrInUse => {
            "the likely holder is the kernel's Soft-RoCE (rdma link shows it) or another ibv -d soft (ss -ulpn \
             shows it); use that device, or another network namespace"
        }
        _ if error.raw_os_error() == Some(libc::EMSGSIZE) => {
            "the path carries less than this MTU: try -m 1024"
        }
        _ => "check the address, the route to the peer and the firewall",
    };
    Failure::new(
        Stage::Udp,
        Cause::of_io(error),
        format!("cannot {doing} at {}: {}", setup.end.gid.ip(), text::cause(error)),
        hint,
    )
}

fn unsupported(what: &str) -> Failure {
    let message = format!("the soft endpoint does not support {what}");
    Failure::new(
        Stage::Unsupported,
        Cause::Unsupported,
        message,
        "it does sends on RC, UC and UD, and multicast to IPv4 groups",
    )
}

/// Refuses, by name, what the soft endpoint does not do.
pub fn check(transport: Option<Transport>, op: Option<Operation>, cm: bool) -> Result<(), Failure> {
    match (transport, op) {
        (Some(transport @ (Transport::SRQ | Transport::XRC)), _) => {
            Err(unsupported(transport.label()))
        }
        (_, Some(op @ (Operation::READ | Operation::WRITE))) => {
            Err(unsupported(&format!("RDMA {op}")))
        }
        _ if cm => Err(unsupported("the connection manager")),
        _ => Ok(()),
    }
}

/// One for each IP address, or for the one given; the loopback's come last.
pub(super) fn ends(bind: Option<IpAddr>, pkey: Option<PKey>) -> Result<Vec<End>, Failure> {
    /// What the kernel's own RoCE allows for headers.
    const HEADERS: u32 = 96;
    let end = |InterfaceAddress { interface, ip: listed, prefix_len, .. }| {
        let ip = bind.unwrap_or(listed);
        // All of 127.0.0.0/8 is the loopback interface's, though it lists one address.
        let is_own = ip == listed || (listed.is_loopback() && same_subnet(ip, listed, prefix_len));
        let room = interfaces::mtu(&interface).unwrap_or(1500).saturating_sub(HEADERS);
        is_own.then(|| End {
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
            netdev: Some(interface),
            ip: Some(ip),
            prefix_len: Some(prefix_len),
            pkeys: vec![PKeyEntry { index: 0, pkey: pkey.unwrap_or(PKey::DEFAULT) }],
        })
    };
    let mut ends: Vec<_> = interfaces::addresses().into_iter().filter_map(end).collect();
    ends.sort_by_key(|end| (end.gid.ip().is_loopback(), end.gid.is_link_local()));
    let wanted = bind.map_or("an IP address".into(), |ip| format!("the address {ip}"));
    let none = Failure::new(
        Stage::FindDevice,
        Cause::NoAddress,
        format!("no interface that is up has {wanted}"),
        "ip address lists them",
    );
    if ends.is_empty() { Err(none) } else { Ok(ends) }
}

fn address(setup: &Setup, gid: Gid, port: u16) -> SocketAddr {
    interfaces::scoped(gid.ip(), port, setup.end.netdev.as_deref())
}

fn bind(setup: &Setup, gid: Gid, port: u16) -> Result<Wire, Failure> {
    let wire = Wire::open(
        address(setup, gid, port),
        setup.end.gid.ip(),
        setup.traffic_class,
        setup.hop_limit,
    );
    wire.map_err(|error| failed(setup, &format!("use UDP port {port}"), &error))
}

fn new_numbers() -> (u32, u32) {
    (fastrand::u32(16..MULTICAST_QPN), fastrand::u32(..=NUMBER_MASK))
}

pub fn open(setup: &Setup) -> Result<HalfOpen, Failure> {
    check(Some(setup.transport), Some(setup.op), setup.cm)?;
    let (mut wire, own, setup) =
        (bind(setup, setup.end.gid, setup.udp_port)?, new_numbers(), setup.clone());
    let card = Card {
        gid: setup.end.gid,
        qps: vec![own],
        udp_port: Some(wire.local.port()),
        ..Card::default()
    };
    let connect = move |peer: &Card| {
        wire.peer = address(&setup, peer.gid, peer.udp_port.unwrap_or(UDP_PORT));
        Ok(Soft::boxed(
            setup,
            wire,
            PINGPONG_QKEY,
            own,
            peer.qps.first().copied().unwrap_or_default(),
        ))
    };
    Ok(HalfOpen { card, connect: Box::new(connect) })
}

/// A sender only sends: a UDP socket needs no membership for that.
pub fn join(setup: &Setup, group: Gid, sends: bool) -> Result<Membership, Failure> {
    if !group.is_ipv4() || !setup.end.gid.is_ipv4() {
        return Err(unsupported("multicast over IPv6, or to an MGID"));
    }
    let mut wire =
        if sends { bind(setup, setup.end.gid, 0) } else { bind(setup, group, setup.udp_port) }?;
    let udp_port = if sends { setup.udp_port } else { wire.local.port() };
    wire.peer = address(setup, group, udp_port);
    let own = if sends { new_numbers() } else { (MULTICAST_QPN, 0) };
    let endpoint = Soft::boxed(setup.clone(), wire, CM_QKEY, own, (MULTICAST_QPN, 0));
    Ok(Membership { mgid: group, mlid: Lid(0), udp_port, endpoint })
}

impl Soft {
    fn boxed(
        setup: Setup,
        wire: Wire,
        qkey: u32,
        own: (u32, u32),
        peer: (u32, u32),
    ) -> Box<dyn Endpoint> {
        let pair = QueuePair::new(Connection {
            transport: setup.transport,
            mtu: setup.mtu.bytes().unwrap_or(256) as usize,
            largest: setup.largest,
            pkey: setup.end.pkeys.first().map_or(PKey::DEFAULT, |entry| entry.pkey),
            qkey,
            solicited: setup.flags.contains(SendFlags::SOLICITED),
            own,
            peer,
        });
        Box::new(Self { setup, wire, pair, handed_out: false, dropped: Default::default() })
    }

    fn transmit(&mut self, now: Instant) -> Result<(), Failure> {
        while let Some(packet) = self.pair.transmit(now) {
            self.wire.send(&packet).map_err(|error| failed(&self.setup, "send", &error))?;
        }
        self.pair
            .sender
            .failure
            .map_or(Ok(()), |status| Err(explain::completion(&self.setup.end, "send", status, 0)))
    }

    /// Runs the protocol until `done` holds. False at the deadline.
    fn run_until(
        &mut self,
        deadline: Instant,
        done: impl Fn(&QueuePair) -> bool,
    ) -> Result<bool, Failure> {
        while !done(&self.pair) {
            let packet = self
                .wire
                .receive(self.pair.sender.timer().map_or(deadline, |timer| timer.min(deadline)));
            let now = Instant::now();
            if let Some(Err(why)) = packet.map(|packet| self.pair.handle(&packet?, now)) {
                self.dropped[why as usize] += 1;
            }
            self.transmit(now)?;
            if now >= deadline {
                return Ok(done(&self.pair));
            }
        }
        Ok(true)
    }

    fn release(&mut self) {
        self.pair.receiver.ready &= !std::mem::take(&mut self.handed_out);
    }

    fn await_idle(&mut self) -> Result<(), Failure> {
        let idle = self.pair.sender.is_idle()
            || self.run_until(Instant::now() + self.setup.timeout, |pair| pair.sender.is_idle())?;
        idle.then_some(()).ok_or_else(|| {
            explain::completion(&self.setup.end, "send", WcStatus::RESP_TIMEOUT_ERR, 0)
        })
    }
}

impl Endpoint for Soft {
    fn load(&mut self, message: &[u8]) -> Result<(), Failure> {
        self.release();
        self.await_idle()?;
        message.clone_into(&mut self.pair.sender.message);
        Ok(())
    }

    fn send(&mut self) -> Result<(), Failure> {
        self.pair.sender.start();
        self.transmit(Instant::now())
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Arrival>, Failure> {
        self.release();
        self.handed_out = self.run_until(deadline, |pair| pair.receiver.ready)?;
        let (length, source_qpn) = (self.pair.receiver.message.len(), self.pair.source_qpn);
        Ok(self.handed_out.then_some(Arrival { slot: 0, length, lane: 0, source_qpn }))
    }

    fn echo(&mut self, _: Arrival) -> Result<(), Failure> {
        self.await_idle()?;
        std::mem::swap(&mut self.pair.sender.message, &mut self.pair.receiver.message);
        self.release();
        self.send()
    }

    fn read(&self, _: Arrival, into: &mut [u8]) {
        let length = self.pair.receiver.message.len().min(into.len());
        into[..length].copy_from_slice(&self.pair.receiver.message[..length]);
    }

    fn flush(&mut self) -> Result<(), Failure> {
        self.await_idle()?;
        let reliable = self.setup.transport.is_reliable();
        self.run_until(Instant::now() + LINGER, |_| !reliable).map(drop)
    }

    fn own_retransmissions(&self) -> Option<u64> {
        Some(self.pair.sender.retransmissions)
    }

    fn own_counters(&self) -> Vec<CounterChange> {
        let dropped = Dropped::NAMES.iter().map(|name| format!("dropped_{name}")).zip(self.dropped);
        let all = dropped.chain([("retransmissions".to_owned(), self.pair.sender.retransmissions)]);
        all.filter(|(_, change)| *change > 0)
            .map(|(name, change)| CounterChange { name, change })
            .collect()
    }
}
