//! Rust's own start-up reads `/proc/self/maps`, which is a tenth of the cost of a listing, so the
//! C library calls this directly. `ibv::start` does the parts of that start-up that matter here.
#![no_main]

#[allow(unsafe_code, reason = "no other symbol has this name")]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    ibv::start().into()
}
