//! Loading a vendor's provider before libibverbs looks for one.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::abi;

/// Where libibverbs was found.
pub fn library_folder() -> Option<PathBuf> {
    Some(abi::LIBRARY.file_of(c"ibv_get_device_list")?.parent()?.to_owned())
}

/// A provider registers itself as it is loaded. If it cannot be, libibverbs tries and says why.
pub fn load_provider(file: &Path) {
    if let Ok(file) = CString::new(file.as_os_str().as_bytes()) {
        // SAFETY: `file` is a C string, and this is the call that libibverbs would make.
        unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_NOW) };
    }
}
