//! The memory that a stream of messages leaves from and lands in, on the host or on a GPU.

use std::rc::Rc;

use super::gpu;
use super::limits::relaxed_if_possible;
use crate::connect::{Setup, Streaming, explain};
use crate::host::lockable_bytes;
use crate::model::traffic::GpuUse;
use crate::model::{Failure, Result, Stage, text};
use crate::sys::Error;
use crate::sys::verbs::{Access, GpuRegion, ProtectionDomain, Region, RemoteMemory, Span};

/// Zeroed at first.
pub enum PayloadMemory {
    Host(Region),
    Gpu(GpuRegion, GpuUse),
}

impl PayloadMemory {
    pub(super) fn new(
        domain: &Rc<ProtectionDomain>,
        setup: &Setup,
        streaming: &Streaming,
    ) -> Result<Self> {
        let access = Access::LOCAL_WRITE | streaming.remote_access;
        let length = streaming.payload_bytes;
        if let Some(request) = streaming.gpu {
            let (region, gpu) = gpu::register(domain, &setup.local, request, length, access)?;
            return Ok(Self::Gpu(region, gpu));
        }
        relaxed_if_possible(access, |access| Region::new(domain, length, access))
            .map(Self::Host)
            .map_err(|error| cannot_register(setup, length, &error))
    }

    pub fn gpu(&self) -> Option<&GpuUse> {
        match self {
            Self::Host(_) => None,
            Self::Gpu(_, gpu) => Some(gpu),
        }
    }

    pub fn span(&self, offset: usize, length: usize) -> Span<'_> {
        match self {
            Self::Host(region) => region.span(offset, length),
            Self::Gpu(region, _) => region.span(offset, length),
        }
    }

    pub fn remote(&self) -> RemoteMemory {
        match self {
            Self::Host(region) => region.remote(),
            Self::Gpu(region, _) => region.remote(),
        }
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Host(region) => region.buffer().write(offset, bytes),
            Self::Gpu(region, _) => region.buffer().write(offset, bytes).map_err(gpu::failed)?,
        }
        Ok(())
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        match self {
            Self::Host(region) => region.buffer().read(offset, bytes),
            Self::Gpu(region, _) => region.buffer().read(offset, bytes).map_err(gpu::failed)?,
        }
        Ok(())
    }
}

fn cannot_register(setup: &Setup, length: usize, error: &Error) -> Failure {
    let failure = explain::verb(Stage::RegisterMemory, &setup.local, error);
    let needed = text::rough_bytes(length as u64);
    let message = match lockable_bytes() {
        Some(limit) if explain::may_be_memlock(error) => format!(
            "the test needs {needed} of locked memory at this end, and the memlock limit is {} \
             ({})",
            text::rough_bytes(limit),
            failure.message
        ),
        _ => format!("cannot register the test's {needed}: {}", failure.message),
    };
    Failure { message, ..failure }
}
