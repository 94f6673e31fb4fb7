use std::path::PathBuf;

use super::{Console, Exit, Global, Outcome};
use crate::host::Scope;
use crate::model::{Failure, Selector, text};
use crate::render::json::Layout;
use crate::render::saved::{Saved, SnapshotFile};
use crate::snapshot;

/// Save all that is known of this host, for --from and diff
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv snapshot -o before.json
  ibv --from before.json devinfo -v"))]
pub struct Args {
    /// Replace this file, whole or not at all [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let host = global.host(Scope::ALL, &Selector::default(), console)?;
        let line =
            console.object(&SnapshotFile { kind: snapshot::KIND, host: &host }, Layout::OneLine)?;
        let Some(path) = self.output.filter(|path| path.as_path() != "-") else {
            console.write(&line)?;
            return Ok(Exit::FINE);
        };
        let file = path.display().to_string();
        snapshot::write_atomically(&path, line.as_bytes()).map_err(|error| {
            let message = format!("cannot write {file}: {}", text::cause(&error));
            Failure::new("write", message, "choose a folder that exists, with room to write in it")
        })?;
        console.show(&Saved { file, device_count: host.devices.len() })?;
        Ok(Exit::FINE)
    }
}
