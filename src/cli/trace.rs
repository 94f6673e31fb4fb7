use super::options::{Choice, NodeNames};
use super::{Console, Global, Outcome};
use crate::doctor::fabric::trace::examine;
use crate::doctor::verdict;
use crate::model::fabric::PeerName;
use crate::report::fabric::Traced;
use crate::subnet::Need;
use crate::subnet::fabric::{Meter, trace};

/// Follow the InfiniBand forwarding tables from one port to another
///
/// It shows each cable with its rate and its errors, the bottleneck, and a dead end or a loop.
/// The way back may differ. With adaptive routing, packets also take other paths than this one.
#[derive(clap::Args)]
#[command(allow_missing_positional = true, after_help = examples!("
  ibv trace 'gpu-617 mlx5_5'
  ibv trace 12 345",
"  0  the path arrives
  1  it does not arrive, or one of its links runs below what its ports allow
  2  could not run"))]
pub struct Args {
    /// Where the path begins [default: this host's port]
    #[arg(value_name = "FROM")]
    from_node: Option<PeerName>,
    /// Where it should end. Either is a LID, a GUID or a description
    to: PeerName,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    names: NodeNames,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let names = self.names.load()?;
        let mut client = self.choice.open_subnet(global, None, Need::Link)?;
        let mut traced = trace(&mut client, self.from_node.as_ref(), &self.to, &names)?;
        let mut meter = Meter::new(&client, &mut traced.path, |_| true);
        meter.read(&mut client, &mut traced.path, &mut |_, _| ());
        let findings = examine(&traced);
        console.show(&Traced::new(&traced, &findings))?;
        Ok(verdict::fabric(&findings, false).into())
    }
}
