use std::path::Path;

use super::options::Choice;
use super::progress::Bar;
use super::{Console, Global, Outcome};
use crate::doctor::fabric::{RULES, examine};
use crate::doctor::verdict;
use crate::files;
use crate::model::{Fabric, Failure, Status};
use crate::render::{dot, topology};
use crate::report::fabric::Swept;
use crate::report::findings;
use crate::subnet::{Need, fabric};

/// Sweep the InfiniBand subnet for its nodes, links and faults
///
/// It only reads, and works with no subnet manager. --from judges a sweep that --json saved.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv fabric --errors
  ibv fabric --dot | dot -Tsvg > fabric.svg
  ibv fabric --topology > today.topology",
"  0  the sweep is complete; it may have warnings
  1  something was not reached, or a finding is critical
  2  could not run"))]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Read the error counters at both ends of every link
    #[arg(long)]
    errors: bool,
    /// Also show the rules that passed, and every link
    #[arg(short, long)]
    verbose: bool,
    /// Skip a rule
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_name)]
    ignore_rule: Vec<String>,
    /// Print a graph for Graphviz
    #[arg(long, conflicts_with = "topology")]
    dot: bool,
    /// Print the file format of ibnetdiscover
    #[arg(long)]
    topology: bool,
}

fn rule_name(text: &str) -> Result<String, String> {
    RULES.check_name(text)
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        global.require_one_format(&[("--dot", self.dot), ("--topology", self.topology)])?;
        let swept = match &global.from {
            Some(path) => self.load(path)?,
            None => self.sweep(global)?,
        };
        let found = examine(&swept, &self.ignore_rule);
        if self.dot || self.topology {
            let file = if self.dot { dot::graph(&swept, &found) } else { topology::file(&swept) };
            console.write(&file)?;
            let critical = found.iter().filter(|finding| finding.status == Status::CRITICAL);
            console.aside(|document| findings::write(document, critical));
        } else {
            console.show_line(&Swept::new(&swept, &found, self.verbose))?;
        }
        Ok(verdict::fabric(&found).into())
    }

    fn sweep(&self, global: &Global) -> anyhow::Result<Fabric> {
        let mut client = self.choice.open_subnet(global, None, Need::Link)?;
        let mut bar = Bar::new();
        let mut swept = fabric::sweep(&mut client, &mut |done, total| bar.show(done, total))?;
        if self.errors {
            fabric::read_errors(&mut client, &mut swept, &mut |done, total| bar.show(done, total));
        }
        Ok(swept)
    }

    fn load(&self, path: &Path) -> Result<Fabric, Failure> {
        if self.errors || self.choice.device.is_some() || self.choice.ib_port.is_some() {
            return Err(Failure::of_arguments(
                "-d, -i and --errors apply to a sweep, and --from makes none",
                "leave them out; a file saved with --errors has its counters",
            ));
        }
        files::fabric::load(path)
    }
}
