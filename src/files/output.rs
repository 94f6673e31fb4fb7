//! Writing a file so that a failure loses nothing.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::input::FileKind;
use crate::model::{Result, Stage};

/// Replaces `path` whole or not at all. A link is followed, and a device or pipe is written to.
pub fn save(path: &Path, content: &str) -> Result<()> {
    let hint = "choose a folder that exists, with room to write in it";
    let kind = FileKind { stage: Stage::Write, action: "write", hint };
    replace(path, content.as_bytes()).map_err(|error| kind.failed(path, &error))
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return std::fs::write(path, content);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut draft = tempfile::Builder::new()
        .prefix(".ibv-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(&path))
        .map_err(|error| io::Error::from(error.kind()))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file_mut().write_all(content)?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|failed| failed.error)
}
