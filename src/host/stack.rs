//! The layers under the devices: kernel modules, adapters, and whether this is a container.

use std::path::Path;

use super::pci;
use super::sysfs::Dir;
use crate::model::Stack;

pub fn read(root: &Dir, live: bool) -> Stack {
    // A capture often leaves folders out, so absence means something only if it kept the modules.
    let whole = live || root.has("module");
    let loaded = |class: &str, module: &str| {
        let found = root.has(&format!("class/{class}")) || root.has(&format!("module/{module}"));
        (found || whole).then_some(found)
    };
    Stack {
        ib_core: loaded("infiniband", "ib_core"),
        ib_uverbs: loaded("infiniband_verbs", "ib_uverbs"),
        ib_umad: loaded("infiniband_mad", "ib_umad"),
        idle_adapters: pci::idle_adapters(root),
        container: live.then(in_container),
    }
}

fn in_container() -> bool {
    let markers =
        ["/.dockerenv", "/run/.containerenv", "/.singularity.d", "/run/secrets/kubernetes.io"];
    markers.iter().any(|marker| Path::new(marker).exists())
}
