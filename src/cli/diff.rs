use std::path::PathBuf;

use super::{Console, Outcome};
use crate::doctor::fleet::Fleet;
use crate::doctor::verdict;
use crate::files;
use crate::model::{Cause, Failure, Source, Stage, text};
use crate::report::diff::{Diff, Unread};

/// Compare snapshots: before and after, or a whole cluster
///
/// Of two snapshots, the first is what is expected. Of more, each host is compared with the
/// majority of its kind of node. A host that comes twice is also compared with itself: only there
/// do GUIDs, LIDs, addresses and the rise of error counters count.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv diff before.json after.json
  ibv diff snapshots/
  ibv diff before-the-job/ after-the-job/    # saved with --counters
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
        let mut fleet = Fleet::default();
        let mut unreadable = Vec::new();
        for path in &self.files {
            files::fleet::read(path, &mut |origin, host| match host {
                Ok(host) => fleet.add(origin, host),
                Err(_) if unreadable.len() == MOST_UNREAD => {}
                Err(cause) => unreadable.push(Unread { origin, cause }),
            });
        }
        if fleet.count() < 2 {
            return Err(too_few(fleet.count(), &unreadable).into());
        }
        let report = Diff { comparison: fleet.compare(), unreadable };
        console.show(&report)?;
        Ok(verdict::comparison(&report.comparison.differences, report.unreadable.len()).into())
    }
}

fn too_few(count: usize, unreadable: &[Unread]) -> Failure {
    let mut message = format!("cannot compare {}", text::count(count, "snapshot"));
    for Unread { origin, cause } in unreadable.iter().take(3) {
        message += &format!("; {origin}: {cause}");
    }
    let hint = "give two or more files that ibv snapshot wrote";
    Failure::new(Stage::ReadSnapshot, Cause::BadInput, message, hint)
}
