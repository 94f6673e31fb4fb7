use super::options::Choice;
use super::{Console, Global, Outcome};
use crate::host::Scope;
use crate::render::pkey::PKeys;

/// List each port's partition keys
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv pkey
  ibv pkey -d mlx5_0 --all"))]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Show the empty slots too
    #[arg(short, long)]
    all: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let scope = Scope { pkeys: true, ..Scope::INVENTORY };
        let host = global.host(scope, &self.choice.selector(), console)?;
        console.show_listing(&host, &PKeys::new(&host, self.all))
    }
}
