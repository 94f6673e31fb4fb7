//! A request to the kernel and its answers, with a deadline.

use std::io;
use std::time::{Duration, Instant};

use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkBuffer, NlasIterator};
use netlink_sys::Socket;

use crate::sys::wait;

pub const READ_TIMEOUT: Duration = Duration::from_secs(1);
pub const NLMSG_DONE: u16 = libc::NLMSG_DONE as u16;
pub const NLMSG_ERROR: u16 = libc::NLMSG_ERROR as u16;
const HEADER_BYTES: usize = 16;

/// The kind and the value of each attribute.
pub fn attributes(bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    NlasIterator::new(bytes).into_iter().flatten().map(|found| (found.kind_bare(), found.value()))
}

pub fn attribute(bytes: &[u8], kind: u16) -> Option<&[u8]> {
    attributes(bytes).find(|(found, _)| *found == kind).map(|(_, value)| value)
}

pub fn new_attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let length = 4 + value.len() as u16;
    let mut bytes = [&length.to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// The payload of each of a table's messages, if the kernel gave the whole table.
pub fn dump(
    protocol: isize,
    kind: u16,
    payload: &[u8],
    timeout: Duration,
) -> io::Result<Vec<Vec<u8>>> {
    payloads(send(protocol, kind, NLM_F_DUMP, payload, timeout)?, true)
}

/// The payload of a request's one answer.
pub fn ask(protocol: isize, kind: u16, payload: &[u8]) -> io::Result<Vec<u8>> {
    Ok(payloads(send(protocol, kind, 0, payload, READ_TIMEOUT)?, false)?.concat())
}

/// Gives the datagrams that come back in time.
fn send(
    protocol: isize,
    kind: u16,
    flags: u16,
    payload: &[u8],
    timeout: Duration,
) -> io::Result<impl Iterator<Item = Vec<u8>> + use<>> {
    let length = (HEADER_BYTES + payload.len()) as u32;
    let mut bytes = length.to_ne_bytes().to_vec();
    bytes.resize(HEADER_BYTES, 0);
    bytes.extend(payload);
    let mut request = NetlinkBuffer::new(&mut bytes).map_err(|_| io::ErrorKind::InvalidInput)?;
    request.set_message_type(kind);
    request.set_flags(NLM_F_REQUEST | flags);

    let socket = Socket::new(protocol)?;
    socket.send(&bytes, 0)?;
    let deadline = Instant::now() + timeout;
    Ok(std::iter::from_fn(move || {
        let received = wait::readable(&socket, deadline).then(|| socket.recv_from_full())?;
        received.ok().map(|(datagram, _)| datagram)
    }))
}

pub fn payloads(
    datagrams: impl Iterator<Item = Vec<u8>>,
    is_dump: bool,
) -> io::Result<Vec<Vec<u8>>> {
    let mut payloads = Vec::new();
    for datagram in datagrams {
        let mut rest = &datagram[..];
        while !rest.is_empty() {
            let message = NetlinkBuffer::new(rest).map_err(|_| io::ErrorKind::InvalidData)?;
            if matches!(message.message_type(), NLMSG_ERROR | NLMSG_DONE) {
                return match message.payload().first_chunk().map(|&code| i32::from_ne_bytes(code)) {
                    Some(code @ ..0) => Err(io::Error::from_raw_os_error(code.saturating_neg())),
                    _ => Ok(payloads),
                };
            }
            payloads.push(message.payload().to_vec());
            if !is_dump {
                return Ok(payloads);
            }
            rest = rest.get((message.length() as usize).next_multiple_of(4)..).unwrap_or_default();
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}
