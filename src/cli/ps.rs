use super::options::Choices;
use super::{Console, Global, Outcome};
use crate::host::Scope;
use crate::model::{Cause, Failure, Stage};
use crate::report::ps::Processes;

/// Show the processes and kernel modules that use each device
///
/// It has their queue pairs by state, their peers and their registered memory. The kernel tells a
/// peer's address only for a connection that the connection manager made.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv ps
  ibv ps -d mlx5_0 -v"))]
pub struct Args {
    #[command(flatten)]
    choice: Choices,
    /// Also list each queue pair
    #[arg(short, long)]
    verbose: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let host = global.host(Scope { users: true, ..Scope::LISTING }, &self.choice, console)?;
        if let Some(device) = host.devices.first()
            && host.devices.iter().all(|device| device.users.is_none())
        {
            let why = device.why_users_are_unknown();
            let message = format!("cannot learn the users of {}: {why}", device.name);
            let hint = "run it on the host itself, or on a snapshot that this release saved there";
            return Err(Failure::new(Stage::Unsupported, Cause::Unsupported, message, hint).into());
        }
        console.show_listing(&host, &Processes::new(&host, self.verbose))
    }
}
