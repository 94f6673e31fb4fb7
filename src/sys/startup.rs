//! What keeps the start of the program cheap. Each shared library that it loads adds a tenth to
//! the whole cost of a listing, so it does without libgcc_s and libm.

use std::os::fd::IntoRawFd;

use rustix::fs::{Mode, OFlags};

#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// The only function of libm that a dependency calls. Being hidden, it serves no other library.
#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}
std::arch::global_asm!(".hidden pow");

/// Does what Rust's own start-up would: a closed pipe becomes an error of the write, and no file
/// that is opened later can take the place of a standard stream that is closed.
pub fn prepare_streams() {
    // SAFETY: ignoring a signal runs no code of ours.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // SAFETY: the call only reads the flags of a descriptor, which need not be open.
        let is_closed = unsafe { libc::fcntl(stream, libc::F_GETFD) } == -1;
        if is_closed && let Ok(null) = rustix::fs::open("/dev/null", OFlags::RDWR, Mode::empty()) {
            // It took the lowest free number, which is the stream's, and stays open for good.
            let _ = null.into_raw_fd();
        }
    }
}
