//! What a device cannot do. A test that meets such a limit could not run, and has found no fault.
//!
//! The options may have been given on the other host, or not at all, so no hint here names one.

use super::group::MemberKind;
use super::{ConnectionOptions, verbs};
use crate::model::{Cause, Device, Failure, PortAddress, Protocol, Stage, Subject, Transport};

pub const SEE_DEVINFO: &str = "ibv devinfo -v lists what the device has";

pub fn refusal(device: &str, what: &str, hint: &str) -> Failure {
    let message = format!("{device} does not support {what}");
    Failure::new(Stage::Unsupported, Cause::Unsupported, message, hint)
        .about(Subject::Device(device.to_owned()))
}

/// Refuses what the port's protocol rules out, whoever made the device.
pub fn require_protocol(options: &ConnectionOptions, port: &PortAddress) -> Result<(), Failure> {
    let device = &port.device;
    let transport = options.transport();
    match port.protocol {
        Protocol::IWARP if transport == Transport::SRQ => {
            let message = format!("the SRQ test cannot run on {device}, which is an iWARP device");
            let hint =
                "test RC: the connection manager, which iWARP needs, connects one queue pair";
            Err(Failure::new(Stage::Unsupported, Cause::Unsupported, message, hint)
                .about(Subject::Device(device.clone())))
        }
        Protocol::IWARP if transport != Transport::RC => {
            Err(refusal(device, transport.label(), "test RC, the only transport of iWARP"))
        }
        Protocol::EFA if options.cm => {
            Err(refusal(device, "the connection manager", "EFA sends datagrams without it"))
        }
        _ => Ok(()),
    }
}

/// Refuses options that the protocol of every port rules out.
pub fn require_protocol_of_any(
    options: &ConnectionOptions,
    ports: &[PortAddress],
) -> Result<(), Failure> {
    let verdicts = ports.iter().map(|port| require_protocol(options, port));
    verdicts.min_by_key(Result::is_err).unwrap_or(Ok(()))
}

/// Makes an attempt, and a second on UD if no transport was named and the device has no RC.
pub fn with_usable_transport<T>(
    options: &ConnectionOptions,
    port: &PortAddress,
    mut attempt: impl FnMut(&ConnectionOptions) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let outcome = attempt(options);
    let is_refused = outcome.as_ref().is_err_and(|failure| failure.stage == Stage::Unsupported);
    let is_ours_to_choose = options.transport.is_none() && !port.is_soft();
    if !(is_refused && is_ours_to_choose && verbs::lacks_rc(port)) {
        return outcome;
    }
    let on_datagrams = ConnectionOptions { transport: Some(Transport::UD), ..options.clone() };
    if let Some(problem) = on_datagrams.problem() {
        let hint = "test plain sends, which are all that UD has";
        return Err(refusal(&port.device, &format!("RC, and {problem}"), hint));
    }
    attempt(&on_datagrams)
}

/// Refuses a device that cannot be this kind of member of a multicast group.
pub fn require_multicast(
    device: &Device,
    protocol: Protocol,
    kind: MemberKind,
) -> Result<(), Failure> {
    let groups = device.attributes.as_ref().and_then(|attributes| attributes.max_mcast_grp);
    let hint = match protocol {
        Protocol::IWARP | Protocol::EFA => {
            format!("{} has none; test the link with ibv pingpong", protocol.label())
        }
        // A send-only member attaches no queue pair, so it needs no group of the device's.
        _ if groups == Some(0) && kind != MemberKind::SendOnly => {
            "it has room for no group (max_mcast_grp is 0); test the link with ibv pingpong".into()
        }
        _ => return Ok(()),
    };
    Err(refusal(&device.name, "multicast", &hint))
}
