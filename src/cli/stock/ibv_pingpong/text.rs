//! The lines of the stock pingpongs.

use super::options::Options;
use crate::cli::stock::format::gid_as_c;
use crate::model::traffic::{QpNumbers, Transport};
use crate::model::{Evidence, Failure, Stage};
use crate::traffic::Progress;

/// A line for each queue pair. The UD tool has a colon before its own GID.
pub fn address_lines(progress: &Progress, transport: Transport) -> Option<String> {
    let (label, address, separator) = match progress {
        Progress::LocalAddress(own) if transport == Transport::Ud => ("local address: ", own, ':'),
        Progress::LocalAddress(own) => ("local address: ", own, ','),
        Progress::PeerAddress(peer) => ("remote address:", peer, ','),
        _ => return None,
    };
    let lid = address.lid.0;
    let gid = gid_as_c(address.gid);
    let line = |QpNumbers { qpn, psn }: &QpNumbers| {
        format!("  {label} LID {lid:#06x}, QPN {qpn:#08x}, PSN {psn:#08x}{separator} GID {gid}\n")
    };
    Some(address.qps.iter().map(line).collect())
}

pub fn timing(size: u32, iterations: u64, seconds: f64) -> String {
    let bytes = u64::from(size) * iterations * 2;
    let microseconds = seconds * 1e6;
    let rate = bytes as f64 * 8.0 / microseconds;
    let each = microseconds / iterations as f64;
    format!(
        "{bytes} bytes in {seconds:.2} seconds = {rate:.2} Mbit/sec\n\
         {iterations} iters in {seconds:.2} seconds = {each:.2} usec/iter\n"
    )
}

/// The words that scripts look for on stderr.
pub fn failure_phrase(failure: &Failure, options: &Options) -> Option<String> {
    let is_ud = options.plan.connection.transport == Some(Transport::Ud);
    Some(match (failure.stage, failure.evidence) {
        (Stage::Listen, _) => format!("Couldn't listen to port {}", options.port),
        (Stage::Connect | Stage::Gid, _) if is_ud => "Failed to create AH".into(),
        (Stage::Connect | Stage::Gid, _) => "Failed to modify QP to RTR".into(),
        (Stage::RegisterMemory, _) => "Couldn't register MR".into(),
        (_, Some(Evidence::NotConnected)) => {
            format!("Couldn't connect to {}:{}", options.host.as_ref()?, options.port)
        }
        (_, Some(Evidence::LargestMessage { bytes })) => {
            format!("Requested size larger than port MTU ({bytes})")
        }
        (_, Some(Evidence::Completion { status, is_send })) => {
            let wr_id = if is_send { 2 } else { 1 };
            format!("Failed status {} ({}) for wr_id {wr_id}", status.words(), status.0)
        }
        _ => return None,
    })
}
