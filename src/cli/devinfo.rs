use super::options::Choices;
use super::{Console, Global, Outcome};
use crate::host::Scope;
use crate::report::devinfo::{DevInfo, Names};

/// Show device and port attributes
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv devinfo
  ibv devinfo -v -d mlx5_0/1
  ibv devinfo -d ib0 --json"))]
pub struct Args {
    #[command(flatten)]
    choice: Choices,
    /// Show only the devices' names
    #[arg(short, long)]
    list: bool,
    /// Show every attribute, and why any could not be read
    #[arg(short, long)]
    verbose: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let whole = self.verbose || console.is_json();
        let scope = if self.list {
            Scope::LISTING
        } else {
            Scope { verbs: true, pcie: true, gids: whole, pkeys: whole, ..Scope::INVENTORY }
        };
        let host = global.host(scope, &self.choice, console)?;
        if self.list {
            console.show_listing(&host, &Names::new(&host))
        } else {
            console.show_listing(&host, &DevInfo::new(&host, self.verbose))
        }
    }
}
