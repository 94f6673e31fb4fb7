//! Multicast: a sender, a receiver, or both in one loop.

mod ledger;

use std::time::{Duration, Instant};

use super::pingpong::Plan;
use super::{Membership, Observer, Part, Progress, Setup, Waiting, pairing};
use crate::model::{Cause, End, Failure, Gid, McastResult, Protocol, Stage, Transport};
use crate::sys::wait;
use crate::wire::payload::Numbered;
use crate::wire::roce::UDP_PORT;
use ledger::Ledger;

const GLANCE: Duration = Duration::from_millis(100);

/// How long a receiver that has seen each sender's last message waits for reordered ones.
const LINGER: Duration = Duration::from_secs(1);

pub struct Settings {
    pub group: Gid,
    /// For a receiver, how many to expect from all senders together.
    pub count: Option<u32>,
    pub size: Option<u32>,
    pub interval: Duration,
    pub timeout: Option<Duration>,
    pub send_only: bool,
    /// Whether the other end is `mckey`, whose messages have no numbers.
    pub stock: bool,
}

impl Settings {
    pub fn check(&self) -> Result<(), Failure> {
        let (message, hint) = if !self.group.ip().is_multicast() {
            (
                format!("{} is not a multicast address", self.group.ip()),
                "give both ends one group, such as 239.1.1.1 or an MGID",
            )
        } else if !self.stock && self.size.is_some_and(|size| size < Numbered::SMALLEST) {
            (
                format!("a message needs {} bytes for its sender and number", Numbered::SMALLEST),
                "use a larger --size",
            )
        } else {
            return Plan {
                count: self.count.map(Into::into),
                timeout: self.timeout,
                ..Plan::default()
            }
            .check();
        };
        Err(Failure::of_arguments(message, hint))
    }

    pub fn senders_part(&self) -> Part {
        if self.send_only { Part::SendOnly } else { Part::Sender }
    }

    /// `mckey` has 100-byte buffers for 10 messages, unless told otherwise.
    fn size(&self) -> u32 {
        self.size.unwrap_or(100)
    }

    fn total(&self) -> u32 {
        self.count.unwrap_or(if self.stock { 10 } else { 1000 })
    }

    fn join(
        &self,
        end: &End,
        part: Part,
        receive_depth: u32,
        udp_port: u16,
    ) -> Result<Membership, Failure> {
        let size = (part != Part::Receiver).then(|| self.size());
        let plan = Plan {
            transport: Some(Transport::UD),
            cm: true,
            size,
            timeout: self.timeout,
            ..Plan::default()
        };
        let setup = plan.settle(end, end.mtu)?;
        let slots = receive_depth as usize;
        let setup = Setup { receive_depth, slots, udp_port, waiting: Waiting::Sleep, ..setup };
        Membership::join(&setup, self.group, part)
    }
}

/// The ends that can join `group`, best first.
pub fn suitable(ends: &[End], group: Gid) -> Vec<End> {
    let mut ends = ends.to_vec();
    ends.sort_by_key(|end| {
        (end.ip.is_none(), end.protocol == Protocol::ROCE && end.gid.is_ipv4() != group.is_ipv4())
    });
    ends
}

/// Where a loopback test receives. Soft-RoCE does not hear itself, so a neighbour is better.
pub fn neighbour<'a>(sender: &'a End, ends: &'a [End]) -> &'a End {
    let near = |end: &&End| {
        end.device != sender.device && end.ip.is_some_and(|ip| pairing::in_subnet(sender, ip))
    };
    ends.iter().find(near).unwrap_or(sender)
}

struct Receiver {
    membership: Membership,
    ledger: Ledger,
    message: Vec<u8>,
    last_heard: Instant,
}

impl Receiver {
    fn listen_until(&mut self, deadline: Instant) -> Result<(), Failure> {
        while let Some(arrival) = self.membership.endpoint.receive(deadline)? {
            self.membership.endpoint.read(arrival, &mut self.message);
            let ours = self
                .ledger
                .add(&self.message[..arrival.length.min(self.message.len())], arrival.source_qpn);
            let now = Instant::now();
            if ours {
                self.last_heard = now;
            }
            if now >= deadline + GLANCE {
                break;
            }
        }
        Ok(())
    }

    fn listen_to_the_end(
        &mut self,
        settings: &Settings,
        sent: Option<u64>,
        observer: Observer,
    ) -> Result<(), Failure> {
        let expected = sent.or(settings.count.map(u64::from));
        self.last_heard = Instant::now();
        while !wait::stop_requested() {
            self.listen_until(Instant::now() + GLANCE)?;
            let received = self.ledger.received();
            observer(Progress::Advanced {
                done: received,
                total: expected.unwrap_or(self.ledger.announced()),
            });
            let patience = match settings.timeout {
                _ if expected.is_some_and(|expected| received >= expected) => return Ok(()),
                _ if sent.is_some() || (expected.is_none() && self.ledger.all_finished()) => LINGER,
                Some(timeout) => timeout,
                // The first wait is for a person to start the sender.
                None => Duration::from_secs(if received == 0 { 60 } else { 10 }),
            };
            if self.last_heard.elapsed() >= patience {
                break;
            }
        }
        Ok(())
    }
}

