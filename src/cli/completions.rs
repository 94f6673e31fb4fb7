use clap_complete::Shell;

use super::{Console, Exit, Outcome};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = examples!("
  source <(ibv completions bash)
  ibv completions fish > ~/.config/fish/completions/ibv.fish"))]
pub struct Args {
    /// The shell
    shell: Shell,
}

impl Args {
    pub fn run(self, console: &mut Console) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::command(), "ibv", &mut script);
        console.write(&String::from_utf8_lossy(&script))?;
        Ok(Exit::FINE)
    }
}
