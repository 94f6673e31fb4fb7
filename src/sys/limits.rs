//! This process's limit on open files.

use std::io;
use std::os::fd::BorrowedFd;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub fn open_files() -> Option<u64> {
    getrlimit(Resource::Nofile).current
}

/// Makes sure that `count` more files can be opened, by raising the soft limit if need be.
/// `any` is a descriptor that is open.
pub fn reserve_files(count: usize, any: BorrowedFd) -> io::Result<()> {
    let open_all = || (0..count).map(|_| any.try_clone_to_owned()).collect::<io::Result<Vec<_>>>();
    if open_all().is_ok() {
        return Ok(());
    }
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    open_all().map(drop)
}
