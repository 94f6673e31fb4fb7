//! The options of `ibv bw` that changed nothing in a run.

use super::{Plan, Request};
use crate::model::BandwidthResult;
use crate::traffic::unused::{Given, UsedPath};

pub fn notes(request: &Request, result: &BandwidthResult) -> Vec<String> {
    let path = result.runs.first().and_then(|run| {
        let peer = run.peer.as_ref().map(|peer| &peer.port);
        Some(UsedPath { local: &run.local.as_ref()?.port, peer, cm: run.cm, is_ud: false })
    });
    let given = Given {
        mode: &request.mode,
        constraints: &request.constraints,
        port: request.port,
        options: &request.plan.connection,
        test_flags: &test_flags(&request.plan, request.all_ports),
    };
    given.notes(path)
}

/// Those that a server takes from an `ibv` client, with whether each was given.
fn test_flags(plan: &Plan, all_ports: bool) -> [(&'static str, bool); 12] {
    let options = &plan.connection;
    [
        ("--op", options.op.is_some()),
        ("--cm", options.cm),
        ("--iters", plan.count.is_some()),
        ("--duration", plan.duration.is_some()),
        ("--size", plan.size.is_some()),
        ("--sweep", plan.sweep),
        ("--both-ways", plan.both_ways),
        ("--all-ports", all_ports),
        ("--mtu", options.mtu.is_some()),
        ("--num-qp", plan.qp_count.is_some()),
        ("--sl", options.sl != 0),
        ("--tclass", options.traffic_class != 0),
    ]
}
