//! Protection domains and registered memory.
//!
//! The device writes a region behind our back, so no Rust reference to its bytes is ever formed:
//! they are copied in and out. A region is deregistered before it is unmapped, so a request that
//! outlives it ends in a protection error and touches nothing.

use std::ops::Range;
use std::ptr;
use std::rc::Rc;

use rustix::mm::{self, MapFlags, ProtFlags};
use serde::{Deserialize, Serialize};

use super::Context;
use super::queue_abi as abi;
use crate::sys::{Error, Result};

pub struct ProtectionDomain {
    pub(in crate::sys) raw: *mut abi::Pd,
    pub context: Rc<Context>,
    /// Whether it is another process's, and so not ours to destroy.
    pub(super) imported: bool,
}

impl ProtectionDomain {
    pub fn new(context: &Rc<Context>) -> Result<Rc<Self>> {
        // SAFETY: the context is open.
        let raw = unsafe { abi::ibv_alloc_pd(context.raw) }?;
        Ok(Rc::new(Self { raw, context: context.clone(), imported: false }))
    }
}

impl Drop for ProtectionDomain {
    fn drop(&mut self) {
        // SAFETY: all that was made in the domain holds it, so nothing is left in it.
        let _ = unsafe {
            if self.imported {
                abi::ibv_unimport_pd(self.raw)
            } else {
                abi::ibv_dealloc_pd(self.raw)
            }
        };
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Access: u32 {
        const LOCAL_WRITE = 1;
        const REMOTE_WRITE = 1 << 1;
        const REMOTE_READ = 1 << 2;
        const REMOTE_ATOMIC = 1 << 3;
        const ON_DEMAND = 1 << 6;
        const RELAXED_ORDERING = 1 << 20;
    }
}

/// Zeroed pages of their own, so that registering them exposes nothing else.
pub struct Buffer {
    start: *mut u8,
    length: usize,
}

impl Buffer {
    pub fn new(length: usize) -> Result<Rc<Self>> {
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new anonymous mapping overlaps nothing.
        let start = unsafe {
            mm::mmap_anonymous(ptr::null_mut(), length.max(1), protection, MapFlags::PRIVATE)
        };
        let start =
            start.map_err(|errno| Error::Call { call: "mmap", errno: errno.raw_os_error() })?;
        Ok(Rc::new(Self { start: start.cast(), length: length.max(1) }))
    }

    pub fn address(&self) -> u64 {
        self.start as u64
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// How much of `length` bytes at `offset` lies inside.
    fn clip(&self, offset: usize, length: usize) -> usize {
        length.min(self.length.saturating_sub(offset))
    }

    /// Copies in as much as fits.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let length = self.clip(offset, bytes.len());
        // SAFETY: the range is clipped to the mapping, which no slice overlaps.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.start.wrapping_add(offset), length) }
    }

    /// Copies out as much as there is.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        let length = self.clip(offset, bytes.len());
        // SAFETY: as in `write`.
        unsafe {
            ptr::copy_nonoverlapping(self.start.wrapping_add(offset), bytes.as_mut_ptr(), length)
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and each region over it holds it.
        let _ = unsafe { mm::munmap(self.start.cast(), self.length) };
    }
}

pub struct Region {
    raw: *mut abi::Mr,
    pub buffer: Rc<Buffer>,
    _domain: Rc<ProtectionDomain>,
}

/// What a peer needs to reach a region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RemoteMemory {
    pub address: u64,
    pub rkey: u32,
}

impl RemoteMemory {
    pub fn to_bytes(self) -> [u8; 12] {
        zerocopy::transmute!(
            [(self.address >> 32) as u32, self.address as u32, self.rkey].map(u32::to_be_bytes)
        )
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (address, rest) = bytes.split_first_chunk()?;
        Some(Self {
            address: u64::from_be_bytes(*address),
            rkey: u32::from_be_bytes(*rest.first_chunk()?),
        })
    }

    pub fn offset(self, offset: usize) -> Self {
        Self { address: self.address.wrapping_add(offset as u64), ..self }
    }
}

/// A part of a region, for a work request.
#[derive(Clone, Copy)]
pub struct Span<'region> {
    pub(super) raw: abi::Sge,
    _region: &'region Region,
}

impl Span<'_> {
    /// For an inline send, whose key no device looks at.
    pub fn without_key(mut self) -> Self {
        self.raw.lkey = 0;
        self
    }
}

impl Region {
    /// Registers a new buffer.
    pub fn new(domain: &Rc<ProtectionDomain>, length: usize, access: Access) -> Result<Self> {
        Self::over(domain, Buffer::new(length)?, 0..usize::MAX, access)
    }

    /// Registers part of a buffer. Offsets still count from the buffer's start.
    pub fn over(
        domain: &Rc<ProtectionDomain>,
        buffer: Rc<Buffer>,
        part: Range<usize>,
        access: Access,
    ) -> Result<Self> {
        let (start, length) =
            (buffer.start.wrapping_add(part.start).cast(), buffer.clip(part.start, part.len()));
        // SAFETY: the domain is alive, and the region holds the buffer until it is deregistered.
        // Only `ibv_reg_mr_iova2` is sure to know the optional flags.
        let raw = unsafe {
            match access.contains(Access::RELAXED_ORDERING) {
                true => {
                    abi::ibv_reg_mr_iova2(domain.raw, start, length, start as u64, access.bits())
                }
                false => abi::ibv_reg_mr(domain.raw, start, length, access.bits()),
            }
        }?;
        Ok(Self { raw, buffer, _domain: domain.clone() })
    }

    /// Clipped to the region.
    pub fn span(&self, offset: usize, length: usize) -> Span<'_> {
        let raw = abi::Sge {
            addr: self.buffer.address() + offset.min(self.buffer.length) as u64,
            length: self.buffer.clip(offset, length) as u32,
            lkey: self.lkey(),
        };
        Span { raw, _region: self }
    }

    pub fn lkey(&self) -> u32 {
        // SAFETY: the region is registered.
        unsafe { (*self.raw).lkey }
    }

    pub fn remote(&self) -> RemoteMemory {
        // SAFETY: the region is registered.
        RemoteMemory { address: self.buffer.address(), rkey: unsafe { (*self.raw).rkey } }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the region is ours.
        if unsafe { abi::ibv_dereg_mr(self.raw) }.is_err() {
            // The device may still write there, so the pages must never be reused.
            std::mem::forget(self.buffer.clone());
        }
    }
}
