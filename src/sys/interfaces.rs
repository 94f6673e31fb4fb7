//! The IP addresses of this network namespace.

use std::ffi::CStr;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};

pub struct InterfaceAddress {
    pub interface: String,
    pub ip: IpAddr,
    pub prefix_len: u8,
}

/// The addresses of the interfaces that are up; none if the kernel will not say.
pub fn addresses() -> Vec<InterfaceAddress> {
    let mut found = Vec::new();
    let mut first = std::ptr::null_mut();
    // SAFETY: `getifaddrs` gives a list that is ours to read until we free it.
    unsafe {
        if libc::getifaddrs(&mut first) != 0 {
            return found;
        }
        for entry in std::iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref()) {
            let up = entry.ifa_flags & libc::IFF_UP as u32 != 0;
            let (true, Some(address), Some(mask)) =
                (up, read(entry.ifa_addr), read(entry.ifa_netmask))
            else {
                continue;
            };
            let name = CStr::from_ptr(entry.ifa_name).to_string_lossy();
            let prefix_len = match mask.ip() {
                IpAddr::V4(mask) => mask.to_bits().count_ones(),
                IpAddr::V6(mask) => mask.to_bits().count_ones(),
            } as u8;
            // An IPv4 alias is labelled `eth0:1`.
            let interface = name.split(':').next().unwrap_or_default().to_owned();
            found.push(InterfaceAddress { interface, ip: address.ip(), prefix_len });
        }
        libc::freeifaddrs(first);
    }
    found
}

/// A socket address for `ip`. A link-local IPv6 address means nothing without its interface.
pub fn scoped(ip: IpAddr, port: u16, interface: Option<&str>) -> SocketAddr {
    match (ip, interface.and_then(|name| std::ffi::CString::new(name).ok())) {
        (IpAddr::V6(ip), Some(name)) if ip.is_unicast_link_local() => {
            // SAFETY: `name` is a C string.
            SocketAddrV6::new(ip, port, 0, unsafe { libc::if_nametoindex(name.as_ptr()) }).into()
        }
        _ => SocketAddr::new(ip, port),
    }
}

/// `address` is null, or as long as its family says.
pub(super) unsafe fn read(address: *const libc::sockaddr) -> Option<SocketAddr> {
    // SAFETY: the caller's promise.
    unsafe {
        match i32::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                let v4 = address.cast::<libc::sockaddr_in>().read_unaligned();
                Some((v4.sin_addr.s_addr.to_ne_bytes(), u16::from_be(v4.sin_port)).into())
            }
            libc::AF_INET6 => {
                let v6 = address.cast::<libc::sockaddr_in6>().read_unaligned();
                Some((v6.sin6_addr.s6_addr, u16::from_be(v6.sin6_port)).into())
            }
            _ => None,
        }
    }
}
