use super::options::Choice;
use super::progress::Bar;
use super::{Console, Exit, Global, Outcome};
use crate::doctor::verdict;
use crate::host::Scope;
use crate::report::selftest::{Catalogue, Entry, Selftest};
use crate::selftest;
use crate::sys::cancel::Cancel;

/// Prove each verb on a device, with real data
///
/// A check that needs what the device lacks is unsupported, and is not run. Nothing leaves the port
/// but a few multicast packets, and nothing is left behind.
///
/// Some checks make errors on purpose, which monitoring can see. qp.ud sends one wrong Q_Key: that
/// moves qkey_viol_cntr, and can raise a trap at the subnet manager. mr.access, mr.stale_rkey and
/// mr.relaxed each make one forbidden access, and cm.disconnect has a receive flushed: on mlx5 they
/// move req_remote_access_errors, resp_remote_access_errors and the req_cqe and resp_cqe errors.
/// The mcast checks and cm.multicast create groups in 239.255.47.0/24, and leave them again.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv selftest
  ibv selftest -d mlx5_1 qp.rc cm
  ibv selftest --list"))]
pub struct Args {
    /// Checks, or groups of them such as mr [default: all]
    #[arg(value_name = "NAME")]
    checks: Vec<String>,
    #[command(flatten)]
    choice: Choice,
    /// Explain each check, and run none
    #[arg(short, long)]
    list: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let checks = selftest::select(&self.checks)?;
        if self.list {
            let checks = checks
                .iter()
                .map(|check| Entry { name: check.name, description: check.about })
                .collect();
            console.show(&Catalogue { checks })?;
            return Ok(Exit::FINE);
        }
        global.require_live("selftest")?;
        let cancel = Cancel::on_signals()?;
        let scope = Scope { stack: false, ..Scope::ALL };
        let host = global.host(scope, &(&self.choice).into(), console)?;
        let tested = selftest::choose_port(&host, &self.choice.selector())?;
        let mut bar = Bar::new();
        let mut progress = |done| bar.show(done, checks.len() as u64);
        let result = selftest::run(&tested, &checks, &cancel, &mut progress)?;
        drop(bar);
        console.show(&Selftest::new(&tested.device, &result))?;
        Ok(verdict::selftest(&result).into())
    }
}
