//! What GPUDirect RDMA needs. These apply only where an NVIDIA GPU is on PCI.

use std::collections::HashSet;

use super::Facts;
use crate::doctor::outcome::{Outcomes, PASSED, of_host, remark, skipped, unknown, warning};
use crate::model::{Gpu, Gpus, PciLink, Role, Subject};

fn gpus<'a>(facts: &Facts<'a>) -> Option<&'a Gpus> {
    facts
        .host
        .stack
        .gpus
        .as_ref()
        .filter(|_| facts.host.devices.iter().any(|device| !device.is_software()))
}

pub fn peer_memory(facts: &Facts) -> Outcomes {
    gpus(facts).map_or_else(Vec::new, |gpus| {
        of_host(match (gpus.peer_memory, gpus.dma_buf) {
            (Some(true), _) => PASSED,
            (_, Some(true)) => {
                remark("nvidia_peermem is not loaded, but the open driver offers dma-buf")
            }
            (Some(false), Some(false)) => warning(
                "nvidia_peermem is not loaded and the driver offers no dma-buf, so GPU memory \
                 will not register",
                "  modprobe nvidia_peermem",
            ),
            _ => unknown("which GPU driver is loaded"),
        })
    })
}

pub fn acs(facts: &Facts) -> Outcomes {
    facts.each_device(|device| {
        device.ports.iter().find(|port| port.role == Role::RAIL)?;
        // The first is the adapter, and the last the root port, where redirection costs nothing.
        let [_, switches @ .., _] = &device.pcie[..] else { return None };
        gpus(facts).filter(|_| !switches.is_empty())?;
        Some(match switches.iter().find(|link| link.acs_redirect == Some(true)) {
            Some(PciLink { pci_address, .. }) => warning(
                format!(
                    "the PCIe bridge {pci_address} has ACS on, so GPU traffic detours through \
                     the CPU or fails"
                ),
                format!(
                    "on bare metal, switch it off in the BIOS, or:\n  \
                     setpci -s {pci_address} ECAP_ACS+6.w=0000"
                ),
            ),
            None if switches.iter().any(|link| link.acs_redirect.is_none()) => {
                skipped("not checked: reading ACS needs root")
            }
            None => PASSED,
        })
    })
}

pub fn numa(facts: &Facts) -> Outcomes {
    let active = facts.host.rails().filter(|(_, port)| port.is_active());
    let nodes: Vec<_> = active.filter_map(|(device, _)| device.numa_node).collect();
    let cards: HashSet<_> = facts.host.rails().map(|(device, _)| device.card()).collect();
    let judge = |gpu: &Gpu| match gpu.numa_node.filter(|_| !nodes.is_empty()) {
        None => unknown("the NUMA nodes"),
        Some(node) if nodes.contains(&node) => PASSED,
        // With one adapter, that is how the machine was built.
        Some(_) if cards.len() == 1 => remark("the only adapter is on another NUMA node"),
        Some(node) => warning(
            format!("this GPU is on NUMA node {node}, and no active rail is"),
            "bring up a rail on that node, or expect less bandwidth",
        ),
    };
    gpus(facts)
        .iter()
        .flat_map(|gpus| &gpus.devices)
        .map(|gpu| (Subject::Pci(gpu.pci_address.clone()), judge(gpu)))
        .collect()
}
