use super::options::Choices;
use super::{Console, Global, Outcome};
use crate::host::Scope;
use crate::report::qos::Priorities;

/// Show each RoCE port's PFC priorities, trust mode, DSCP map, pause and ECN
///
/// It also shows the priority that NCCL's traffic gets under NCCL_IB_TC and NCCL_IB_SL as they are
/// set now. ibv doctor judges that.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv qos
  NCCL_IB_TC=106 ibv qos -d mlx5_0"))]
pub struct Args {
    #[command(flatten)]
    choice: Choices,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let scope = Scope { qos: true, gids: true, ..Scope::LISTING };
        let host = global.host(scope, &self.choice, console)?;
        console.show_listing(&host, &Priorities::new(&host))
    }
}
