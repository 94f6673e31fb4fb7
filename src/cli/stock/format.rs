//! The ways of writing a value that several stock tools share.

/// Appends a line to a `String`.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}

use std::net::Ipv6Addr;

use crate::model::{Gid, text};

/// A device's text, or nothing where it has none.
pub fn plain(text: &Option<String>) -> String {
    text::printable(text.as_deref().unwrap_or_default()).into_owned()
}

/// The start of the usage text of a tool that is a server, or with a host its client.
pub fn usage_of_test(program: &str) -> String {
    format!(
        "Usage:\n  {program}            start a server and wait for connection\n  \
         {program} <host>     connect to server at <host>\n\nOptions:\n"
    )
}

/// Eight groups of four digits.
pub fn gid_in_full(gid: Gid) -> String {
    Ipv6Addr::from(gid.0).segments().map(|group| format!("{group:04x}")).join(":")
}

/// As `inet_ntop` writes it, which unlike Rust keeps the old `::1.2.3.4` form.
pub fn gid_as_c(gid: Gid) -> String {
    match gid.0 {
        [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, a, b, c, d] if [a, b] != [0, 0] => {
            format!("::{a}.{b}.{c}.{d}")
        }
        _ => gid.to_string(),
    }
}

/// The name at position `code - first`, or `otherwise`.
pub fn named(
    code: impl Into<i64>,
    first: i64,
    names: &[&'static str],
    otherwise: &'static str,
) -> &'static str {
    usize::try_from(code.into() - first).ok().and_then(|at| names.get(at)).unwrap_or(&otherwise)
}
