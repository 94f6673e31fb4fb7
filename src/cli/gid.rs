use super::options::Choices;
use super::{Console, Global, Outcome};
use crate::host::Scope;
use crate::report::gid::Gids;

/// List each port's GIDs, and which of them NCCL and UCX will take
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv gid
  ibv gid -d eth2 --json"))]
pub struct Args {
    #[command(flatten)]
    choice: Choices,
    /// Show the empty slots too
    #[arg(short, long)]
    all: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let scope = Scope { verbs: true, gids: true, ..Scope::INVENTORY };
        let host = global.host(scope, &self.choice, console)?;
        console.show_listing(&host, &Gids::new(&host, self.all))
    }
}
