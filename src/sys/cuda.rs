//! As much of CUDA's driver library as it takes to put a test's buffer on a GPU.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::os::fd::{FromRawFd, OwnedFd};
use std::ptr;

use super::call::{Library, Outcome};
use super::{Error, Result};
use crate::model::text;

static CUDA: Library = Library::new("libcuda.so.1");

const ATTRIBUTE_DMA_BUF_SUPPORTED: c_int = 124;
const HANDLE_TYPE_DMA_BUF_FD: c_int = 1;

/// A GPU's page. What is exported or pinned must cover whole ones.
const PAGE_BYTES: usize = 64 << 10;

/// A `CUresult`, which is no errno.
#[repr(transparent)]
pub struct Code(c_int);

impl Outcome for Code {
    type Value = Self;
    fn value(self) -> std::result::Result<Self, c_int> {
        Ok(self)
    }
}

#[allow(non_snake_case)]
mod abi {
    use super::{CUDA, Code, c_char, c_int, c_uint, c_void};

    // The library has no symbol versions.
    c_functions! { CUDA;
        "" fn cuInit(flags: c_uint) -> Code;
        "" fn cuGetErrorName(code: c_int, name: *mut *const c_char) -> Code;
        "" fn cuDeviceGetCount(count: *mut c_int) -> Code;
        "" fn cuDeviceGet(device: *mut c_int, index: c_int) -> Code;
        "" fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int) -> Code;
        "" fn cuDeviceGetPCIBusId(text: *mut c_char, length: c_int, device: c_int) -> Code;
        "" fn cuCtxCreate_v2(context: *mut *mut c_void, flags: c_uint, device: c_int) -> Code;
        "" fn cuCtxDestroy_v2(context: *mut c_void) -> Code;
        "" fn cuCtxSetCurrent(context: *mut c_void) -> Code;
        "" fn cuCtxSynchronize() -> Code;
        "" fn cuMemAlloc_v2(address: *mut u64, length: usize) -> Code;
        "" fn cuMemsetD8_v2(address: u64, value: u8, length: usize) -> Code;
        "" fn cuMemcpyHtoD_v2(to: u64, from: *const c_void, length: usize) -> Code;
        "" fn cuMemcpyDtoH_v2(to: *mut c_void, from: u64, length: usize) -> Code;
        "" fn cuMemGetHandleForAddressRange(
            handle: *mut c_int, address: u64, length: usize, kind: c_int, flags: u64
        ) -> Code;
    }
}

/// Calls a function of `abi`, and names its error.
macro_rules! cuda {
    ($name:ident($($argument:expr),*)) => {
        abi::$name($($argument),*).and_then(|code| code.check(stringify!($name)))
    };
}

impl Code {
    fn check(self, call: &'static str) -> Result<()> {
        if self.0 == 0 {
            return Ok(());
        }
        let mut name = ptr::null();
        // SAFETY: `name` is writable, and is left null or at a static C string.
        let name = unsafe {
            let _ = abi::cuGetErrorName(self.0, &mut name);
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        };
        Err(Error::refused(call, name.unwrap_or_else(|| format!("CUDA error {}", self.0))))
    }
}

/// mlx5 has the CPU copy a small message out of its completion, which would fault on a GPU's
/// memory. Call this while the process has one thread.
pub fn forbid_cpu_copies() {
    // SAFETY: no other thread reads the environment yet.
    unsafe { std::env::set_var("MLX5_SCATTER_TO_CQE", "0") };
}

#[derive(Clone, Copy)]
pub struct Gpu {
    pub index: u32,
    handle: c_int,
}

impl Gpu {
    /// Those that this process may use, in CUDA's order.
    pub fn all() -> Result<Vec<Self>> {
        let mut count = 0;
        // SAFETY: `count` is writable.
        unsafe {
            cuda!(cuInit(0))?;
            cuda!(cuDeviceGetCount(&mut count))?;
        }
        let get = |index: c_int| {
            let mut handle = 0;
            // SAFETY: `handle` is writable.
            unsafe { cuda!(cuDeviceGet(&mut handle, index)) }?;
            Ok(Self { index: index as u32, handle })
        };
        (0..count).map(get).collect()
    }

