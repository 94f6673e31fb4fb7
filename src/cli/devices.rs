use super::options::Choice;
use super::{Console, Global, Outcome};
use crate::host::Scope;
use crate::render::devices::Devices;

/// List the RDMA ports, one row each
///
/// Reads sysfs alone, so it works when libibverbs is missing or broken. MTU is the network
/// interface's; devinfo shows the RDMA one beside it.
#[derive(clap::Args, Default)]
#[command(after_help = examples!("
  ibv devices
  ibv devices --wide
  ibv devices --json | jq -r '.devices[].name'"))]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let host = global.host(Scope::LISTING, &self.choice.selector(), console)?;
        console.show_listing(&host, &Devices::new(&host))
    }
}
