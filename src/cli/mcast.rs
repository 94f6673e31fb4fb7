use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use clap::Subcommand;

use super::options::{Choice, duration};
use super::{Console, Global, Outcome, groups, progress};
use crate::doctor::verdict;
use crate::model::{Gid, SOFT, Selector, text};
use crate::report::mcast::Mcast;
use crate::sys::wait;
use crate::traffic::Part;
use crate::traffic::ends::{self, Constraints};
use crate::traffic::mcast::{self, Settings};

/// Test multicast delivery, and list or join groups
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv mcast recv 239.1.1.1      # on each receiver, first
  ibv mcast send 239.1.1.1
  ibv mcast loopback"))]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Send numbered messages to a group
    #[command(after_help = examples!("\n  ibv mcast send 239.1.1.1 -n 10000 --rate 5000"))]
    Send {
        /// An IP multicast address, or an MGID
        group: Gid,
        #[command(flatten)]
        test: Test,
    },
    /// Count each sender's lost, duplicate, reordered and corrupt messages
    #[command(after_help = examples!("\n  ibv mcast recv 239.1.1.1 -d mlx5_0"))]
    Recv {
        /// An IP multicast address, or an MGID
        group: Gid,
        #[command(flatten)]
        test: Test,
    },
    /// Send and receive in this process
    #[command(after_help = examples!("\n  ibv mcast loopback -d mlx5_0 --peer-device mlx5_1"))]
    Loopback {
        /// An IP multicast address, or an MGID
        #[arg(default_value = "239.255.47.91")]
        group: Gid,
        /// The receiving device [default: another in the sender's subnet, or the same]
        #[arg(long, value_name = "DEVICE")]
        peer_device: Option<String>,
        #[command(flatten)]
        test: Test,
    },
    Groups(groups::List),
    Join(groups::Join),
}

#[derive(clap::Args)]
struct Test {
    #[command(flatten)]
    choice: Choice,
    /// The local IP address, which picks the port
    #[arg(long, short, value_name = "ADDR")]
    bind: Option<IpAddr>,
    /// Messages to send [default: 1000], or to expect from all senders
    #[arg(short = 'n', long, value_name = "N", value_parser = text::number::<u32>)]
    count: Option<u32>,
    /// The size of each message [default: 100]
    #[arg(short, long, value_parser = text::size)]
    size: Option<u32>,
    /// Messages a second; 0 is as fast as they go
    #[arg(long, default_value = "1000", value_parser = text::number::<u32>)]
    rate: u32,
    /// The longest silence [default: 1min before the first message, then 10s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// Send as a send-only member, to which nothing is delivered
    #[arg(long)]
    send_only: bool,
    /// The other end is mckey: send 10 messages, or count unnumbered ones
    #[arg(long)]
    stock: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        match self.action {
            Action::Groups(args) => args.run(global, console),
            Action::Join(args) => args.run(global, console),
            Action::Send { group, test } => test.run(group, (true, false), None, global, console),
            Action::Recv { group, test } => test.run(group, (false, true), None, global, console),
            Action::Loopback { group, peer_device, test } => {
                test.run(group, (true, true), peer_device, global, console)
            }
        }
    }
}

impl Test {
    fn run(
        mut self,
        group: Gid,
        (sends, receives): (bool, bool),
        mut peer: Option<String>,
        global: &Global,
        console: &mut Console,
    ) -> Outcome {
        let is_loopback = sends && receives;
        if global.demo && is_loopback {
            (self.choice.device, peer) = (Some(SOFT.into()), None);
        } else {
            global.require_live("mcast")?;
        }
        let on_lo = is_loopback
            && self.choice.is_soft()
            && peer.as_deref().is_none_or(|device| device == SOFT);
        if on_lo {
            self.bind = Some(Ipv4Addr::LOCALHOST.into());
        }
        let Self { count, size, timeout, send_only, stock, .. } = self;
        let interval = Duration::from_secs(1).checked_div(self.rate).unwrap_or_default();
        let settings = Settings { group, count, size, interval, timeout, send_only, stock };
        settings.check()?;

        let find = |constraints: &Constraints| {
            ends::find(constraints).map(|ends| mcast::suitable(&ends, group))
        };
        let own = Constraints {
            selector: self.choice.selector(),
            bind: self.bind,
            multicast: Some(if sends { settings.senders_part() } else { Part::Receiver }),
            ..Constraints::default()
        };
        let ends = find(&own)?;
        own.require_bound(&ends)?;
        let receiving = match (&ends[..], is_loopback && !on_lo) {
            ([sender, ..], true) => {
                let others = find(&Constraints {
                    selector: Selector { device: peer.clone(), port: None },
                    multicast: Some(Part::Receiver),
                    ..Default::default()
                })?;
                if peer.is_some() {
                    others.first().cloned()
                } else {
                    Some(mcast::neighbour(sender, &others).clone())
                }
            }
            _ => ends.first().filter(|_| receives).cloned(),
        };
        wait::catch_stop_signals()?;
        let result = mcast::run(
            &settings,
            ends.first().filter(|_| sends),
            receiving.as_ref(),
            &mut progress::narrator(console),
        )?;
        console.show(&Mcast::new(&result))?;
        Ok(verdict::mcast(&result).into())
    }
}
