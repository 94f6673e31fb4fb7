//! The UDP socket under a software queue pair.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::Instant;

use rustix::net::sockopt::{self, Ipv4PathMtuDiscovery, Ipv6PathMtuDiscovery};
use socket2::{Domain, Socket, Type};

use super::Dropped;
use crate::sys::{interfaces, wait};
use crate::wire::roce::{self, Flow, Packet};

/// One more than the largest packet, so that a longer datagram is not cut down to a valid one.
const BUFFER: usize = 4096 + roce::OVERHEAD + 1;

pub struct Wire {
    socket: UdpSocket,
    pub local: SocketAddr,
    pub peer: SocketAddr,
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
}

impl Wire {
    /// `local` may be a group, which is then joined on `interface`.
    pub fn open(
        local: SocketAddr,
        interface: IpAddr,
        traffic_class: u8,
        hop_limit: u8,
    ) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(local), Type::DGRAM, None)?;
        socket.set_nonblocking(true)?;
        socket.set_recv_buffer_size(4 << 20)?;
        socket.set_reuse_address(local.ip().is_multicast())?;
        let hops = u32::from(hop_limit.max(1));
        // The ICRC covers IPv4's identification. That is 0 only on a socket that is not connected
        // and never fragments.
        match interface {
            IpAddr::V4(interface) => {
                sockopt::set_ip_mtu_discover(&socket, Ipv4PathMtuDiscovery::DO)?;
                socket.set_tos_v4(traffic_class.into())?;
                socket.set_ttl_v4(hops)?;
                socket.set_multicast_ttl_v4(hops)?;
                socket.set_multicast_if_v4(&interface)?;
            }
            IpAddr::V6(_) => {
                sockopt::set_ipv6_mtu_discover(&socket, Ipv6PathMtuDiscovery::DO)?;
                socket.set_tclass_v6(traffic_class.into())?;
                socket.set_unicast_hops_v6(hops)?;
                interfaces::accept_zero_udp_checksums(&socket)?;
            }
        }
        socket.bind(&local.into())?;
        if let (IpAddr::V4(group), IpAddr::V4(interface), true) =
            (local.ip(), interface, local.ip().is_multicast())
        {
            socket.join_multicast_v4(&group, &interface)?;
        }
        let socket = UdpSocket::from(socket);
        let local = socket.local_addr()?;
        Ok(Self {
            socket,
            local,
            peer: local,
            incoming: vec![0; BUFFER],
            outgoing: Vec::with_capacity(BUFFER),
        })
    }

    /// A full queue loses the packet, as a network would.
    pub fn send(&mut self, packet: &Packet) -> io::Result<()> {
        packet.emit(Flow { source: self.local, destination: self.peer }, &mut self.outgoing);
        match self.socket.send_to(&self.outgoing, self.peer) {
            Err(error)
                if error.kind() == ErrorKind::WouldBlock
                    || error.raw_os_error() == Some(libc::ENOBUFS) =>
            {
                Ok(())
            }
            sent => sent.map(drop),
        }
    }

    /// `None` if no datagram came by the deadline.
    pub fn receive(&mut self, deadline: Instant) -> Option<Result<Packet<'_>, Dropped>> {
        let (length, source) = wait::readable(&self.socket, deadline)
            .then(|| self.socket.recv_from(&mut self.incoming))?
            .ok()?;
        let bytes = &self.incoming[..length];
        let Some(packet) = Packet::parse(bytes) else { return Some(Err(Dropped::Malformed)) };
        // An adapter sends from any port, and with an IPv4 identification that a socket cannot see.
        let (group, adapter) = (self.local.ip().is_multicast(), self.peer.port() == roce::UDP_PORT);
        let checkable = source.is_ipv6() || !adapter;
        Some(
            if !group
                && (source.ip() != self.peer.ip()
                    || (!adapter && source.port() != self.peer.port()))
            {
                Err(Dropped::Foreign)
            } else if checkable && !(Flow { source, destination: self.local }).vouches_for(bytes) {
                Err(Dropped::BadIcrc)
            } else {
                Ok(packet)
            },
        )
    }
}