    /// As sysfs spells it.
    pub fn pci_address(self) -> Option<String> {
        let mut field = [0u8; 32];
        let length = field.len() as c_int;
        // SAFETY: the field is as long as we say.
        unsafe { cuda!(cuDeviceGetPCIBusId(field.as_mut_ptr().cast(), length, self.handle)) }
            .ok()?;
        Some(text::from_padded(&field).to_lowercase())
    }

    /// A driver too old to know the question has no dma-buf.
    pub fn has_dma_buf(self) -> bool {
        let mut value = 0;
        // SAFETY: `value` is writable.
        let asked = unsafe {
            cuda!(cuDeviceGetAttribute(&mut value, ATTRIBUTE_DMA_BUF_SUPPORTED, self.handle))
        };
        asked.is_ok() && value != 0
    }
}

/// Zeroed memory on a GPU, in a context of its own.
pub struct GpuBuffer {
    context: *mut c_void,
    address: u64,
    length: usize,
}

impl GpuBuffer {
    pub fn new(gpu: Gpu, length: usize) -> Result<Self> {
        let mut context = ptr::null_mut();
        // SAFETY: `context` is writable.
        unsafe { cuda!(cuCtxCreate_v2(&mut context, 0, gpu.handle)) }?;
        let length = length.max(1).next_multiple_of(PAGE_BYTES);
        let mut buffer = Self { context, address: 0, length };
        let mut start = 0;
        // SAFETY: the new context is this thread's, and `start` is writable.
        unsafe { cuda!(cuMemAlloc_v2(&mut start, length + PAGE_BYTES)) }?;
        buffer.address = start.next_multiple_of(PAGE_BYTES as u64);
        buffer.zero(0, length)?;
        Ok(buffer)
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// Makes the context this thread's, and gives the part of a range that lies inside.
    fn enter(&self, offset: usize, length: usize) -> Result<(u64, usize)> {
        // SAFETY: the context is alive.
        unsafe { cuda!(cuCtxSetCurrent(self.context)) }?;
        let offset = offset.min(self.length);
        Ok((self.address + offset as u64, length.min(self.length - offset)))
    }

    pub fn zero(&self, offset: usize, length: usize) -> Result<()> {
        let (address, length) = self.enter(offset, length)?;
        // SAFETY: the range is inside the allocation.
        unsafe {
            cuda!(cuMemsetD8_v2(address, 0, length))?;
            cuda!(cuCtxSynchronize())
        }
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        let (address, length) = self.enter(offset, bytes.len())?;
        // SAFETY: the range is inside the allocation, and no longer than `bytes`.
        unsafe {
            cuda!(cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), length))?;
            // The copy may return while its bytes are still in a staging buffer.
            cuda!(cuCtxSynchronize())
        }
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let (address, length) = self.enter(offset, bytes.len())?;
        // SAFETY: as in `write`.
        unsafe { cuda!(cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, length)) }
    }

    pub fn export_dma_buf(&self) -> Result<OwnedFd> {
        let (address, length) = self.enter(0, self.length)?;
        let (mut fd, kind) = (-1, HANDLE_TYPE_DMA_BUF_FD);
        // SAFETY: the range is whole pages of the allocation.
        unsafe { cuda!(cuMemGetHandleForAddressRange(&mut fd, address, length, kind, 0)) }?;
        if fd < 0 {
            return Err(Error::refused("cuMemGetHandleForAddressRange", "it gave no descriptor"));
        }
        // SAFETY: a new descriptor is ours.
        Ok(unsafe { OwnedFd::from_raw_fd(fd) })
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and frees its memory. A region over that holds the buffer.
        let _ = unsafe { abi::cuCtxDestroy_v2(self.context) };
    }
}
