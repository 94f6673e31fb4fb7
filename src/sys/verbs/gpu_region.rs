//! A GPU's memory, registered. The CPU must never follow an address in it.

use std::os::fd::AsRawFd;
use std::rc::Rc;

use super::{Access, ProtectionDomain, RemoteMemory, Span, queue_abi as abi};
use crate::sys::Result;
use crate::sys::cuda::GpuBuffer;

pub struct GpuRegion {
    raw: *mut abi::Mr,
    buffer: Rc<GpuBuffer>,
    domain: Rc<ProtectionDomain>,
}

impl GpuRegion {
    pub fn by_dma_buf(
        domain: &Rc<ProtectionDomain>,
        buffer: &Rc<GpuBuffer>,
        access: Access,
    ) -> Result<Self> {
        let file = buffer.export_dma_buf()?;
        let (length, iova) = (buffer.length(), buffer.address());
        // SAFETY: the domain is alive, and the kernel keeps its own reference to the file.
        let raw = unsafe {
            abi::ibv_reg_dmabuf_mr(domain.raw, 0, length, iova, file.as_raw_fd(), access.bits())
        }?;
        Ok(Self { raw, buffer: buffer.clone(), domain: domain.clone() })
    }

    /// A kernel module must claim the address, or this fails with EFAULT.
    pub fn by_peer_memory(
        domain: &Rc<ProtectionDomain>,
        buffer: &Rc<GpuBuffer>,
        access: Access,
    ) -> Result<Self> {
        // SAFETY: the region holds the buffer until it is deregistered.
        let raw = unsafe { domain.register(buffer.address() as *mut _, buffer.length(), access) }?;
        Ok(Self { raw, buffer: buffer.clone(), domain: domain.clone() })
    }

    pub fn buffer(&self) -> &GpuBuffer {
        &self.buffer
    }

    /// Clipped to the buffer.
    pub fn span(&self, offset: usize, length: usize) -> Span<'_> {
        let offset = offset.min(self.buffer.length());
        let raw = abi::Sge {
            addr: self.buffer.address() + offset as u64,
            length: u32::try_from(length.min(self.buffer.length() - offset)).unwrap_or(u32::MAX),
            // SAFETY: the region is registered.
            lkey: unsafe { (*self.raw).lkey },
        };
        Span { raw, domain: &self.domain, is_on_gpu: true }
    }

    pub fn remote(&self) -> RemoteMemory {
        // SAFETY: the region is registered.
        RemoteMemory { address: self.buffer.address(), rkey: unsafe { (*self.raw).rkey } }
    }
}

impl Drop for GpuRegion {
    fn drop(&mut self) {
        // SAFETY: the region is ours.
        if unsafe { abi::ibv_dereg_mr(self.raw) }.is_err() {
            // The device may still write there, so the pages must never be reused.
            std::mem::forget(self.buffer.clone());
        }
    }
}
