//! What lies near an adapter: CPUs, and other PCI devices.

use super::sysfs::{Dir, parsed};
use super::{Machine, stack};

/// No kernel is built for more.
const MOST_CPUS: usize = 8192;

/// Greater is nearer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Nearness {
    /// How many steps down from the root of sysfs the two have in common.
    shared_steps: usize,
    on_one_numa_node: bool,
}

fn numa_node(hardware: &Dir) -> Option<u32> {
    hardware.get("numa_node", parsed)
}

impl Machine {
    fn hardware_of(&self, device: &str) -> Option<Dir> {
        self.root.dir(&format!("class/infiniband/{device}/device")).ok()
    }

    /// The CPUs of the device's NUMA node, if it has one.
    pub fn cpus_near(&self, device: &str) -> Option<Vec<usize>> {
        let hardware = self.hardware_of(device)?;
        numa_node(&hardware)?;
        hardware.get("local_cpulist", cpu_list)
    }

    pub fn nearness(&self, device: &str, pci_address: &str) -> Nearness {
        let other = self.root.dir(&format!("bus/pci/devices/{pci_address}")).ok();
        let Some((adapter, other)) = self.hardware_of(device).zip(other) else {
            return Nearness::default();
        };
        let (own_path, other_path) = (adapter.real_path(), other.real_path());
        Nearness {
            shared_steps: own_path.iter().zip(&other_path).take_while(|(a, b)| a == b).count(),
            on_one_numa_node: numa_node(&adapter) == numa_node(&other),
        }
    }

    pub fn has_peer_memory_module(&self) -> bool {
        stack::has_peer_memory_module(&self.root)
    }
}

/// The kernel's form: `0-15,32-47`.
fn cpu_list(text: &str) -> Option<Vec<usize>> {
    let mut cpus = Vec::new();
    for range in text.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let last = last.parse().ok().filter(|&cpu| cpu < MOST_CPUS)?;
        cpus.extend(first.parse::<usize>().ok()?..=last);
    }
    Some(cpus)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::cpu_list;
    use crate::host::Machine;

    #[test]
    fn a_list_of_cpus_has_ranges() {
        assert_eq!(cpu_list("0-2,8\n"), Some(vec![0, 1, 2, 8]));
        assert_eq!(["", "0-99999999", "a"].map(cpu_list), [None, None, None]);
    }

    #[test]
    fn one_switch_is_nearer_than_one_numa_node_and_that_than_another() {
        let tree = tempfile::tempdir().unwrap();
        let root = tree.path();
        fs::create_dir_all(root.join("bus/pci/devices")).unwrap();
        fs::create_dir_all(root.join("class/infiniband/hca")).unwrap();
        for (path, node) in [("a/sw/nic", 1), ("a/sw/near", 1), ("b/node", 1), ("c/far", 0)] {
            let folder = root.join("devices").join(path);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("numa_node"), node.to_string()).unwrap();
            symlink(&folder, root.join("bus/pci/devices").join(folder.file_name().unwrap()))
                .unwrap();
        }
        symlink(root.join("devices/a/sw/nic"), root.join("class/infiniband/hca/device")).unwrap();
        fs::write(root.join("devices/a/sw/nic/local_cpulist"), "4-5\n").unwrap();

        let machine = Machine::captured(root).unwrap();
        let [near, node, far] = ["near", "node", "far"].map(|gpu| machine.nearness("hca", gpu));
        assert!(near > node && node > far);
        assert_eq!(machine.cpus_near("hca"), Some(vec![4, 5]));
    }
}
