//! Hearing that devices come and go. A removal sends no verbs event, and waits for us to close.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::net::{self, AddressFamily, RecvFlags, SocketFlags, SocketType, netlink};

pub struct Hotplug {
    uevents: Option<OwnedFd>,
}

impl Hotplug {
    pub fn listen() -> Self {
        let open = || {
            if super::stack::in_user_namespace() {
                return None;
            }
            let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
            let protocol = Some(netlink::KOBJECT_UEVENT);
            let socket =
                net::socket_with(AddressFamily::NETLINK, SocketType::DGRAM, flags, protocol)
                    .ok()?;
            net::bind(&socket, &netlink::SocketAddrNetlink::new(0, 1)).ok().map(|()| socket)
        };
        Self { uevents: open() }
    }

    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.uevents.as_ref().map(AsFd::as_fd)
    }

    /// How often to scan sysfs, where the kernel will not tell us.
    pub fn poll_interval(&self) -> Option<Duration> {
        self.uevents.is_none().then_some(Duration::from_secs(1))
    }

    /// Takes the waiting messages, and says whether the RDMA devices may have changed.
    pub fn changed(&self) -> bool {
        let Some(socket) = &self.uevents else { return true };
        let mut message = [0; 2048];
        let mut changed = false;
        loop {
            match net::recv(socket, &mut message, RecvFlags::empty()) {
                Ok((length, _)) => {
                    changed |= message[..length].windows(10).any(|text| text == b"infiniband")
                }
                Err(rustix::io::Errno::NOBUFS) => changed = true,
                Err(_) => return changed,
            }
        }
    }
}
