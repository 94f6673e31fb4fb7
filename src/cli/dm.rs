use std::path::{Path, PathBuf};

use clap::Subcommand;

use super::options::Choice;
use super::progress::Bar;
use super::{Console, Exit, Global, Outcome};
use crate::doctor::verdict;
use crate::files::controllers;
use crate::model::fabric::PeerName;
use crate::model::{Failure, PKey};
use crate::report::Tone;
use crate::report::dm::Agents;
use crate::subnet::{Need, agent, devices, fabric};
use crate::sys::cancel;

/// Query, find or be a Device Management agent
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv dm discover
  ibv dm query 12
  ibv dm serve targets.toml"))]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List an agent's controllers and all their services
    #[command(after_help = examples!("
  ibv dm query 12 --pkey 0x8001
  ibv dm query fe80::2:c903:f9:bfa1"))]
    Query {
        /// The agent's LID, GUID, GID or node description; on RoCE, its GID
        target: PeerName,
        #[command(flatten)]
        via: Via,
    },
    /// Find the subnet's agents, by their ports' capability bit
    #[command(after_help = examples!("\n  ibv dm discover --probe"))]
    Discover {
        /// Also ask each port: an agent in user space cannot set the bit
        #[arg(long)]
        probe: bool,
        #[command(flatten)]
        via: Via,
    },
    /// Answer as an I/O unit of 16 slots; SIGHUP reloads the file
    #[command(after_help = examples!(r#"
  cat > targets.toml <<END
  [[controller]]
  guid = "0002:c903:00f9:bfa0"
  id = "Scratch array"
  [[controller.service]]
  name = "SRP.T10:0002c90300f9bfa0"
  id = "0x0002c90300f9bfa0"
  END
  ibv dm serve targets.toml"#))]
    Serve {
        /// The controllers and their services, in TOML
        file: PathBuf,
        #[command(flatten)]
        choice: Choice,
    },
}

#[derive(clap::Args)]
struct Via {
    #[command(flatten)]
    choice: Choice,
    /// The partition to ask in [default: the default partition]
    #[arg(long)]
    pkey: Option<PKey>,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        match self.action {
            Action::Query { target, via } => {
                let mut client = via.choice.open_subnet(global, via.pkey, Need::AnyPort)?;
                let address = devices::address_of(&mut client, &target)?;
                let unit = devices::query(&mut client, address);
                console.show_or_fail(unit)
            }
            Action::Discover { probe, via } => {
                let mut client = via.choice.open_subnet(global, via.pkey, Need::Subnet)?;
                let mut bar = Bar::new();
                let swept = fabric::sweep(&mut client, &mut |done, total| bar.show(done, total))?;
                let agents = devices::discover(&mut client, &swept, probe);
                drop(bar);
                let report = Agents { complete: swept.is_complete(), probed: probe, agents };
                console.show(&report)?;
                Ok(verdict::discovery(report.complete, &report.agents).into())
            }
            Action::Serve { file, choice } => serve(&file, &choice, global, console),
        }
    }
}

fn serve(file: &Path, choice: &Choice, global: &Global, console: &mut Console) -> Outcome {
    global.refuse_html("dm serve")?;
    let first = controllers::load(file)?;
    let client = choice.open_subnet(global, None, Need::AnyPort)?;
    let port = client.local.name();
    let reload = cancel::catch_hangup()?;
    let mut server = agent::Server::new(client, first)?;
    console.show_line(&server.unit)?;
    console.aside(|document| document.line(Tone::Faint, format!("Serving on {port}.")));
    while server.serve_until(&reload)? {
        match controllers::load(file) {
            Ok(controllers) => {
                server.replace(controllers);
                console.show_line(&server.unit)?;
            }
            Err(failure) => {
                console.fail(&Failure { hint: "the agent keeps what it had".into(), ..failure })
            }
        }
    }
    Ok(Exit::FINE)
}
