//! RoCE v2 packets, as the payload of a UDP datagram: sends on RC, UC and UD, and RC's answers.

use std::net::{IpAddr, SocketAddr};

use zerocopy::big_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::model::{GRH_BYTES, Gid, PKey};

pub const UDP_PORT: u16 = 4791;
pub const MULTICAST_QPN: u32 = 0xff_ffff;

/// Queue pair and sequence numbers have 24 bits.
pub const NUMBER_MASK: u32 = 0xff_ffff;

/// The most that a packet has besides its payload.
pub const OVERHEAD: usize = size_of::<BaseHeader>() + 12 + ICRC_BYTES;

const ICRC_BYTES: usize = 4;
const UC: u8 = 0x20;
const ACKNOWLEDGE: u8 = 0x11;
const DATAGRAM: u8 = 0x64;
const DATAGRAM_WITH_IMMEDIATE: u8 = 0x65;

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct BaseHeader {
    opcode: u8,
    /// Solicited (1 bit), migration (1), pad count (2), version (4).
    flags: u8,
    pkey: U16,
    qpn: U32,
    /// The top bit asks for an acknowledgement.
    psn: U32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packet<'a> {
    pub kind: Kind,
    pub solicited: bool,
    pub ack_request: bool,
    pub pkey: PKey,
    pub qpn: u32,
    pub psn: u32,
    pub payload: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A part of a message on RC or UC.
    Send {
        reliable: bool,
        first: bool,
        last: bool,
    },
    Answer {
        answer: Answer,
        messages: u32,
    },
    Datagram {
        qkey: u32,
        source_qpn: u32,
        immediate: Option<u32>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Ack,
    /// Receiver not ready, with a code for how long to wait.
    NotReady(u8),
    OutOfSequence,
    /// 1 is an invalid request, 2 an access error, 3 an operation error.
    Refused(u8),
}

/// The two ends of the UDP datagram, which the ICRC covers.
#[derive(Clone, Copy)]
pub struct UdpEnds {
    pub source: SocketAddr,
    pub destination: SocketAddr,
}

impl<'a> Packet<'a> {
    /// Does not check the ICRC: see [`UdpEnds::vouches_for`].
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, rest) = BaseHeader::ref_from_prefix(bytes).ok()?;
        let mut rest = rest.split_last_chunk::<ICRC_BYTES>()?.0;
        let mut word = || {
            let (word, after) = rest.split_first_chunk()?;
            rest = after;
            Some(u32::from_be_bytes(*word))
        };
        let kind = match header.opcode {
            ACKNOWLEDGE => {
                let word = word()?;
                let answer = match (word >> 29, (word >> 24) as u8 & 0x1f) {
                    (0, _) => Answer::Ack,
                    (1, timer) => Answer::NotReady(timer),
                    (3, 0) => Answer::OutOfSequence,
                    (3, code) => Answer::Refused(code),
                    _ => return None,
                };
                Kind::Answer { answer, messages: word & NUMBER_MASK }
            }
            opcode @ (DATAGRAM | DATAGRAM_WITH_IMMEDIATE) => {
                let (qkey, source_qpn) = (word()?, word()? & NUMBER_MASK);
                let immediate = if opcode == DATAGRAM { None } else { Some(word()?) };
                Kind::Datagram { qkey, source_qpn, immediate }
            }
            opcode => match opcode & !UC {
                part @ (0 | 1 | 2 | 4) => {
                    Kind::Send { reliable: opcode & UC == 0, first: part % 4 == 0, last: part >= 2 }
                }
                _ => return None,
            },
        };
        let padding = usize::from(header.flags >> 4 & 3);
        (header.flags & 0x0f == 0 && rest.len() % 4 == 0).then_some(Self {
            kind,
            solicited: header.flags & 0x80 != 0,
            ack_request: header.psn.get() >> 31 != 0,
            pkey: PKey(header.pkey.get()),
            qpn: header.qpn.get() & NUMBER_MASK,
            psn: header.psn.get() & NUMBER_MASK,
            payload: &rest[..rest.len().checked_sub(padding)?],
        })
    }

    /// Replaces the contents of `out`.
    pub fn emit(&self, flow: UdpEnds, out: &mut Vec<u8>) {
        let (opcode, words) = match self.kind {
            Kind::Send { reliable, first, last } => {
                let part = [[1, 2], [0, 4]][usize::from(first)][usize::from(last)];
                (if reliable { part } else { part | UC }, [None; 3])
            }
            Kind::Answer { answer, messages } => {
                let syndrome = match answer {
                    // With no credit count.
                    Answer::Ack => 0x1f,
                    Answer::NotReady(timer) => 0x20 | timer,
                    Answer::OutOfSequence => 0x60,
                    Answer::Refused(code) => 0x60 | code,
                };
                (
                    ACKNOWLEDGE,
                    [Some(u32::from(syndrome) << 24 | messages & NUMBER_MASK), None, None],
                )
            }
            Kind::Datagram { qkey, source_qpn, immediate } => (
                DATAGRAM + u8::from(immediate.is_some()),
                [Some(qkey), Some(source_qpn), immediate],
            ),
        };
        let padding = self.payload.len().wrapping_neg() % 4;
        let header = BaseHeader {
            opcode,
            // The migration bit is set on a path that has no alternative.
            flags: u8::from(self.solicited) << 7 | 0x40 | (padding as u8) << 4,
            pkey: self.pkey.0.into(),
            qpn: (self.qpn & NUMBER_MASK).into(),
            psn: (u32::from(self.ack_request) << 31 | self.psn & NUMBER_MASK).into(),
        };
        out.clear();
        out.extend(header.as_bytes());
        out.extend(words.into_iter().flatten().flat_map(u32::to_be_bytes));
        out.extend(self.payload);
        out.extend(&[0; 3][..padding]);
        out.extend(flow.icrc(out));
    }
}

