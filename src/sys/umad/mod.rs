//! libibumad. Its descriptors and its view of sysfs may be a simulator's, so all goes through it.

pub(super) mod abi;

use std::ffi::{CStr, CString, c_int};
use std::time::Duration;

use zerocopy::IntoBytes;

use super::{Error, Result};
use crate::model::fabric::LocalPort;
use crate::model::host::{GidEntry, PKeyEntry, Port, PortCaps};
use crate::model::{Gid, Guid, Lid, LinkLayer, PKey, PhysState, PortState, text};
use crate::wire::mad::envelope::{Address, Envelope};

/// The most that the kernel may put together from the segments of one table.
const MAX_LENGTH: usize = 64 << 20;

pub fn ports() -> Result<Vec<LocalPort>> {
    // SAFETY: the list is ours to read until we free it. An empty one is null.
    let names: Vec<CString> = unsafe {
        let list = match abi::umad_get_ca_device_list() {
            Err(Error::Call { errno, .. }) if errno != libc::EOPNOTSUPP => return Ok(Vec::new()),
            list => list?,
        };
        let nodes = std::iter::successors(list.as_ref(), |node| node.next.as_ref());
        let names = nodes.map(|node| CStr::from_ptr(node.ca_name).to_owned()).collect();
        abi::umad_free_ca_device_list(list).map(|()| names)?
    };
    let mut ports: Vec<_> =
        names.iter().flat_map(|name| (1..=254).map_while(|number| port(name, number))).collect();
    ports.sort_by(|a, b| text::natural_order(&a.device, &b.device));
    Ok(ports)
}

fn port(device: &CStr, number: u8) -> Option<LocalPort> {
    let mut raw = abi::Port::default();
    // SAFETY: `raw` is writable, and its keys are ours to read until we release it.
    let keys = unsafe {
        abi::umad_get_port(device.as_ptr(), number.into(), &mut raw).ok()?;
        let keys: Vec<u16> =
            (0..raw.pkeys_size as usize).map(|index| *raw.pkeys.add(index)).collect();
        abi::umad_release_port(&mut raw).ok().map(|_| keys)?
    };
    let entries =
        keys.into_iter().zip(0..=u16::MAX).map(|(key, index)| PKeyEntry { index, pkey: PKey(key) });
    let guid = Guid(u64::from_be(raw.port_guid));
    let gid = GidEntry {
        index: 0,
        gid: Gid::new(u64::from_be(raw.gid_prefix), guid),
        kind: None,
        netdev: None,
    };
    let port = Port {
        port: number,
        state: Some(PortState(raw.state)),
        phys_state: Some(PhysState(raw.phys_state as u8)),
        link_layer: Some(
            text::from_padded(&raw.link_layer).parse().unwrap_or(LinkLayer::INFINIBAND),
        ),
        rate_gbps: Some(raw.rate.into()),
        lid: Some(Lid(raw.base_lid as u16)),
        sm_lid: Some(Lid(raw.sm_lid as u16)),
        sm_sl: Some(raw.sm_sl as u8),
        port_cap_flags: Some(PortCaps::from_bits_retain(u32::from_be(raw.capmask))),
        port_guid: Some(guid),
        gids: Some(vec![gid]),
        pkeys: Some(entries.filter(|entry| !entry.pkey.is_empty()).collect()),
        ..Port::default()
    };
    Some(LocalPort { device: device.to_string_lossy().into_owned(), port })
}

/// A refused registration or send returns one code for every cause, and leaves the cause in errno.
fn with_kernels_errno(error: Error) -> Error {
    match (error, std::io::Error::last_os_error().raw_os_error()) {
        (Error::Call { call, .. }, Some(errno @ 1..)) => Error::Call { call, errno },
        (error, _) => error,
    }
}

pub struct UmadPort {
    handle: c_int,
    /// 56 bytes on a kernel that cannot name a P_Key index, else 64.
    header: usize,
    buffer: Vec<u64>,
}

impl UmadPort {
    pub fn open(local: &LocalPort) -> Result<Self> {
        let name = CString::new(&*local.device).unwrap_or_default();
        // SAFETY: `name` is a C string.
        let handle =
            unsafe { abi::umad_open_port(name.as_ptr(), local.port.port.into()) }? as c_int;
        let mut port = Self { handle, header: 0, buffer: vec![0; 64] };
        // SAFETY: the call takes nothing.
        port.header = unsafe { abi::umad_size() }?.clamp(56, 64) as usize;
        Ok(port)
    }

    /// An agent for a class. It gets replies, and the requests whose method's bit is in `methods`.
    pub fn register(&self, class: u8, version: u8, segmented: bool, methods: u64) -> Result<u32> {
        let mask = [methods as _, 0];
        let mask = if methods == 0 { std::ptr::null() } else { mask.as_ptr() };
        // SAFETY: the port is open, and the mask has its 128 bits.
        unsafe {
            abi::umad_register(self.handle, class.into(), version.into(), segmented.into(), mask)
        }
        .map(|agent| agent as u32)
        .map_err(with_kernels_errno)
    }

    /// The kernel passes on a reply only if it comes within `timeout`.
    pub fn send(
        &mut self,
        agent: u32,
        to: &Address,
        mad: &[u8; 256],
        timeout: Duration,
    ) -> Result<()> {
        let bytes = self.buffer.as_mut_bytes();
        to.write_header(&mut bytes[..self.header]);
        bytes[self.header..][..mad.len()].copy_from_slice(mad);
        let umad = self.buffer.as_mut_ptr();
        let timeout_ms = timeout.as_millis() as c_int;
        // SAFETY: the port is open, and the buffer holds a header and a datagram.
        unsafe {
            abi::umad_send(self.handle, agent as c_int, umad, mad.len() as c_int, timeout_ms, 0)
        }
        .map(drop)
        .map_err(with_kernels_errno)
    }

    /// `None` after the timeout, or after a signal.
    pub fn receive(&mut self, timeout: Duration) -> Result<Option<Envelope>> {
        // A timeout of 0 would skip the poll, and the simulator's read would then block.
        let timeout_ms = timeout.as_millis().clamp(1, 60_000) as c_int;
        loop {
            let room = size_of_val(&*self.buffer) - self.header;
            let mut length = room as c_int;
            // SAFETY: the port is open, and the buffer has room for a header and `length` bytes.
            let received = unsafe {
                abi::umad_recv(self.handle, self.buffer.as_mut_ptr(), &mut length, timeout_ms)
            };
            let interrupted =
                std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted;
            let length = length.max(0) as usize;
            match received.as_ref().map_err(Error::errno) {
                Ok(_) => {
                    let bytes = &self.buffer.as_bytes()[..self.header + length.min(room)];
                    return Ok(Envelope::parse(bytes, self.header));
                }
                Err(Some(libc::ENOSPC)) if (room + 1..=MAX_LENGTH).contains(&length) => {
                    self.buffer.resize((self.header + length).div_ceil(8), 0)
                }
                Err(Some(libc::ETIMEDOUT | libc::EAGAIN)) => return Ok(None),
                Err(_) if interrupted => return Ok(None),
                Err(_) => return received.map(|_| None),
            }
        }
    }
}

impl Drop for UmadPort {
    fn drop(&mut self) {
        // SAFETY: the port is ours; closing it ends its agents.
        let _ = unsafe { abi::umad_close_port(self.handle) };
    }
}
