//! A protection domain shared with another process under a 64-bit key, as Solaris has it.
//!
//! Linux has no such key: whoever holds the context's descriptor can use its domains. So the owner
//! checks the key, and only then passes the descriptor, over a socket pair that has no name.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::ptr;
use std::rc::Rc;
use std::time::Instant;

use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};

use super::{Access, Buffer, Context, ProtectionDomain, Region, RemoteMemory, queue_abi as abi};
use crate::sys::{Error, Result, wait};

/// One end of the socket pair between a domain's owner and its guest.
pub struct SharingSocket(OwnedFd);

impl SharingSocket {
    pub fn pair() -> Result<(Self, Self)> {
        let (a, b) =
            net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)
                .map_err(Error::of_errno("socketpair"))?;
        Ok((Self(a), Self(b)))
    }

    pub fn send(&self, message: &[u8], descriptor: Option<BorrowedFd>) -> Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if descriptor.is_some() {
            control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
        }
        net::sendmsg(&self.0, &[IoSlice::new(message)], &mut control, SendFlags::NOSIGNAL)
            .map(drop)
            .map_err(Error::of_errno("sendmsg"))
    }

    pub fn receive(&self, deadline: Instant) -> Result<(Vec<u8>, Option<OwnedFd>)> {
        if !wait::readable(&self.0, deadline) {
            return Err(Error::Call { call: "recvmsg", errno: libc::ETIMEDOUT });
        }
        let mut message = vec![0; 1024];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let received = net::recvmsg(
            &self.0,
            &mut [IoSliceMut::new(&mut message)],
            &mut control,
            RecvFlags::CMSG_CLOEXEC,
        );
        message.truncate(received.map_err(Error::of_errno("recvmsg"))?.bytes);
        let rights = |message| match message {
            RecvAncillaryMessage::ScmRights(mut rights) => Iterator::next(&mut rights),
            _ => None,
        };
        Ok((message, control.drain().find_map(rights)))
    }
}

impl ProtectionDomain {
    /// Answers one guest, and says whether it had the key.
    pub fn share(&self, key: u64, socket: &SharingSocket, deadline: Instant) -> Result<bool> {
        let (offered, _) = socket.receive(deadline)?;
        let admitted = offered == key.to_be_bytes();
        // SAFETY: the domain is alive.
        let handle = unsafe { (*self.raw).handle };
        // SAFETY: its context is open, and so is the context's descriptor.
        let descriptor = unsafe { BorrowedFd::borrow_raw((*self.context.raw).cmd_fd) };
        let answer = if admitted { &handle.to_be_bytes()[..] } else { b"no" };
        socket.send(answer, admitted.then_some(descriptor)).map(|()| admitted)
    }
}

/// Another process's domain.
pub enum GuestDomain {
    Imported(Rc<ProtectionDomain>),
    /// For a provider without the import verbs.
    ThroughKernel {
        descriptor: OwnedFd,
        handle: u32,
    },
}

/// Memory of ours in such a domain. It is deregistered when dropped.
pub enum GuestRegion<'domain> {
    Imported(Region),
    ThroughKernel {
        descriptor: &'domain OwnedFd,
        driver: u32,
        reply: abi::RegisterReply,
        buffer: Rc<Buffer>,
    },
}

impl GuestDomain {
    pub fn ask_for(key: u64, socket: &SharingSocket, deadline: Instant) -> Result<Self> {
        socket.send(&key.to_be_bytes(), None)?;
        let (answer, Some(descriptor)) = socket.receive(deadline)? else {
            return Err(Error::Call { call: "share_pd", errno: libc::EACCES });
        };
        let handle = u32::from_be_bytes(answer.first_chunk().copied().unwrap_or_default());
        let copy = rustix::io::dup(&descriptor).map_err(Error::of_errno("dup"))?;
        // SAFETY: an imported context owns the copy from then on.
        let context = match unsafe { abi::ibv_import_device(copy.as_raw_fd()) } {
            Ok(raw) => {
                // The context closes it.
                let _ = copy.into_raw_fd();
                Rc::new(Context { raw, lender: None })
            }
            Err(error) if error.is_unsupported() => {
                return Ok(Self::ThroughKernel { descriptor, handle });
            }
            Err(error) => return Err(error),
        };
        // SAFETY: the context is open.
        let raw = unsafe { abi::ibv_import_pd(context.raw, handle) }?;
        Ok(Self::Imported(Rc::new(ProtectionDomain { raw, context, imported: true })))
    }

