//! Multicast: a sender, a receiver, or both in one loop.

mod ledger;
mod receiver;
mod sender;
mod settings;

pub use settings::Settings;

use std::time::{Duration, Instant};

use super::{Observer, Progress, unused};
use crate::connect::ports::{self, Constraints};
use crate::connect::{Endpoint, MemberKind, Membership, RemovalWatch, Setup, explain, group};
use crate::host;
use crate::model::host::Selector;
use crate::model::traffic::{McastResult, PortAddress};
use crate::model::{Cause, Failure, Protocol, Result, Stage};
use crate::sys::cancel::Cancel;
use crate::wire::roce::UDP_PORT;
use receiver::Receiver;
use sender::Sender;

/// Switches learn of a join after the join itself is answered.
const JOIN_DELAY: Duration = Duration::from_secs(1);

/// A deep queue rides out bursts, and a shallow one fits a container's memlock limit.
const DEEP_QUEUE: u32 = 512;
const SHALLOW_QUEUE: u32 = 8;

/// A test as the user asked for it.
pub struct Request {
    pub mode: Mode,
    pub constraints: Constraints,
    pub settings: Settings,
}

#[derive(PartialEq)]
pub enum Mode {
    Send,
    Receive,
    Loopback { peer_device: Option<String> },
}

/// The ports that take part on this host.
struct Ports {
    sending: Option<PortAddress>,
    receiving: Option<PortAddress>,
}

/// An `Err` is a test that could not start. One that failed on the way says so in its result.
pub fn run(request: &Request, cancel: &Cancel, observer: Observer) -> Result<McastResult> {
    request.settings.check()?;
    let ports = choose_ports(request)?;
    let used = ports.sending.iter().chain(&ports.receiving);
    let watches: Vec<_> = used.filter_map(|port| RemovalWatch::start(port, cancel)).collect();
    let outcome = join_and_test(&request.settings, &ports, cancel, observer);

    let removal = watches.iter().find_map(RemovalWatch::removal);
    let mut result = outcome.map_err(|failure| removal.clone().unwrap_or(failure))?;
    result.interrupted = cancel.is_requested() && removal.is_none();
    let explained = |failure| match ports.sending.as_ref().or(ports.receiving.as_ref()) {
        Some(port) => explain::with_port_state(port, failure),
        None => failure,
    };
    result.error = removal.or_else(|| result.error.take().map(explained));
    result.hostname = Some(host::hostname());
    result.notes = unused_options(request);
    Ok(result)
}

fn unused_options(request: &Request) -> Vec<String> {
    let settings = &request.settings;
    let senders_flags = [
        ("--size", settings.size.is_some()),
        ("--rate", settings.rate.is_some()),
        ("--send-only", settings.send_only),
    ];
    let by_receiver = unused::note(&senders_flags, "this is a receiver, which sends nothing")
        .filter(|_| request.mode == Mode::Receive);
    by_receiver.into_iter().chain(unused::by_soft_endpoint(&request.constraints)).collect()
}

fn choose_ports(request: &Request) -> Result<Ports> {
    let settings = &request.settings;
    let find = |constraints: &Constraints| {
        let mut found = ports::find(constraints)?;
        constraints.require_bound(&found)?;
        group::sort_for_group(&mut found, settings.group);
        Ok(found)
    };
    let best = |constraints: &Constraints| find(constraints).map(|mut found| found.swap_remove(0));
    let mut own = request.constraints.clone();
    if request.mode == Mode::Receive {
        own.multicast = Some(MemberKind::Receiver);
        return Ok(Ports { sending: None, receiving: Some(best(&own)?) });
    }
    own.multicast = Some(settings.sender_kind());
    let Mode::Loopback { peer_device } = &request.mode else {
        return Ok(Ports { sending: Some(best(&own)?), receiving: None });
    };

    let peer_device = own.keep_on_this_host(peer_device.as_deref());
    let sending = best(&own)?;
    let others = Constraints {
        selector: Selector { device: peer_device.map(str::to_owned), port: None },
        multicast: Some(MemberKind::Receiver),
        ..Constraints::default()
    };
    let receiving = if peer_device.is_some() {
        best(&others)?
    } else if sending.is_soft() {
        sending.clone()
    } else {
        group::neighbour(&sending, &find(&others)?).unwrap_or(&sending).clone()
    };
    Ok(Ports { sending: Some(sending), receiving: Some(receiving) })
}

