//! Listing and opening devices.

use std::sync::Arc;

use super::abi;
use crate::model::{Guid, TransportType, text};
use crate::sys::{Error, Result};

/// The devices that have a provider and a device file. libibverbs drops the others in silence.
pub struct DeviceList {
    raw: *mut *mut abi::Device,
    count: usize,
}

impl DeviceList {
    pub fn get() -> Result<Self> {
        let mut count = 0;
        // SAFETY: `count` is writable.
        let raw = unsafe { abi::ibv_get_device_list(&mut count) }?;
        Ok(Self { raw, count: count.try_into().unwrap_or(0) })
    }

    pub fn iter(&self) -> impl Iterator<Item = ListedDevice<'_>> {
        // SAFETY: the list holds `count` devices, which live as long as it does.
        (0..self.count).map(|index| ListedDevice(unsafe { &**self.raw.add(index) }))
    }
}

impl Drop for DeviceList {
    fn drop(&mut self) {
        // SAFETY: the list is ours, and an open context keeps its own device alive.
        let _ = unsafe { abi::ibv_free_device_list(self.raw) };
    }
}

#[derive(Clone, Copy)]
pub struct ListedDevice<'list>(&'list abi::Device);

impl ListedDevice<'_> {
    fn raw(self) -> *mut abi::Device {
        std::ptr::from_ref(self.0).cast_mut()
    }

    pub fn name(self) -> String {
        text::from_padded(&self.0.name)
    }

    /// The device's folder in sysfs.
    pub fn sysfs_path(self) -> String {
        text::from_padded(&self.0.ibdev_path)
    }

    pub fn transport_type(self) -> TransportType {
        TransportType(self.0.transport_type)
    }

    pub fn guid(self) -> Result<Guid> {
        // SAFETY: the device is in a live list.
        unsafe { abi::ibv_get_device_guid(self.raw()) }.map(|guid| Guid(u64::from_be(guid)))
    }

    pub fn open(self) -> Result<Arc<Context>> {
        // Denied its file, libibverbs waits five seconds for udev and then reports another errno.
        let file = format!("/dev/infiniband/{}", text::from_padded(&self.0.dev_name));
        let tried = std::fs::File::options().read(true).write(true).open(file);
        if let Some(errno @ (libc::EACCES | libc::EPERM)) =
            tried.err().and_then(|e| e.raw_os_error())
        {
            return Err(Error::Call { call: "ibv_open_device", errno });
        }
        // SAFETY: the device is in a live list.
        let raw = unsafe { abi::ibv_open_device(self.raw()) }?;
        Ok(Arc::new(Context { raw }))
    }
}

/// An open device. C changes the struct behind it, so fields are read through the pointer.
pub struct Context {
    pub(super) raw: *mut abi::Context,
}

// SAFETY: libibverbs locks what threads share in a context.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every resource holds its context, so none is left.
        let _ = unsafe { abi::ibv_close_device(self.raw) };
    }
}
