//! The settings that sway NCCL, UCX, NVSHMEM and Mooncake here.

use std::path::{Path, PathBuf};

use crate::doctor::middleware::variables::{self, VARIABLES};
use crate::files::library_settings::{self, nccl_settings, ucx_settings};
use crate::model::host::{Host, SettingFault, SettingFaultKind};
use crate::model::text;

/// Lays the present variables over the host's, so that a setting can be tried on a snapshot. The
/// libraries' own files come first, as they do in the libraries.
pub fn apply(host: &mut Host, live: bool) {
    let named = |variable| std::env::var_os(variable).filter(|path| !path.is_empty());
    let named = |variable| named(variable).map(PathBuf::from);
    // The usual places say something only of the live host.
    let usual = |path: &str| live.then(|| PathBuf::from(path));
    let home = named("HOME").filter(|_| live);

    if let Some(file) = usual("/etc/nccl.conf") {
        apply_nccl_file(host, &file, false);
    }
    if let Some(file) = named("NCCL_CONF_FILE") {
        apply_nccl_file(host, &file, true);
    } else if let Some(home) = &home {
        apply_nccl_file(host, &home.join(".nccl.conf"), false);
    }
    for folder in [usual("/etc/ucx"), home, named("UCX_CONFIG_DIR"), usual(".")].iter().flatten() {
        let file = folder.join("ucx.conf");
        if let Ok(content) = library_settings::read(&file) {
            apply_settings(host, &file, &ucx_settings(&content));
        }
    }
    for (name, _) in VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            host.environment.insert((*name).to_owned(), value.to_string_lossy().into_owned());
        }
    }
}

/// `is_named` says that the user pointed NCCL to it, and so expects it to be there.
fn apply_nccl_file(host: &mut Host, path: &Path, is_named: bool) {
    let file = path.display().to_string();
    host.setting_faults.retain(|fault| fault.file != file);
    let fault = |line, kind, detail| SettingFault { file: file.clone(), line, kind, detail };
    match library_settings::read(path) {
        Ok(content) => {
            let read = nccl_settings(&content);
            apply_settings(host, path, &read.settings);
            for (line, kind, variable) in read.faults {
                host.setting_faults.push(fault(Some(line), kind, variable.to_owned()));
            }
        }
        Err(error) if is_named || path.exists() => {
            host.setting_faults.push(fault(None, SettingFaultKind::Unreadable, text::cause(&error)))
        }
        Err(_) => {}
    }
}

fn apply_settings(host: &mut Host, file: &Path, settings: &[(&str, &str)]) {
    for &(name, value) in settings.iter().filter(|(name, _)| variables::is_known(name)) {
        host.environment.insert(name.to_owned(), value.to_owned());
        host.setting_files.insert(name.to_owned(), file.display().to_string());
    }
}
