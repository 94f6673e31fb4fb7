use super::options::Choice;
use super::{Console, Global, Outcome};
use crate::doctor::middleware;
use crate::host::Scope;
use crate::report::gid::Gids;

/// List each port's GIDs, and which of them NCCL and UCX will take
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv gid
  ibv gid -d eth2 --json"))]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Show the empty slots too
    #[arg(short, long)]
    all: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let scope = Scope { verbs: true, gids: true, ..Scope::INVENTORY };
        let host = global.host(scope, &self.choice.selector(), console)?;
        console.show_listing(&host, &Gids::new(&host, self.all, middleware::gid_picked_by(&host)))
    }
}
