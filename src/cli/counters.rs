use std::path::PathBuf;
use std::time::Duration;

use super::options::{Choices, duration};
use super::{Console, Exit, Global, Outcome, interval};
use crate::files::output;
use crate::host::Scope;
use crate::model::fabric::PeerPortName;
use crate::model::host::{Device, Host, Source};
use crate::model::{Cause, Failure, Stage};
use crate::render::prometheus;
use crate::report::counters::Counters;
use crate::subnet::Need;
use crate::subnet::counters::RemotePorts;

/// Show port and hardware counters
///
/// The data counters are in bytes, though the kernel counts words of four. The table rounds them;
/// --json has them exactly.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv counters -d mlx5_0 --interval 5s
  ibv counters --peer leaf-07:12
  ibv counters --prometheus -o /var/lib/prometheus/node-exporter/ibv.prom"))]
pub struct Args {
    #[command(flatten)]
    choice: Choices,
    /// Read a port of another InfiniBand node: a LID, a GUID or a description. Of a switch with no
    /// PORT, read every port
    #[arg(long, value_name = "NODE[:PORT]")]
    peer: Option<PeerPortName>,
    /// Read them twice, this far apart, and show the rates
    #[arg(long, value_name = "DURATION", value_parser = duration, conflicts_with = "prometheus")]
    interval: Option<Duration>,
    /// Also show those that are zero or cannot be read
    #[arg(short, long)]
    all: bool,
    /// Print the text format of Prometheus
    #[arg(long)]
    prometheus: bool,
    /// Replace this file with that, whole or not at all
    #[arg(short, long, value_name = "FILE", requires = "prometheus")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        global.require_one_format(&[("--prometheus", self.prometheus)])?;
        let scope = Scope { counters: true, ..Scope::LISTING };
        let (host, earlier) = match &self.peer {
            Some(peer) => self.read_peer(peer, global, console)?,
            None => {
                let read = |console: &mut Console| global.host(scope, &self.choice, console);
                interval::read(read, self.interval, global, console)?
            }
        };
        if global.source() == Source::File
            && host.devices.iter().any(|device| device.counters.is_none())
        {
            let message = "the snapshot has no counters";
            let hint = "save one with: ibv snapshot --counters";
            Err(Failure::new(Stage::ReadSnapshot, Cause::NotFound, message, hint))?;
        }
        match &self.output {
            Some(path) => output::save(path, &prometheus::metrics(&host))?,
            None if self.prometheus => console.write(&prometheus::metrics(&host))?,
            None => {
                let report = Counters::new(&host, earlier.as_ref(), self.all);
                return console.show_listing(&host, &report);
            }
        }
        Ok(Exit::FINE)
    }

    /// The node is shown as a host with one device, which has its name.
    fn read_peer(
        &self,
        peer: &PeerPortName,
        global: &Global,
        console: &mut Console,
    ) -> anyhow::Result<interval::Readings> {
        let mut client = self.choice.single("--peer")?.open_subnet(global, None, Need::Subnet)?;
        let ports = RemotePorts::find(&mut client, peer)?;
        let read = |_: &mut Console| {
            let counters = Some(ports.read(&mut client)?);
            let device = Device { counters, ..Device::named(&ports.node.name()) };
            Ok(Host { devices: vec![device], ..Host::default() })
        };
        interval::read(read, self.interval, global, console)
    }
}
