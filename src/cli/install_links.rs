use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Console, Exit, Outcome, stock};
use crate::files::input::FileKind;
use crate::model::{Stage, text};
use crate::report::saved::{Link, Links};

/// Link the stock tools' names to this program
///
/// A file that is not already a link to ibv is never touched: it is reported, and the exit
/// status is 1.
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv install-links ~/.local/bin"))]
pub struct Args {
    /// Where to put the links; made if it is missing
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
}

impl Args {
    pub fn run(self, console: &mut Console) -> Outcome {
        let program = std::fs::create_dir_all(&self.folder).and_then(|()| std::env::current_exe());
        let hint = "choose a folder that you can write in";
        let kind = FileKind { stage: Stage::Write, action: "link into", hint };
        let program = program.map_err(|error| kind.failed(&self.folder, &error))?;
        let links: Vec<_> =
            stock::names().map(|name| link(&program, &self.folder.join(name))).collect();
        let all = links.iter().all(|link| link.installed);
        console.show(&Links { links })?;
        Ok(Exit::passed(all))
    }
}

fn link(program: &Path, path: &Path) -> Link {
    // A link to an `ibv` that has since moved is ours to mend.
    let stale = path.read_link().is_ok_and(|target| target.ends_with("ibv")) && !path.exists();
    let made = if stale { std::fs::remove_file(path) } else { Ok(()) }
        .and_then(|()| std::os::unix::fs::symlink(program, path));
    let (installed, detail) = match made {
        Ok(()) => (true, "linked".to_owned()),
        Err(_) if path.canonicalize().is_ok_and(|target| target == program) => {
            (true, "already linked".to_owned())
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            (false, "left alone: it is not a link to this ibv".to_owned())
        }
        Err(error) => (false, text::cause(&error)),
    };
    Link { path: path.display().to_string(), installed, detail }
}
