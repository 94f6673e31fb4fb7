use super::options::Choice;
use super::progress::Bar;
use super::{Console, Exit, Global, Outcome};
use crate::doctor;
use crate::model::{Failure, Status};
use crate::render::fabric::{Swept, files};
use crate::subnet::{Need, fabric};

/// Sweep the InfiniBand subnet for its nodes, links and faults
///
/// It only reads, and works with no subnet manager.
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
    /// List every link
    #[arg(short, long)]
    verbose: bool,
    /// Print a graph for Graphviz
    #[arg(long, conflicts_with = "topology")]
    dot: bool,
    /// Print the file format of ibnetdiscover
    #[arg(long)]
    topology: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        if global.json && (self.dot || self.topology) {
            Err(Failure::new(
                "arguments",
                "--json, --dot and --topology each name a format",
                "give one of them",
            ))?;
        }
        let mut client = self.choice.open_subnet(global, None, Need::Link)?;
        let mut bar = Bar::new();
        let mut swept = fabric::sweep(&mut client, &mut |done, total| bar.show(done, total))?;
        if self.errors {
            fabric::read_errors(&mut client, &mut swept, &mut |done, total| bar.show(done, total));
        }
        drop(bar);
        let findings = doctor::fabric::judge(&swept);
        if self.dot || self.topology {
            console.write(&if self.dot {
                files::dot(&swept, &findings)
            } else {
                files::topology(&swept)
            })?;
            let critical: Vec<_> = findings
                .iter()
                .filter(|finding| finding.status == Status::CRITICAL)
                .cloned()
                .collect();
            console.aside(|page| crate::render::findings::draw(page, &critical));
        } else {
            console.show_line(&Swept::new(&swept, &findings, self.verbose))?;
        }
        Ok(Exit::passed(findings.iter().all(|finding| finding.status != Status::CRITICAL)))
    }
}
