use clap::{Arg, Command};
use clap_complete::Shell;

use super::{Console, Exit, Global, Outcome};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = examples!("
  source <(ibv completions bash)
  ibv completions fish > ~/.config/fish/completions/ibv.fish"))]
pub struct Args {
    /// The shell
    shell: Shell,
}

/// Stands in the definition for the names that the shell is to ask us for.
const DEVICES: &str = "IBV_DEVICE_NAMES";
const ASK: &str = "ibv devinfo --list 2>/dev/null";

fn with_devices(command: Command) -> Command {
    let offer = |arg: Arg| match arg.get_id().as_str() {
        "device" | "peer_device" => arg.value_parser([DEVICES]),
        _ => arg,
    };
    command.mut_args(offer).mut_subcommands(with_devices)
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        global.refuse_html("completions")?;
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut with_devices(super::command()),
            "ibv",
            &mut script,
        );
        let (written, wanted) = match self.shell {
            Shell::Zsh => (format!("({DEVICES})"), format!("{{compadd -- $({ASK})}}")),
            Shell::Fish => (format!("{DEVICES}\\t''"), format!("({ASK})")),
            _ => (DEVICES.into(), format!("$({ASK})")),
        };
        console.write(&String::from_utf8_lossy(&script).replace(&written, &wanted))?;
        Ok(Exit::FINE)
    }
}
