//! What a device cannot do. A test that meets such a limit could not run, and has found no fault.
//!
//! The options may have been given on the other host, or not at all, so no hint here names one.

use super::{Part, verbs};
use crate::model::{Cause, Device, End, Failure, Protocol, Stage, Transport};
use crate::traffic::pingpong::Plan;

pub const SEE_DEVINFO: &str = "ibv devinfo -v lists what the device has";

pub fn refusal(device: &str, what: &str, hint: &str) -> Failure {
    Failure::new(
        Stage::Unsupported,
        Cause::Unsupported,
        format!("{device} does not support {what}"),
        hint,
    )
}

/// Refuses what the port's protocol rules out, whoever made the device.
pub fn require_protocol(plan: &Plan, end: &End) -> Result<(), Failure> {
    let transport = plan.transport.unwrap_or(Transport::RC);
    match end.protocol {
        Protocol::IWARP if transport == Transport::SRQ => Err(Failure::new(
            Stage::Unsupported,
            Cause::Unsupported,
            format!("the SRQ test cannot run on {}, which is an iWARP device", end.device),
            "test RC: the connection manager, which iWARP needs, connects one queue pair",
        )),
        Protocol::IWARP if transport != Transport::RC => {
            Err(refusal(&end.device, transport.label(), "test RC, the only transport of iWARP"))
        }
        Protocol::EFA if plan.cm => {
            Err(refusal(&end.device, "the connection manager", "EFA sends datagrams without it"))
        }
        _ => Ok(()),
    }
}

/// The plan on UD, for a device that has no RC.
fn on_datagrams(plan: &Plan, end: &End) -> Result<Plan, Failure> {
    let plan = Plan { transport: Some(Transport::UD), ..plan.clone() };
    plan.check().map_err(|failure| {
        let what = format!("RC, and {}", failure.message);
        refusal(&end.device, &what, "test plain sends, which are all that UD has")
    })?;
    Ok(plan)
}

/// Makes an attempt, and a second on UD if the plan names no transport and the device has no RC.
pub fn with_usable_transport<T>(
    plan: &Plan,
    end: &End,
    mut attempt: impl FnMut(&Plan) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let ours_to_choose = plan.transport.is_none() && !end.is_soft();
    match attempt(plan) {
        Err(failure)
            if failure.stage == Stage::Unsupported && ours_to_choose && verbs::lacks_rc(end) =>
        {
            attempt(&on_datagrams(plan, end)?)
        }
        outcome => outcome,
    }
}

/// Refuses a device that cannot take this part in a multicast group.
pub fn require_multicast(device: &Device, protocol: Protocol, part: Part) -> Result<(), Failure> {
    let groups = device.attributes.as_ref().and_then(|attributes| attributes.max_mcast_grp);
    let hint = match protocol {
        Protocol::IWARP | Protocol::EFA => {
            format!("{} has none; test the link with ibv pingpong", protocol.label())
        }
        // A send-only member attaches no queue pair, so it needs no group of the device's.
        _ if groups == Some(0) && part != Part::SendOnly => {
            "it has room for no group (max_mcast_grp is 0); test the link with ibv pingpong".into()
        }
        _ => return Ok(()),
    };
    Err(refusal(&device.name, "multicast", &hint))
}