/// Sends from one end, receives on another, or both. An `Err` is a test that could not start.
pub fn run(
    settings: &Settings,
    sending: Option<&End>,
    receiving: Option<&End>,
    observer: Observer,
) -> Result<McastResult, Failure> {
    let both_soft = sending.is_some_and(End::is_soft) && receiving.is_some_and(End::is_soft);
    let receiver = receiving.map(|end| {
        let join =
            |depth| settings.join(end, Part::Receiver, depth, if both_soft { 0 } else { UDP_PORT });
        // A deep queue rides out bursts, and a shallow one fits a container's memlock limit.
        let membership = join(512).or_else(|_| join(8))?;
        let ledger = Ledger::new(settings.stock);
        Ok(Receiver { membership, ledger, message: vec![0; 4096], last_heard: Instant::now() })
    });
    let mut receiver = receiver.transpose()?;
    let udp_port = receiver.as_ref().map_or(UDP_PORT, |receiver| receiver.membership.udp_port);
    let part = settings.senders_part();
    let mut sender = sending.map(|end| settings.join(end, part, 1, udp_port)).transpose()?;

    let mut result = McastResult {
        sending_end: sending.cloned(),
        receiving_end: receiving.cloned(),
        ..Default::default()
    };
    let joined = receiver.as_ref().map(|receiver| &receiver.membership).or(sender.as_ref());
    if let Some((membership, end)) = joined.zip(receiving.or(sending)) {
        (result.mgid, result.mlid) =
            (Some(membership.mgid), Some(membership.mlid).filter(|lid| lid.0 != 0));
        observer(Progress::Joined(membership.mgid, end));
    }
    let mut outcome = Ok(());
    if let Some(sender) = &mut sender {
        // Switches learn of a join after the join itself is answered.
        wait::pause(if sending.is_some_and(|end| end.software) { Duration::ZERO } else { LINGER });
        outcome = send(settings, sender, receiver.as_mut(), result.sent.insert(0), observer);
    }
    if let Some(receiver) = &mut receiver {
        outcome =
            outcome.and_then(|()| receiver.listen_to_the_end(settings, result.sent, observer));
        let cut_short = wait::stop_requested();
        let expected = result.sent.or(settings.count.map(u64::from)).filter(|_| !cut_short);
        receiver.ledger.report(expected, cut_short, &mut result);
        result.soft_counters = receiver.membership.endpoint.own_counters();
        if receiver.ledger.received() == 0 {
            outcome = outcome.and(Err(nothing_heard(&result)));
        }
    }
    Ok(McastResult { interrupted: wait::stop_requested(), error: outcome.err(), ..result })
}

fn send(
    settings: &Settings,
    sender: &mut Membership,
    mut receiver: Option<&mut Receiver>,
    sent: &mut u64,
    observer: Observer,
) -> Result<(), Failure> {
    let (identity, total) = (fastrand::u64(..), settings.total());
    let mut message = vec![0; settings.size() as usize];
    let mut due = Instant::now();
    for sequence in (0..total).take_while(|_| !wait::stop_requested()) {
        Numbered { sender: identity, sequence, total }.write(&mut message);
        sender.endpoint.load(&message)?;
        sender.endpoint.send()?;
        *sent += 1;
        observer(Progress::Advanced { done: *sent, total: total.into() });
        // After a stall the rate resumes; it does not catch up in a burst.
        due = due.max(Instant::now() - settings.interval) + settings.interval;
        match &mut receiver {
            Some(receiver) => receiver.listen_until(due)?,
            None => wait::pause(due.saturating_duration_since(Instant::now())),
        }
    }
    sender.endpoint.flush()
}

fn nothing_heard(result: &McastResult) -> Failure {
    let same_device = result
        .sending_end
        .as_ref()
        .zip(result.receiving_end.as_ref())
        .is_some_and(|(a, b)| a.device == b.device);
    let hint = match result.foreign {
        0 if same_device => {
            "some devices do not hear their own multicast: name another with --peer-device"
        }
        0 => {
            "start a sender on the same group; check IGMP snooping on RoCE, and the partition \
             on InfiniBand"
        }
        _ => "the group carries other messages: --stock counts those of mckey",
    };
    Failure::new(Stage::Traffic, Cause::Timeout, "no message came", hint)
}