impl UdpEnds {
    /// Over IPv4 this holds only if the sender's identification field was 0, as ours is.
    pub fn vouches_for(self, packet: &[u8]) -> bool {
        packet
            .split_last_chunk()
            .is_some_and(|(body, icrc)| body.len() >= 12 && self.icrc(body) == *icrc)
    }

    /// A CRC of the packet and the headers before it, with ones for the fields that routers change.
    fn icrc(self, body: &[u8]) -> [u8; ICRC_BYTES] {
        let udp_length = (8 + body.len() + ICRC_BYTES) as u16;
        let (mut headers, mut used) = ([0xff; 8 + 40 + 8 + 5], 8);
        let mut put = |bytes: &[u8]| {
            headers[used..used + bytes.len()].copy_from_slice(bytes);
            used += bytes.len();
        };
        if let (IpAddr::V4(source), IpAddr::V4(destination)) =
            (self.source.ip(), self.destination.ip())
        {
            let [high, low] = udp_length.wrapping_add(20).to_be_bytes();
            put(&[0x45, 0xff, high, low, 0, 0, 0x40, 0, 0xff, 17, 0xff, 0xff]);
            [source, destination].iter().for_each(|ip| put(&ip.octets()));
        } else {
            let [high, low] = udp_length.to_be_bytes();
            put(&[0x6f, 0xff, 0xff, 0xff, high, low, 17, 0xff]);
            put(&Gid::from(self.source.ip()).0);
            put(&Gid::from(self.destination.ip()).0);
        }
        [self.source.port(), self.destination.port(), udp_length, 0xffff]
            .iter()
            .for_each(|field| put(&field.to_be_bytes()));
        put(&body[..4]);
        put(&[0xff]);

        let mut crc = crc32fast::Hasher::new();
        crc.update(&headers[..used]);
        crc.update(&body[5..]);
        crc.finalize().to_le_bytes()
    }
}

/// The sender of a multicast datagram, from the header that a device puts before it. That is a
/// GRH, or on RoCE v2 over IPv4 twenty undefined bytes and then the IP header.
pub fn multicast_source(header: &[u8; GRH_BYTES]) -> Option<IpAddr> {
    let ipv4 = &header[20..];
    let is_udp_to_ipv4_group = ipv4[0] == 0x45 && ipv4[9] == 17 && ipv4[16] >> 4 == 0xe;
    if is_udp_to_ipv4_group {
        return Some(IpAddr::from(<[u8; 4]>::try_from(&ipv4[12..16]).ok()?));
    }
    let is_grh = header[0] >> 4 == 6;
    is_grh.then_some(Gid(header[8..24].try_into().ok()?).ip())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn flow(source: &str, destination: &str) -> UdpEnds {
        UdpEnds { source: source.parse().unwrap(), destination: destination.parse().unwrap() }
    }

    #[test]
    fn a_groups_sender_is_read_from_either_header() {
        let mut header = [0; GRH_BYTES];
        assert_eq!(multicast_source(&header), None);
        header[0] = 0x60;
        header[8..24].copy_from_slice(&"fe80::7".parse::<Gid>().unwrap().0);
        assert_eq!(multicast_source(&header), "fe80::7".parse().ok());
        let ipv4 = [0x45, 0, 0, 152, 0, 0, 0x40, 0, 1, 17, 0, 0, 192, 0, 2, 2, 239, 1, 1, 1];
        header[20..].copy_from_slice(&ipv4);
        assert_eq!(multicast_source(&header), "192.0.2.2".parse().ok());
    }

    #[test]
    fn a_datagram_has_the_documented_layout() {
        let kind = Kind::Datagram { qkey: 0x1111_1111, source_qpn: 0x12, immediate: None };
        let packet = Packet {
            kind,
            solicited: false,
            ack_request: false,
            pkey: PKey(0xffff),
            qpn: 0x11,
            psn: 5,
            payload: b"abc",
        };
        let mut bytes = Vec::new();
        packet.emit(flow("192.0.2.1:4791", "192.0.2.2:4791"), &mut bytes);
        assert_eq!(
            &bytes[..24],
            b"\x64\x50\xff\xff\0\0\0\x11\0\0\0\x05\x11\x11\x11\x11\0\0\0\x12abc\0"
        );
        assert_eq!((bytes.len(), Packet::parse(&bytes)), (28, Some(packet)));
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn whatever_parses_is_written_back_the_same(
            opcode in prop::sample::select(vec![0u8, 1, 2, 4, 0x11, 0x20, 0x24, 0x64, 0x65, 0x0a]),
            flags in 0..16u8,
            rest in prop::collection::vec(any::<u8>(), 0..48),
            v6: bool,
        ) {
            let bytes = [&[opcode, flags << 4], &rest[..]].concat();
            let flow =
                if v6 { flow("[::1]:1", "[::2]:2") } else { flow("10.0.0.1:1", "10.0.0.2:2") };
            prop_assert!(!flow.vouches_for(&bytes));
            if let Some(packet) = Packet::parse(&bytes) {
                let mut again = Vec::new();
                packet.emit(flow, &mut again);
                prop_assert_eq!(Packet::parse(&again), Some(packet));
                prop_assert!(flow.vouches_for(&again));
            }
        }
    }
}
