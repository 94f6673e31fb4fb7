use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use clap::ValueEnum;

use super::options::{Choice, code, duration, mtu};
use super::{Console, Global, Outcome, progress};
use crate::doctor::verdict;
use crate::host;
use crate::model::{
    End, Mtu, Operation, PKey, PingpongResult, Protocol, SOFT, Selector, SendFlags, Transport, text,
};
use crate::report::pingpong::Pingpong;
use crate::sys::wait;
use crate::traffic::ends::{self, Constraints};
use crate::traffic::pingpong::{self, Lobby, Plan, Server, stock, stock_cm};
use crate::traffic::{Observer, Progress, soft};

/// How long a server waits for a person to start the client.
pub const WAIT_FOR_CLIENT: Duration = Duration::from_secs(600);

/// Time round trips to another host, checking every byte
///
/// With no HOST this is the server, and takes the run's settings from the client. The two ends
/// choose a port, a GID, a partition and an MTU that suit both. The server also accepts a stock
/// pingpong as its client; its own options then stand in for the client's.
///
/// Before and after the run, each end reads its port's error and retransmission counters in sysfs,
/// and no others. One that fails is not read again, since some firmware logs each refusal.
///
/// The exit status is 1 after a failure, a loss or corruption, and 2 if a device lacks what the
/// test needs.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv pingpong                  # on one host
  ibv pingpong gpu-017          # on the other
  ibv pingpong gpu-017 --transport ud --sweep
  ibv pingpong --loopback -d mlx5_0 --peer-device mlx5_1
  ibv pingpong gpu-017 -d soft  # from a host with no adapter"))]
pub struct Args {
    /// The server's name or address, on any network
    #[arg(conflicts_with = "loopback", value_hint = clap::ValueHint::Hostname)]
    host: Option<String>,
    #[command(flatten)]
    choice: Choice,
    /// The GID index [default: one that can reach the peer]
    #[arg(short, long, value_name = "INDEX", value_parser = text::number::<u32>)]
    gid_idx: Option<u32>,
    /// The partition, as a key [default: one that both can use]
    #[arg(long)]
    pkey: Option<PKey>,
    /// The local IP address: it picks the port, and a server listens only there
    #[arg(long, value_name = "ADDR")]
    bind: Option<IpAddr>,
    /// The port of the rendezvous [default: 18515; 7174 with rping or udaddy]
    #[arg(short, long, value_parser = text::number::<u16>)]
    port: Option<u16>,
    /// Run both ends in this process
    #[arg(long)]
    loopback: bool,
    /// The other end's device in a loopback run [default: the same]
    #[arg(long, value_name = "DEVICE", requires = "loopback")]
    peer_device: Option<String>,
    /// The peer is one of rdma-core's pingpongs; with --cm or on iWARP, rping or (on UD) udaddy
    #[arg(long, conflicts_with = "loopback")]
    stock: bool,
    #[command(flatten)]
    test: Test,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The test")]
struct Test {
    /// [default: rc; ud on a device that has no RC, such as EFA]
    #[arg(long, ignore_case = true, value_parser = code(Transport::KNOWN))]
    transport: Option<Transport>,
    /// [default: send]
    #[arg(long, ignore_case = true, value_parser = code(Operation::KNOWN))]
    op: Option<Operation>,
    /// Connect through the connection manager, as iWARP always does
    #[arg(long)]
    cm: bool,
    /// Round trips of each size [default: 1000; 100 in a sweep]
    #[arg(short = 'n', long, value_name = "N", alias = "count", value_parser = text::number::<u64>)]
    iters: Option<u64>,
    /// The message size, or a sweep's largest [default: 4k; 1MiB in a sweep; the MTU on UD]
    #[arg(short, long, value_parser = text::size)]
    size: Option<u32>,
    /// Try each power of two up to the size
    #[arg(long)]
    sweep: bool,
    /// The largest path MTU [default: the smaller port's]
    #[arg(short, long, value_parser = mtu)]
    mtu: Option<Mtu>,
    /// Queue pairs, for SRQ [default: 16]
    #[arg(short = 'q', long, value_name = "N", value_parser = text::number::<u32>)]
    num_qp: Option<u32>,
    /// Receives kept posted [default: 64]
    #[arg(short, long, value_name = "N", value_parser = text::number::<u32>)]
    rx_depth: Option<u32>,
    /// Send with exactly these flags [default: selective (signaled on UD); inline when it fits]
    #[arg(long, value_name = "FLAGS", value_delimiter = ',', ignore_case = true)]
    send_flags: Vec<SendFlag>,
    /// Sleep until each completion, instead of polling
    #[arg(short, long)]
    events: bool,
    /// The service level
    #[arg(short = 'l', long, default_value = "0", value_parser = text::number::<u8>)]
    sl: u8,
    /// The traffic class: the DSCP times 4
    #[arg(long, default_value = "0", value_parser = text::number::<u8>)]
    tclass: u8,
    /// The most routers to cross [default: 64]
    #[arg(long, value_name = "N", value_parser = text::number::<u8>)]
    hop_limit: Option<u8>,
    /// The longest wait [default: 10s; 10min for a server's client]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SendFlag {
    Inline,
    Solicited,
    Fence,
    #[value(alias = "signalled")]
    Signaled,
    #[value(alias = "unsignaled", alias = "unsignalled")]
    Selective,
}

impl Test {
    fn plan(&self) -> Plan {
        let has = |flag| self.send_flags.contains(&flag);
        let mut flags = SendFlags::empty();
        flags.set(SendFlags::INLINE, has(SendFlag::Inline));
        flags.set(SendFlags::SOLICITED, has(SendFlag::Solicited));
        flags.set(SendFlags::FENCE, has(SendFlag::Fence));
        flags.set(SendFlags::SIGNALED, has(SendFlag::Signaled) || !has(SendFlag::Selective));
        Plan {
            transport: self.transport,
            op: self.op,
            cm: self.cm,
            size: self.size,
            sweep: self.sweep,
            count: self.iters,
            mtu: self.mtu,
            lanes: self.num_qp,
            receive_depth: self.rx_depth,
            flags: (!self.send_flags.is_empty()).then_some(flags),
            events: self.events,
            sl: self.sl,
            traffic_class: self.tclass,
            hop_limit: self.hop_limit,
            on_demand: false,
            timeout: self.timeout,
        }
    }
}

impl Args {
    pub fn run(mut self, global: &Global, console: &mut Console) -> Outcome {
        if global.demo && self.host.is_none() {
            (self.choice.device, self.peer_device, self.loopback) = (Some(SOFT.into()), None, true);
        } else {
            global.require_live("pingpong")?;
        }
        let plan = self.test.plan();
        plan.check()?;
        if self.choice.is_soft() {
            soft::check(plan.transport, plan.op, plan.cm)?;
            if self.loopback && self.peer_device.as_deref().is_none_or(|device| device == SOFT) {
                (self.bind, self.peer_device) =
                    (self.bind.or(Some(Ipv4Addr::LOCALHOST.into())), None);
            }
        }
        if self.stock {
            stock::check(&plan)?;
        }
        let mut result = self.play(&plan, &mut progress::narrator(console))?;
        result.hostname = Some(host::hostname());
        console.show(&Pingpong::new(&result))?;
        Ok(verdict::pingpong(&result).into())
    }

