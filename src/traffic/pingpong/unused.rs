//! The options of `ibv pingpong` that changed nothing in a run.

use super::{Mode, Plan, Request};
use crate::connect::ConnectionOptions;
use crate::model::{PingpongResult, PortAddress, Transport};
use crate::traffic::unused::{by_soft_endpoint, note};

pub fn notes(request: &Request, result: &PingpongResult) -> Vec<String> {
    let mut notes = Vec::from_iter(by_soft_endpoint(&request.constraints));
    let Some(local) = &result.local else { return notes };
    if matches!(request.mode, Mode::Loopback { .. }) {
        notes.extend(by_loopback(request, local));
    }
    let has_pkey = request.constraints.pkey.is_some();
    notes.extend(note(&[("--pkey", has_pkey && result.cm)], CM_CHOOSES));
    if matches!(request.mode, Mode::Server) && result.peer.is_some() {
        let reason = "a client that is ibv brings its own settings";
        notes.extend(note(&test_flags(&request.plan), reason));
    } else {
        notes.extend(by_connection(&request.plan.connection, local, result));
    }
    notes
}

const CM_CHOOSES: &str = "the connection manager chooses the path";

fn by_loopback(request: &Request, local: &PortAddress) -> impl Iterator<Item = String> {
    let is_unbound = request.constraints.bind.is_some_and(|ip| local.ip != Some(ip));
    let port = note(&[("--port", request.port.is_some())], "a loopback run has no TCP connection");
    let bind = note(&[("--bind", is_unbound)], "no usable RDMA port has that address");
    port.into_iter().chain(bind)
}

fn by_connection(
    options: &ConnectionOptions,
    local: &PortAddress,
    result: &PingpongResult,
) -> Vec<String> {
    let sl = ("--sl", options.sl != 0);
    let hop_limit = ("--hop-limit", options.hop_limit.is_some());
    let is_ud = result.transport == Some(Transport::UD);
    let stays_in_subnet = |peer: &PortAddress| {
        !local.needs_grh && !peer.needs_grh && local.gid.prefix() == peer.gid.prefix()
    };

    let mut notes = Vec::new();
    if local.is_soft() {
        let depth = ("--rx-depth", options.receive_depth.is_some());
        notes.extend(note(&[depth, sl], "the soft endpoint is a UDP socket"));
    } else if options.receive_depth.is_some_and(|given| given < options.receive_depth()) {
        let depth = options.receive_depth();
        notes.push(format!("--rx-depth was raised to {depth}: one a queue pair, and a spare."));
    }
    if result.cm {
        let mtu = ("--mtu", options.mtu.is_some() && !is_ud);
        notes.extend(note(&[sl, hop_limit, mtu], CM_CHOOSES));
    } else if result.peer.as_ref().is_some_and(stays_in_subnet) {
        let flags = [("--tclass", options.traffic_class != 0), hop_limit];
        notes.extend(note(&flags, "packets inside a subnet have no route header; -g adds one"));
    } else if result.peer.is_none() && is_ud {
        let mtu = ("--mtu", options.mtu.is_some());
        notes.extend(note(&[mtu], "the stock UD pingpong uses the port's"));
    }
    notes
}

/// Those that a server takes from an `ibv` client, with whether each was given.
fn test_flags(plan: &Plan) -> [(&'static str, bool); 13] {
    let options = &plan.connection;
    [
        ("--transport", options.transport.is_some()),
        ("--op", options.op.is_some()),
        ("--cm", options.cm),
        ("--iters", plan.count.is_some()),
        ("--size", plan.size.is_some()),
        ("--sweep", plan.sweep),
        ("--mtu", options.mtu.is_some()),
        ("--num-qp", options.qp_count.is_some()),
        ("--rx-depth", options.receive_depth.is_some()),
        ("--send-flags", options.flags.is_some()),
        ("--sl", options.sl != 0),
        ("--tclass", options.traffic_class != 0),
        ("--hop-limit", options.hop_limit.is_some()),
    ]
}
