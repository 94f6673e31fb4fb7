use super::options::Choices;
use super::{Console, Global, Outcome};
use crate::host::Scope;
use crate::report::devices::Devices;

/// List the RDMA ports, one row each
///
/// Reads sysfs alone, so it works when libibverbs is missing or broken. MTU is the network
/// interface's; devinfo shows the RDMA one beside it. ROLE is rail for the ports that a job should
/// use; the others are nvlink_management, bond_member, representor (or RoCE is off), smi and other.
#[derive(clap::Args, Default)]
#[command(after_help = examples!("
  ibv devices
  ibv devices --wide
  ibv devices --json | jq -r '.devices[].name'"))]
pub struct Args {
    #[command(flatten)]
    choice: Choices,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        // A port's role depends on the others, so all are read.
        let mut host = global.host(Scope::LISTING, &Choices::default(), console)?;
        self.choice.narrow(&mut host)?;
        console.show_listing(&host, &Devices::new(&host))
    }
}
