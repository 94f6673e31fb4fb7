use std::net::IpAddr;
use std::time::Duration;

use clap::Subcommand;

use super::options::{Choice, duration};
use super::path::use_soft_for_demo;
use super::{Console, Global, Outcome, groups, progress};
use crate::connect::ports::Constraints;
use crate::doctor::verdict;
use crate::model::{Gid, text};
use crate::report::mcast::Mcast;
use crate::sys::cancel::Cancel;
use crate::traffic::mcast::{self, Mode, Request, Settings};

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
    #[command(mut_arg("timeout", |arg| arg.help(SENDERS_TIMEOUT)))]
    Send {
        /// An IP multicast address, or an MGID
        group: Gid,
        #[command(flatten)]
        test: Test,
    },
    /// Count each sender's lost, duplicate, reordered and corrupt messages
    #[command(after_help = examples!("\n  ibv mcast recv 239.1.1.1 -d mlx5_0"))]
    #[command(mut_args = for_receiver)]
    Recv {
        /// An IP multicast address, or an MGID
        group: Gid,
        #[command(flatten)]
        test: Test,
    },
    /// Send and receive in this process
    #[command(after_help = examples!("\n  ibv mcast loopback -d mlx5_0 --peer-device mlx5_1"))]
    #[command(mut_arg("timeout", |arg| arg.help(SENDERS_TIMEOUT)))]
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

const SENDERS_TIMEOUT: &str = "The longest wait for the join, or for a send [default: 10s]";

/// A receiver takes the sender's flags too, so that a script can give both ends the same ones.
fn for_receiver(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "size" | "rate" | "send_only" => arg.hide(true),
        "count" => arg.help("Messages to expect from all senders [default: as many as they say]"),
        "stock" => arg.help("The sender is mckey, whose messages have no numbers: only count them"),
        _ => arg,
    }
}

#[derive(clap::Args)]
struct Test {
    #[command(flatten)]
    choice: Choice,
    /// The local IP address, which picks the port
    #[arg(long, short, value_name = "ADDR")]
    bind: Option<IpAddr>,
    /// Messages to send [default: 1000]
    #[arg(short = 'n', long, value_name = "N", value_parser = text::number::<u32>)]
    count: Option<u32>,
    /// The size of each message [default: 100]
    #[arg(short, long, value_parser = text::size)]
    size: Option<u32>,
    /// Messages a second; 0 is as fast as they go [default: 1000]
    #[arg(long, value_parser = text::number::<u32>)]
    rate: Option<u32>,
    /// The longest silence [default: 1min before the first message, then 10s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// Send as a send-only member, to which nothing is delivered
    #[arg(long)]
    send_only: bool,
    /// The receiver is mckey, which expects 10 messages
    #[arg(long)]
    stock: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        match self.action {
            Action::Groups(args) => args.run(global, console),
            Action::Join(args) => args.run(global, console),
            Action::Send { group, test } => test.run(group, Mode::Send, global, console),
            Action::Recv { group, test } => test.run(group, Mode::Receive, global, console),
            Action::Loopback { group, peer_device, test } => {
                test.run(group, Mode::Loopback { peer_device }, global, console)
            }
        }
    }
}

impl Test {
    fn run(self, group: Gid, mut mode: Mode, global: &Global, console: &mut Console) -> Outcome {
        let Self { choice, bind, count, size, rate, timeout, send_only, stock } = self;
        let mut constraints =
            Constraints { selector: choice.selector(), bind, ..Default::default() };
        let mut demo_note = None;
        match &mut mode {
            Mode::Loopback { peer_device } if global.demo => {
                demo_note = use_soft_for_demo(&mut constraints, peer_device);
            }
            _ => global.require_live("mcast")?,
        }
        let settings = Settings { group, count, size, rate, timeout, send_only, stock };
        let request = Request { mode, constraints, settings };
        let cancel = Cancel::on_signals()?;
        let mut result = mcast::run(&request, &cancel, &mut progress::narrator(console))?;
        result.notes.extend(demo_note);
        console.show(&Mcast::new(&result))?;
        Ok(verdict::mcast(&result).into())
    }
}
