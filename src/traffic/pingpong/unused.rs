//! The options of `ibv pingpong` that changed nothing in a run.

use super::{Mode, Plan, Request};
use crate::model::{PingpongResult, PortAddress, Transport};
use crate::traffic::unused::{by_soft_endpoint, note};

pub fn notes(request: &Request, result: &PingpongResult) -> Vec<String> {
    let Request { constraints, plan, .. } = request;
    let options = &plan.connection;
    let mut notes = Vec::from_iter(by_soft_endpoint(constraints));
    if matches!(request.mode, Mode::Loopback { .. }) {
        let port = [("--port", request.port.is_some())];
        notes.extend(note(&port, "a loopback run has no TCP connection"));
        let used_ip = result.local.as_ref().map(|local| local.ip);
        let is_unbound =
            constraints.bind.is_some() && used_ip.is_some_and(|ip| ip != constraints.bind);
        notes.extend(note(&[("--bind", is_unbound)], "no usable RDMA port has that address"));
    }
    if result.cm {
        let mut path_flags = vec![("--pkey", constraints.pkey.is_some())];
        if !has_ibv_client(request, result) {
            path_flags.extend([
                ("--sl", options.sl != 0),
                ("--hop-limit", options.hop_limit.is_some()),
                ("--mtu", options.mtu.is_some() && result.transport != Some(Transport::UD)),
            ]);
        }
        notes.extend(note(&path_flags, "the connection manager chooses the path"));
    }
    if has_ibv_client(request, result) {
        notes.extend(note(&test_flags(plan), "a client that is ibv brings its own settings"));
    } else if result.local.iter().chain(&result.peer).all(PortAddress::is_soft)
        && result.local.is_some()
    {
        let queue_flags =
            [("--rx-depth", options.receive_depth.is_some()), ("--sl", options.sl != 0)];
        notes.extend(note(&queue_flags, "the soft endpoint is a UDP socket"));
    }
    notes
}

fn has_ibv_client(request: &Request, result: &PingpongResult) -> bool {
    matches!(request.mode, Mode::Server) && result.peer.is_some()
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
