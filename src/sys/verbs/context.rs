//! Listing and opening devices.

use std::any::Any;
use std::os::fd::BorrowedFd;
use std::rc::Rc;
use std::time::Instant;

use super::{abi, queue_abi};
use crate::model::host::EventKind;
use crate::model::{Guid, TransportType, text};
use crate::sys::{Error, Result, wait};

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

    /// The folder of its uverbs file, which is the first thing to go in a removal.
    pub fn uverbs_path(self) -> String {
        text::from_padded(&self.0.dev_path)
    }

    pub fn transport_type(self) -> TransportType {
        TransportType(self.0.transport_type)
    }

    pub fn guid(self) -> Result<Guid> {
        // SAFETY: the device is in a live list.
        unsafe { abi::ibv_get_device_guid(self.raw()) }.map(|guid| Guid(u64::from_be(guid)))
    }

    pub fn open(self) -> Result<Rc<Context>> {
        // Denied its file, libibverbs waits five seconds for udev and then reports another errno.
        let file = format!("/dev/infiniband/{}", text::from_padded(&self.0.dev_name));
        let tried = std::fs::File::options().read(true).write(true).open(file);
        let errno = tried.err().and_then(|error| error.raw_os_error());
        if let Some(errno @ (libc::EACCES | libc::EPERM)) = errno {
            return Err(Error::Call { call: "ibv_open_device", errno });
        }
        // SAFETY: the device is in a live list.
        let raw = unsafe { abi::ibv_open_device(self.raw()) }?;
        Ok(Rc::new(Context { raw, lender: None }))
    }
}

/// An open device. C changes the struct behind it, so fields are read through the pointer.
pub struct Context {
    pub(in crate::sys) raw: *mut abi::Context,
    /// librdmacm closes the contexts that it opens, and keeps one while an identifier uses it.
    pub(in crate::sys) lender: Option<Rc<dyn Any>>,
}

impl Context {
    pub fn open(name: &str) -> Result<Rc<Self>> {
        let list = DeviceList::get()?;
        let device = list.iter().find(|device| device.name() == name);
        device.ok_or(Error::Call { call: "ibv_open_device", errno: libc::ENODEV })?.open()
    }

    pub fn name(&self) -> String {
        // SAFETY: an open context keeps its device alive.
        ListedDevice(unsafe { &*(*self.raw).device }).name()
    }

    /// Readable when an asynchronous event waits.
    pub fn event_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the context is.
        unsafe { BorrowedFd::borrow_raw((*self.raw).async_fd) }
    }

    /// The next asynchronous event, with its port if it has one. It is acknowledged at once,
    /// since destroying a resource waits for that.
    pub fn next_event(&self, deadline: Instant) -> Result<Option<(EventKind, Option<u8>)>> {
        if !wait::readable(self.event_fd(), deadline) {
            return Ok(None);
        }
        let mut event = queue_abi::AsyncEvent::default();
        // SAFETY: the context is open, and `event` is writable.
        unsafe {
            queue_abi::ibv_get_async_event(self.raw, &mut event)?;
            queue_abi::ibv_ack_async_event(&mut event)?;
        }
        let kind = EventKind(event.event_type);
        // The element is a union, whose first four bytes are a port's number.
        let [port, _]: [u32; 2] = zerocopy::transmute!(event.element);
        Ok(Some((kind, kind.has_port().then_some(port as u8))))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.lender.is_none() {
            // SAFETY: every resource holds its context, so none is left.
            let _ = unsafe { abi::ibv_close_device(self.raw) };
        }
    }
}