fn join_as_receiver(
    settings: &Settings,
    port: &PortAddress,
    udp_port: u16,
    cancel: &Cancel,
) -> Result<Membership> {
    let setup = settings.connection().settle(port, port.mtu, None, cancel)?;
    let join = |depth: u32| {
        let setup =
            Setup { receive_depth: depth, slots: depth as usize, udp_port, ..setup.clone() };
        Membership::join(&setup, settings.group, MemberKind::Receiver)
    };
    join(DEEP_QUEUE).or_else(|_| join(SHALLOW_QUEUE))
}

fn join_as_sender(
    settings: &Settings,
    port: &PortAddress,
    udp_port: u16,
    cancel: &Cancel,
) -> Result<Membership> {
    let setup = settings.connection().settle(port, port.mtu, Some(settings.size()), cancel)?;
    let setup = Setup { receive_depth: 1, slots: 1, udp_port, ..setup };
    Membership::join(&setup, settings.group, settings.sender_kind())
}

/// The group has been left, and the devices closed, when this returns.
fn join_and_test(
    settings: &Settings,
    ports: &Ports,
    cancel: &Cancel,
    observer: Observer,
) -> Result<McastResult> {
    let mut result = McastResult {
        sending_end: ports.sending.clone(),
        receiving_end: ports.receiving.clone(),
        ..McastResult::default()
    };
    let is_soft = |port: &Option<PortAddress>| port.as_ref().is_some_and(PortAddress::is_soft);
    let mut udp_port =
        if is_soft(&ports.sending) && is_soft(&ports.receiving) { 0 } else { UDP_PORT };
    let mut listening = None;
    if let Some(port) = &ports.receiving {
        let membership = join_as_receiver(settings, port, udp_port, cancel)?;
        udp_port = membership.udp_port;
        record_join(&mut result, &membership, port, observer);
        listening = Some(membership.endpoint);
    }

    let mut receiver = Receiver::new(settings, cancel);
    let mut outcome = Ok(());
    if let Some(port) = &ports.sending {
        let mut membership = join_as_sender(settings, port, udp_port, cancel)?;
        if listening.is_none() {
            record_join(&mut result, &membership, port, observer);
        }
        if !port.software {
            cancel.pause(JOIN_DELAY);
        }
        let wait_until = |_: &mut dyn Endpoint, due: Instant| match &mut listening {
            Some(endpoint) => receiver.listen_until(endpoint.as_mut(), due),
            None => {
                cancel.pause(due.saturating_duration_since(Instant::now()));
                Ok(())
            }
        };
        let mut sender = Sender::new(settings, cancel);
        outcome = sender.run(membership.endpoint.as_mut(), wait_until, observer);
        result.sent = Some(sender.sent.into());
    }

    if let Some((mut endpoint, port)) = listening.zip(ports.receiving.as_ref()) {
        if outcome.is_ok() {
            outcome = receiver.listen_to_the_end(endpoint.as_mut(), result.sent, observer);
        }
        receiver.report(endpoint.as_ref(), &mut result);
        let corrupt = result.reception.as_ref().and_then(|reception| reception.corrupt);
        if outcome.is_ok() && result.senders.is_empty() && corrupt.unwrap_or(0) == 0 {
            outcome = Err(nothing_heard(&result, settings, port));
        }
    }
    Ok(McastResult { error: outcome.err(), ..result })
}

fn record_join(
    result: &mut McastResult,
    membership: &Membership,
    port: &PortAddress,
    observer: Observer,
) {
    result.mgid = Some(membership.mgid);
    result.mlid = Some(membership.mlid).filter(|lid| lid.0 != 0);
    observer(Progress::Joined(membership.mgid, port));
}

fn nothing_heard(result: &McastResult, settings: &Settings, port: &PortAddress) -> Failure {
    let check_network = match port.protocol {
        Protocol::Roce => "check that the switches forward the group (IGMP snooping)",
        _ => "check that the two ports are in one partition",
    };
    let hint = match &result.sending_end {
        None if result.foreign > 0 => {
            "the group carries other messages: --stock counts those of mckey".to_owned()
        }
        None => format!("start a sender on the same group, and {check_network}"),
        Some(sending) if sending.device == port.device => {
            "some devices do not hear their own multicast: name another with --peer-device".into()
        }
        Some(sending) => {
            format!("check that {} reaches that port, and {check_network}", sending.port_name())
        }
    };
    let group = settings.group.ip();
    let message = format!("no message came to {} from the group {group}", port.port_name());
    Failure::new(Stage::Traffic, Cause::Timeout, message, hint).about(port.subject())
}