    pub fn register(&self, buffer: Rc<Buffer>, access: Access) -> Result<GuestRegion<'_>> {
        let (descriptor, pd_handle) = match self {
            Self::Imported(domain) => {
                return Region::over(domain, buffer, 0..usize::MAX, access)
                    .map(GuestRegion::Imported);
            }
            Self::ThroughKernel { descriptor, handle } => (descriptor, *handle),
        };
        let start = buffer.address();
        let length = buffer.length() as u64;
        let request = abi::RegisterRequest {
            response: 0,
            start,
            length,
            hca_va: start,
            pd_handle,
            access_flags: access.bits(),
        };
        let mut reply = abi::RegisterReply::default();
        // The kernel wants the driver's number, and refuses a wrong one before it does anything.
        let mut attempts = (1..64).map(|driver| {
            invoke(descriptor, driver, abi::IB_USER_VERBS_CMD_REG_MR, &request, Some(&mut reply))
                .map(|()| driver)
        });
        let driver = attempts
            .find(|outcome| outcome.as_ref().err().and_then(Error::errno) != Some(libc::EINVAL));
        let driver = driver.unwrap_or(Err(Error::unsupported("RDMA_VERBS_IOCTL")))?;
        Ok(GuestRegion::ThroughKernel { descriptor, driver, reply, buffer })
    }
}

/// One of the kernel's `write` commands, by way of the ioctl that any holder of the file may use.
fn invoke<T>(
    descriptor: &OwnedFd,
    driver_id: u32,
    command: u32,
    request: &T,
    reply: Option<&mut abi::RegisterReply>,
) -> Result<()> {
    #[repr(C)]
    struct Call(abi::IoctlHeader, [abi::IoctlAttribute; 3]);
    let attribute = |attr_id: u32, len: usize, data| abi::IoctlAttribute {
        attr_id: attr_id as u16,
        len: len as u16,
        flags: 1,
        attr_data: 0,
        data,
    };
    // A request that fits in the field is put there, and a larger one is pointed to.
    let mut input = ptr::from_ref(request) as u64;
    if size_of::<T>() <= size_of::<u64>() {
        let (from, to) = (ptr::from_ref(request).cast(), (&raw mut input).cast::<u8>());
        // SAFETY: `T` is no larger than `input`.
        unsafe { ptr::copy_nonoverlapping(from, to, size_of::<T>()) };
    }
    let count = 2 + usize::from(reply.is_some());
    let length = (size_of::<abi::IoctlHeader>() + count * size_of::<abi::IoctlAttribute>()) as u16;
    let mut call = Call(
        abi::IoctlHeader { length, num_attrs: count as u16, driver_id, ..Default::default() },
        [
            attribute(abi::UVERBS_ATTR_WRITE_CMD, size_of::<u64>(), command.into()),
            attribute(abi::UVERBS_ATTR_CORE_IN, size_of::<T>(), input),
            attribute(
                abi::UVERBS_ATTR_CORE_OUT,
                size_of::<abi::RegisterReply>(),
                reply.map_or(0, |reply| ptr::from_mut(reply) as u64),
            ),
        ],
    );
    // SAFETY: the call is as long as it says, and all that it points to outlives it.
    let status =
        unsafe { libc::ioctl(descriptor.as_raw_fd(), abi::RDMA_VERBS_IOCTL as _, &mut call) };
    crate::sys::call::check("RDMA_VERBS_IOCTL", crate::sys::call::Status(status))
}

impl GuestRegion<'_> {
    pub fn remote(&self) -> RemoteMemory {
        match self {
            Self::Imported(region) => region.remote(),
            Self::ThroughKernel { reply, buffer, .. } => {
                RemoteMemory { address: buffer.address(), rkey: reply.rkey }
            }
        }
    }
}

impl Drop for GuestRegion<'_> {
    fn drop(&mut self) {
        if let Self::ThroughKernel { descriptor, driver, reply, .. } = self {
            // The kernel holds the pages themselves, so unmapping them is safe either way.
            let command = abi::IB_USER_VERBS_CMD_DEREG_MR;
            let _ = invoke(descriptor, *driver, command, &reply.mr_handle, None);
        }
    }
}
