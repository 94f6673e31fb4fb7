//! The settings that sway NCCL, UCX, NVSHMEM and Mooncake here.

use std::path::{Path, PathBuf};

use crate::doctor::middleware::variables::{self, VARIABLES};
use crate::files::input;
use crate::files::library_settings::{nccl_settings, ucx_settings};
use crate::model::Host;

/// Lays the present variables over the host's, so that a setting can be tried on a snapshot. The
/// libraries' own files come first, as they do in the libraries.
pub fn apply(host: &mut Host, live: bool) {
    let named = |variable| std::env::var_os(variable).filter(|path| !path.is_empty());
    let named = |variable| named(variable).map(PathBuf::from);
    // The usual places say something only of the live host.
    let usual = |path: &str| live.then(|| PathBuf::from(path));
    let home = named("HOME").filter(|_| live);

    let own_nccl = named("NCCL_CONF_FILE").or(home.as_ref().map(|home| home.join(".nccl.conf")));
    for file in [usual("/etc/nccl.conf"), own_nccl].iter().flatten() {
        apply_file(host, file, nccl_settings);
    }
    for folder in [usual("/etc/ucx"), home, named("UCX_CONFIG_DIR"), usual(".")].iter().flatten() {
        apply_file(host, &folder.join("ucx.conf"), ucx_settings);
    }
    for (name, _) in VARIABLES {
        if let Ok(value) = std::env::var(name) {
            host.environment.insert((*name).to_owned(), value);
        }
    }
}

fn apply_file(host: &mut Host, file: &Path, parse: fn(&str) -> Vec<(&str, &str)>) {
    let Some(Ok(content)) = file.is_file().then(|| input::read(file, 1 << 20)) else { return };
    for (name, value) in parse(&content).into_iter().filter(|(name, _)| variables::is_known(name)) {
        host.environment.insert(name.to_owned(), value.to_owned());
        host.setting_files.insert(name.to_owned(), file.display().to_string());
    }
}
