//! What GPUDirect RDMA needs. These apply only where an NVIDIA GPU is on PCI.

use crate::doctor::*;

fn gpus<'a>(facts: &Facts<'a>) -> Option<&'a Gpus> {
    facts
        .host
        .stack
        .gpus
        .as_ref()
        .filter(|_| facts.host.devices.iter().any(|device| !device.is_software()))
}

pub fn peer_memory(facts: &Facts) -> Looks {
    gpus(facts).map_or_else(Vec::new, |gpus| {
        of_host(match (gpus.peer_memory, gpus.dma_buf) {
            (Some(true), _) => FINE,
            (_, Some(true)) => Look::Fine(Some("nvidia_peermem is not loaded, but the open driver offers dma-buf".into())),
            (Some(false), Some(false)) => {
                warning("nvidia_peermem is not loaded and the driver offers no dma-buf, so GPU memory will not register", "  modprobe nvidia_peermem")
            }
            _ => unknown("which GPU driver is loaded"),
        })
    })
}

pub fn acs(facts: &Facts) -> Looks {
    facts.each_device(|device| {
        // The first is the adapter, and the last the root port, where redirection costs nothing.
        let [_, switches @ .., _] = &device.pcie[..] else { return None };
        gpus(facts).filter(|_| !switches.is_empty())?;
        Some(match switches.iter().find(|link| link.acs_redirect == Some(true)) {
            Some(PciLink { pci_address, .. }) => warning(
                format!("the PCIe bridge {pci_address} has ACS on, so GPU traffic detours through the CPU or fails"),
                format!("on bare metal, switch it off in the BIOS, or:\n  setpci -s {pci_address} ECAP_ACS+6.w=0000"),
            ),
            None if switches.iter().any(|link| link.acs_redirect.is_none()) => Look::Unknown("not checked: reading ACS needs root".into()),
            None => FINE,
        })
    })
}

pub fn numa(facts: &Facts) -> Looks {
    let active = facts.host.ports().filter(|(_, port)| port.is_active());
    let nodes: Vec<_> = active.filter_map(|(device, _)| device.numa_node).collect();
    let look = |gpu: &Gpu| match gpu.numa_node.filter(|_| !nodes.is_empty()) {
        None => unknown("the NUMA nodes"),
        Some(node) if nodes.contains(&node) => FINE,
        // With one adapter, that is how the machine was built.
        Some(_) if facts.host.devices.len() == 1 => {
            Look::Fine(Some("the only adapter is on another NUMA node".into()))
        }
        Some(node) => warning(
            format!("this GPU is on NUMA node {node}, and no active port is"),
            "bring up a port on that node, or expect less bandwidth",
        ),
    };
    gpus(facts)
        .iter()
        .flat_map(|gpus| &gpus.devices)
        .map(|gpu| (gpu.pci_address.clone(), look(gpu)))
        .collect()
}
