//! Loading only the providers that this host's devices need.
//!
//! libibverbs loads every provider that is installed, which is most of the cost of listing devices,
//! unless those that are loaded already serve them all. It keeps the last word: it still matches
//! each device to a provider, and loads the rest if one is left over.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::sysfs::Dir;
use crate::sys::verbs;

/// The driver of a device's hardware, and the provider that serves it.
const PROVIDERS: &[(&str, &str)] = &[
    ("mlx5_core", "mlx5"),
    ("mlx4_core", "mlx4"),
    ("bnxt_en", "bnxt_re"),
    ("ice", "irdma"),
    ("efa", "efa"),
];

const SETTINGS: &str = "/etc/libibverbs.d";

/// All of them or none, since a device that is matched late would change its place in the list.
pub fn load_needed() {
    // A library that is installed elsewhere has its settings elsewhere too.
    let is_the_systems = |folder: &PathBuf| {
        ["/usr/lib", "/lib"].iter().any(|place| folder.to_string_lossy().starts_with(place))
    };
    let Some(folder) = verbs::library_folder().filter(is_the_systems) else { return };
    let files = needed(Path::new("/sys"), Path::new(SETTINGS), &folder.join("libibverbs"));
    for file in files.unwrap_or_default() {
        verbs::load_provider(&file);
    }
}

/// `None` unless each device has a provider that the library itself would load.
fn needed(sysfs: &Path, settings: &Path, installed: &Path) -> Option<Vec<PathBuf>> {
    let class = Dir::open(&sysfs.join("class/infiniband")).ok()?;
    let names: Option<BTreeSet<_>> =
        class.list(".").iter().map(|device| provider_of(&class, device)).collect();
    let settings = Dir::open(settings).ok()?;
    let installed = Dir::open(installed).ok()?;
    let files = installed.list(".");
    let file_of = |name: &str| {
        let setting = settings.read(&format!("{name}.driver")).ok()?;
        let is_enabled = setting == format!("driver {name}");
        let start = format!("lib{name}-rdmav");
        match files.iter().filter(|file| file.starts_with(&start)).collect::<Vec<_>>()[..] {
            [only] if is_enabled => Some(installed.path(only)),
            _ => None,
        }
    };
    names?.into_iter().map(file_of).collect()
}

fn provider_of(class: &Dir, device: &str) -> Option<&'static str> {
    let Some(driver) = class.link_name(&format!("{device}/device/driver")) else {
        // Only Soft-RoCE names its interface in a file.
        return class.has(&format!("{device}/parent")).then_some("rxe");
    };
    PROVIDERS.iter().find(|(known, _)| *known == driver).map(|(_, provider)| *provider)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::needed;

    /// The files that would be loaded on a host that has these drivers, settings and providers.
    fn loaded(drivers: &[&str], settings: &[(&str, &str)], files: &[&str]) -> Option<Vec<String>> {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        for (number, driver) in drivers.iter().enumerate() {
            let hardware = root.join(format!("class/infiniband/rdma{number}/device"));
            fs::create_dir_all(&hardware).unwrap();
            std::os::unix::fs::symlink(format!("../{driver}"), hardware.join("driver")).unwrap();
        }
        for (name, content) in settings {
            fs::write(root.join(format!("{name}.driver")), content).unwrap();
        }
        for file in files {
            fs::write(root.join(file), "").unwrap();
        }
        let name = |file: &std::path::PathBuf| file.file_name().unwrap().display().to_string();
        Some(needed(root, root, root)?.iter().map(name).collect())
    }

    const SETTINGS: &[(&str, &str)] = &[("mlx5", "driver mlx5\n"), ("efa", "driver efa\n")];
    const FILES: &[&str] = &["libefa-rdmav57.so", "libmlx4-rdmav57.so", "libmlx5-rdmav57.so"];

    #[test]
    fn each_needed_provider_is_loaded_once() {
        let files = loaded(&["mlx5_core", "efa", "mlx5_core"], SETTINGS, FILES).unwrap();
        assert_eq!(files, ["libefa-rdmav57.so", "libmlx5-rdmav57.so"]);
    }

    #[test]
    fn any_doubt_leaves_the_choice_to_the_library() {
        assert_eq!(loaded(&["mlx5_core", "hfi1"], SETTINGS, FILES), None);
        assert_eq!(loaded(&["mlx5_core", "mlx4_core"], SETTINGS, FILES), None);
        assert_eq!(loaded(&["mlx5_core"], &[("mlx5", "#driver mlx5\n")], FILES), None);
        assert_eq!(loaded(&["mlx5_core"], SETTINGS, &[]), None);
        let two_releases = ["libmlx5-rdmav34.so", "libmlx5-rdmav57.so"];
        assert_eq!(loaded(&["mlx5_core"], SETTINGS, &two_releases), None);
    }
}
