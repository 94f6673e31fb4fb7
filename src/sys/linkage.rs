//! The binary needs the C library alone. Each further shared library would add a tenth to the
//! whole cost of a listing, and one more thing that a small container may lack.

// In place of libgcc_s.
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// In place of libm, from which the progress bar's estimate takes this one function.
#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}
