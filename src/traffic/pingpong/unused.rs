//! The options of `ibv pingpong` that changed nothing in a run.

use super::{Plan, Request};
use crate::model::{PingpongResult, Transport};
use crate::traffic::unused::{Given, UsedPath};

pub fn notes(request: &Request, result: &PingpongResult) -> Vec<String> {
    let path = result.local.as_ref().map(|local| UsedPath {
        local,
        peer: result.peer.as_ref(),
        cm: result.cm,
        is_ud: result.transport == Some(Transport::UD),
    });
    let given = Given {
        mode: &request.mode,
        constraints: &request.constraints,
        port: request.port,
        options: &request.plan.connection,
        test_flags: &test_flags(&request.plan),
    };
    given.notes(path)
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
