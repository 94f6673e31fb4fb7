use super::options::Choices;
use super::{Console, Global, Outcome};
use crate::doctor::verdict;
use crate::host::Scope;
use crate::model::fabric::PeerName;
use crate::model::host::{Device, Host};
use crate::report::partitions::Partitions;
use crate::report::pkey::PKeys;
use crate::subnet::{Need, peer};

/// List each port's partition keys
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv pkey
  ibv pkey -d mlx5_0 --all
  ibv pkey --peer 12"))]
pub struct Args {
    #[command(flatten)]
    choice: Choices,
    /// Show the empty slots too
    #[arg(short, long)]
    all: bool,
    /// Compare with an InfiniBand port, given by its LID, GUID, GID or node description; the exit
    /// status is 1 if the two cannot talk
    #[arg(long, value_name = "NODE", conflicts_with = "all")]
    peer: Option<PeerName>,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        if let Some(name) = &self.peer {
            let mut client =
                self.choice.single("--peer")?.open_subnet(global, None, Need::Subnet)?;
            let peer = peer::partitions(&mut client, name)?;
            let device = Device {
                ports: vec![client.local.port.clone()],
                ..Device::named(&client.local.device)
            };
            let host = Host { devices: vec![device], ..Host::default() };
            console.show(&Partitions::new(&host, &peer))?;
            return Ok(verdict::partitions(client.local.port.pkeys(), &peer.pkeys).into());
        }
        let scope = Scope { pkeys: true, ..Scope::INVENTORY };
        let host = global.host(scope, &self.choice, console)?;
        console.show_listing(&host, &PKeys::new(&host, self.all))
    }
}
