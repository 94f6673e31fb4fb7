use super::options::Choices;
use super::{Console, Exit, Global, Outcome};
use crate::host::Scope;
use crate::report::topo::Topology;

/// Show which adapter is nearest each GPU, and the CPUs to bind to
///
/// It reads sysfs alone, so it needs no GPU driver. The terms are those of nvidia-smi topo -m, and
/// the GPUs are numbered by PCI address.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv topo
  ibv topo --json | jq -r '.gpus[3] | .nearest[0], .cpus'"))]
pub struct Args {
    #[command(flatten)]
    choice: Choices,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let host = global.host(Scope { stack: true, ..Scope::LISTING }, &self.choice, console)?;
        console.show(&Topology::new(&host))?;
        Ok(Exit::FINE)
    }
}
