//! What the user asked for, and what that comes to on a given pair of ports.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{
    Cause, End, Evidence, Failure, Mtu, Operation, Protocol, SendFlags, Stage, Transport, text,
};
use crate::traffic::{Setup, Waiting, support};
use crate::wire::roce;

/// These bound what a client can make a server allocate: three buffers of the largest size.
const LARGEST_MESSAGE: u32 = 64 << 20;
const MOST_LANES: u32 = 255;
const DEEPEST_QUEUE: u32 = 16384;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);

/// `None` leaves a choice to us.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub transport: Option<Transport>,
    pub op: Option<Operation>,
    pub cm: bool,
    /// In a sweep, the largest.
    pub size: Option<u32>,
    pub sweep: bool,
    pub count: Option<u64>,
    pub mtu: Option<Mtu>,
    pub lanes: Option<u32>,
    pub receive_depth: Option<u32>,
    pub flags: Option<SendFlags>,
    pub events: bool,
    pub sl: u8,
    pub traffic_class: u8,
    pub hop_limit: Option<u8>,
    pub on_demand: bool,
    pub timeout: Option<Duration>,
}

impl Plan {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(10))
    }

    pub fn count(&self) -> u64 {
        self.count.unwrap_or(if self.sweep { 100 } else { 1000 })
    }

    /// Refuses, by name, what is out of bounds or does not go together.
    pub fn check(&self) -> Result<(), Failure> {
        use Transport as T;
        let (transport, op) = (self.transport.unwrap_or(T::RC), self.op.unwrap_or(Operation::SEND));
        let (name, flags) = (transport.label(), self.flags.unwrap_or_default());
        let within =
            |value: Option<u32>, most| value.is_none_or(|value| (1..=most).contains(&value));
        let reads = op == Operation::READ;
        let problem = if transport.name().is_none()
            || op.name().is_none()
            || !SendFlags::all().contains(flags)
        {
            "the transport, operation or a send flag is unknown to this release".into()
        } else if self.size.is_some_and(|size| size > LARGEST_MESSAGE) {
            format!("--size is at most {}", text::bytes(LARGEST_MESSAGE.into()))
        } else if self.count == Some(0) {
            "--iters is at least 1".into()
        } else if self.mtu.is_some_and(|mtu| mtu.bytes().is_none()) {
            "--mtu is 256, 512, 1024, 2048 or 4096".into()
        } else if !within(self.lanes, MOST_LANES) {
            format!("--num-qp is from 1 to {MOST_LANES}")
        } else if !within(self.receive_depth, DEEPEST_QUEUE) {
            format!("--rx-depth is from 1 to {DEEPEST_QUEUE}")
        } else if self.lanes.is_some_and(|lanes| lanes > 1) && transport != T::SRQ {
            format!("--num-qp applies to SRQ, not to {name}")
        } else if self.sl > 15 {
            "--sl is at most 15".into()
        } else if self.timeout().is_zero() || self.timeout() > LONGEST_TIMEOUT {
            "--timeout is more than nothing and at most 1h".into()
        } else if (transport == T::UD && op != Operation::SEND) || (transport == T::UC && reads) {
            format!("{name} has no RDMA {op}")
        } else if self.cm && !matches!(transport, T::RC | T::UD) {
            format!("--cm connects RC and UD, not {name}")
        } else if flags.contains(SendFlags::FENCE) && !transport.is_reliable() {
            format!("the send flag fence applies to RC, not to {name}")
        } else if let Some((flag, _)) =
            (flags & (SendFlags::INLINE | SendFlags::SOLICITED)).iter_names().find(|_| reads)
        {
            format!("the send flag {} applies to send and write, not to read", flag.to_lowercase())
        } else {
            return Ok(());
        };
        Err(Failure::of_arguments(problem, "see ibv pingpong --help"))
    }

    /// Refuses a plan that the protocol of every end rules out.
    pub fn check_ends(&self, ends: &[End]) -> Result<(), Failure> {
        let verdicts = ends.iter().map(|end| support::require_protocol(self, end));
        verdicts.min_by_key(Result::is_err).unwrap_or(Ok(()))
    }

    /// Both ends work this out alike. `mtu` is the most that both ports carry.
    pub fn settle(&self, end: &End, mtu: Mtu) -> Result<Setup, Failure> {
        self.check()?;
        support::require_protocol(self, end)?;
        let transport = self.transport.unwrap_or(Transport::RC);

        let mtu = self.mtu.map_or(mtu, |asked| asked.min(mtu));
        let packet = mtu.bytes().unwrap_or(256);
        let largest = self.size.unwrap_or(match transport {
            Transport::UD => packet,
            _ if self.sweep => 1 << 20,
            _ => 4096,
        });
        if transport == Transport::UD && largest > packet {
            let message =
                format!("a UD message of {largest} bytes is larger than the MTU, {packet}");
            return Err(Failure::new(Stage::Mtu, Cause::BadInput, message, "use a smaller --size")
                .with_evidence(Evidence::LargestMessage { bytes: packet }));
        }
        let lanes = if transport == Transport::SRQ { self.lanes.unwrap_or(16) } else { 1 };
        // EFA, which has only UD, refuses a send that does not report its completion.
        let usual_flags =
            if transport == Transport::UD { SendFlags::SIGNALED } else { SendFlags::empty() };
        let alone = || std::thread::available_parallelism().is_ok_and(|cpus| cpus.get() == 1);
        Ok(Setup {
            end: end.clone(),
            peer_needs_grh: false,
            transport,
            op: self.op.unwrap_or(Operation::SEND),
            cm: self.cm || end.protocol == Protocol::IWARP,
            mtu,
            largest: largest as usize,
            lanes: lanes as usize,
            // With fewer than two, the next message would find none while this one is read.
            receive_depth: self.receive_depth.unwrap_or(64).max(lanes + 1),
            // One message is under way at a time; spare slots are for late ones.
            slots: if transport == Transport::UD { 8 } else { 2 },
            flags: self.flags.unwrap_or(usual_flags),
            exact_flags: self.flags.is_some(),
            waiting: match self.events {
                true => Waiting::Sleep,
                false if end.software || alone() => Waiting::Yield,
                false => Waiting::Spin,
            },
            sl: self.sl,
            traffic_class: self.traffic_class,
            hop_limit: self.hop_limit.unwrap_or(64),
            on_demand: self.on_demand,
            udp_port: roce::UDP_PORT,
            timeout: self.timeout(),
        })
    }

    /// The sizes to try: the one, or each power of two up to it.
    pub fn sizes(&self, setup: &Setup) -> Vec<usize> {
        let smaller =
            (0..32).map(|shift| 1 << shift).take_while(|&size| self.sweep && size < setup.largest);
        smaller.chain([setup.largest]).collect()
    }
}
