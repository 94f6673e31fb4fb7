//! The lines of the stock pingpongs and of `ibv_asyncwatch`.

use super::gid_as_c;
use crate::model::*;

/// `label` is "local address: " or "remote address:". The UD tool has a colon before its own GID.
pub fn address(label: &str, lid: Lid, (qpn, psn): (u32, u32), separator: char, gid: Gid) -> String {
    format!(
        "  {label} LID {:#06x}, QPN {qpn:#08x}, PSN {psn:#08x}{separator} GID {}\n",
        lid.0,
        gid_as_c(gid)
    )
}

pub fn timing(size: u32, iterations: u64, seconds: f64) -> String {
    let bytes = u64::from(size) * iterations * 2;
    let (microseconds, mut out) = (seconds * 1e6, String::new());
    put!(
        out,
        "{bytes} bytes in {seconds:.2} seconds = {:.2} Mbit/sec",
        bytes as f64 * 8.0 / microseconds
    );
    put!(
        out,
        "{iterations} iters in {seconds:.2} seconds = {:.2} usec/iter",
        microseconds / iterations as f64
    );
    out
}

pub fn event(kind: EventKind, port: Option<u8>) -> String {
    let name = kind.name().filter(|_| kind.has_port() || kind == EventKind::DEVICE_FATAL);
    let name = name.map_or("unexpected".into(), |name| format!("IBV_EVENT_{name}"));
    format!("  event_type {name} ({}), port {}\n", kind.0, port.unwrap_or(0))
}
