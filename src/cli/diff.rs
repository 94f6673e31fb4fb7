use std::path::PathBuf;

use super::{Console, Outcome};
use crate::doctor::fleet::Comparison;
use crate::doctor::verdict;
use crate::files::fleet;
use crate::model::{Cause, Failure, Source, Stage, text};
use crate::report::diff::{Diff, Unread};

/// Compare snapshots: before and after, or a whole cluster
///
/// Of two snapshots, the first is what is expected. Of more, the majority is. GUIDs, LIDs and
/// addresses count only between two snapshots of one host.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv diff before.json after.json
  ibv diff snapshots/
  srun -l ibv snapshot | ibv diff -"))]
pub struct Args {
    /// Snapshots, folders of them, or - for stdin; a file may hold one a line
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, console: &mut Console) -> Outcome {
        /// Past this many, the input is not snapshots at all.
        const MOST_UNREAD: usize = 100_000;
        console.source = Source::FILE;
        console.set_origin(None, None);
        let (mut comparison, mut unreadable) = (Comparison::default(), Vec::new());
        for path in &self.files {
            fleet::read(path, &mut |origin, host| match host {
                Ok(host) => comparison.add(origin, host),
                Err(cause) => unreadable
                    .extend((unreadable.len() < MOST_UNREAD).then_some(Unread { origin, cause })),
            });
        }
        let compared = comparison.count();
        if compared < 2 {
            let causes = unreadable
                .iter()
                .take(3)
                .map(|Unread { origin, cause }| format!("; {origin}: {cause}"));
            let message = format!(
                "cannot compare {}{}",
                text::count(compared, "snapshot"),
                causes.collect::<String>()
            );
            Err(Failure::new(
                Stage::ReadSnapshot,
                Cause::BadInput,
                message,
                "give two or more files that ibv snapshot wrote",
            ))?;
        }
        let report = Diff { compared, differences: comparison.differences(), unreadable };
        console.show(&report)?;
        Ok(verdict::comparison(&report.differences, report.unreadable.len()).into())
    }
}
