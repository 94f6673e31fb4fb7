use clap::{Arg, Command, ValueHint};
use clap_complete::Shell;

use super::{Console, Exit, Global, Outcome, rules};
use crate::selftest;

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

/// Gives each argument its own values. Only a path is left to complete as a file's name.
fn with_values(command: Command) -> Command {
    let rules = rules::names(command.get_name());
    let offer = |arg: Arg| match arg.get_id().as_str() {
        "device" | "devices" | "peer_device" | "ignore_port" => arg.value_parser([DEVICES]),
        "ignored" => arg.value_parser(rules.clone()),
        "checks" => arg.value_parser(selftest::names()),
        "mtu" => arg.value_parser(["256", "512", "1024", "2048", "4096"]),
        "expect_link_layer" => arg.value_parser(["infiniband", "ethernet"]),
        _ if arg.get_action().takes_values() && arg.get_value_hint() == ValueHint::Unknown => {
            arg.value_hint(ValueHint::Other)
        }
        _ => arg,
    };
    command.mut_args(offer).mut_subcommands(with_values)
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        global.refuse_html("completions")?;
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut with_values(super::command()), "ibv", &mut script);
        let (written, wanted) = match self.shell {
            Shell::Zsh => (format!("({DEVICES})"), format!("{{compadd -- $({ASK})}}")),
            Shell::Fish => (format!("{DEVICES}\\t''"), format!("({ASK})")),
            _ => (DEVICES.into(), format!("$({ASK})")),
        };
        console.write(&String::from_utf8_lossy(&script).replace(&written, &wanted))?;
        Ok(Exit::FINE)
    }
}
