//! The settings that sway NCCL and UCX here.

use std::path::{Path, PathBuf};

use crate::doctor::middleware::VARIABLES;
use crate::model::Host;
use crate::snapshot::input;

/// Lays the present variables over the host's, so that a setting can be tried on a snapshot. On
/// the live host NCCL's own files come first, as they do in NCCL.
pub fn apply(host: &mut Host, live: bool) {
    let home = || Some(Path::new(&std::env::var_os("HOME")?).join(".nccl.conf"));
    let files = [
        Some("/etc/nccl.conf".into()),
        std::env::var_os("NCCL_CONF_FILE").map(PathBuf::from).or_else(home),
    ];
    for content in files
        .iter()
        .flatten()
        .filter(|file| live && file.is_file())
        .filter_map(|file| input::read(file, 1 << 20).ok())
    {
        let settings = content.lines().filter_map(|line| line.split_once('='));
        let known =
            settings.filter(|(name, _)| name.starts_with("NCCL") && VARIABLES.contains(name));
        host.environment.extend(known.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
    host.environment.extend(
        VARIABLES.iter().filter_map(|&name| Some((name.to_owned(), std::env::var(name).ok()?))),
    );
}