    fn play(&self, plan: &Plan, observer: Observer) -> anyhow::Result<PingpongResult> {
        let own = Constraints {
            selector: self.choice.selector(),
            gid_index: self.gid_idx,
            bind: self.bind,
            pkey: self.pkey,
            multicast: None,
        };
        let mut ends = ends::find(&own)?;
        if self.loopback {
            let peer = |device| Constraints {
                selector: Selector { device: Some(device), port: None },
                bind: None,
                ..own.clone()
            };
            let peers =
                self.peer_device.clone().map(|device| ends::find(&peer(device))).transpose()?;
            if peers.is_none() {
                let first = ends.first().map(End::port_name);
                ends.retain(|end| Some(end.port_name()) == first);
            }
            wait::catch_stop_signals()?;
            return Ok(pingpong::loopback(plan, &ends, peers.as_ref().unwrap_or(&ends), observer)?);
        }
        let only_iwarp = ends.iter().all(|end| end.protocol == Protocol::IWARP);
        let with_stock_cm = self.stock && (plan.cm || only_iwarp);
        let port = self.port.unwrap_or(if with_stock_cm { stock_cm::PORT } else { stock::PORT });
        let Some(host) = &self.host else {
            plan.check_ends(&ends)?;
            let patience = plan.timeout.unwrap_or(WAIT_FOR_CLIENT);
            wait::catch_stop_signals()?;
            if with_stock_cm {
                return Ok(stock_cm::server(self.bind, port, plan, &ends, patience, observer)?);
            }
            let mut lobby = Lobby::open(self.bind, port)?;
            lobby.address().into_iter().for_each(|address| observer(Progress::Listening(address)));
            return Ok(pingpong::server(&mut lobby, plan, &ends, patience, observer)?);
        };
        own.require_bound(&ends)?;
        let server = Server::resolve(host, port, plan.timeout())?;
        wait::catch_stop_signals()?;
        let client = if with_stock_cm {
            stock_cm::client
        } else if self.stock {
            stock::client
        } else {
            pingpong::client
        };
        Ok(client(&server, plan, &ends, observer)?)
    }
}
