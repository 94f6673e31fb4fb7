//! What GPUDirect RDMA needs. These apply only where a GPU is on PCI.

use super::Facts;
use crate::doctor::middleware::Library;
use crate::doctor::outcome::{
    Outcome, Outcomes, PASSED, of_host, remark, unchecked, unknown, warning,
};
use crate::model::host::{Device, Gpu, GpuVendor, Gpus, PciLink, card_count};
use crate::model::text::shell_word;
use crate::model::{Subject, text};

fn gpus<'a>(facts: &Facts<'a>) -> Option<&'a Gpus> {
    let has_hardware = facts.host.devices.iter().any(|device| !device.is_software());
    facts.host.stack.gpus.as_ref().filter(|_| has_hardware)
}

fn each_gpu(facts: &Facts, judge: impl Fn(&Gpu) -> Option<Outcome>) -> Outcomes {
    let judged = |gpu: &Gpu| Some((Subject::Pci(gpu.pci_address.clone()), judge(gpu)?));
    facts.host.gpus().iter().filter_map(judged).collect()
}

pub fn peer_memory(facts: &Facts) -> Outcomes {
    let is_nvidia = |gpu: &Gpu| gpu.vendor != Some(GpuVendor::AMD);
    let Some(gpus) = gpus(facts).filter(|gpus| gpus.devices.iter().any(is_nvidia)) else {
        return Vec::new();
    };
    of_host(match (gpus.peer_memory, gpus.dma_buf) {
        (Some(true), _) => PASSED,
        (_, Some(true)) => {
            remark("nvidia_peermem is not loaded, but the open driver offers dma-buf")
        }
        (Some(false), Some(false)) => warning(
            "nvidia_peermem is not loaded and the driver offers no dma-buf, so GPU memory will \
             not register",
            "  modprobe nvidia_peermem",
        ),
        _ => unknown("which GPU driver is loaded"),
    })
}

pub fn acs(facts: &Facts) -> Outcomes {
    facts.each_device(|device| {
        // The first is the adapter, and the last the root port, where redirection costs nothing.
        let [_, switches @ .., _] = &device.pcie[..] else { return None };
        let gpus = gpus(facts).filter(|_| device.is_a_rail() && !switches.is_empty())?;
        let is_above = |gpu: &Gpu| {
            gpu.bridges.is_empty()
                || switches.iter().any(|it| gpu.bridges.contains(&it.pci_address))
        };
        Some(match switches.iter().find(|link| link.acs_redirect == Some(true)) {
            _ if gpus.data_direct == Some(true) => {
                unchecked("Data Direct needs ACS on some bridges; rdma_topo check judges them")
            }
            _ if !gpus.devices.iter().any(is_above) => {
                remark("it shares no PCIe switch with a GPU")
            }
            Some(PciLink { pci_address, .. }) => redirected(pci_address, gpus),
            None if switches.iter().any(|link| link.acs_redirect.is_none()) => {
                unchecked("reading ACS needs root")
            }
            None => PASSED,
        })
    })
}

fn redirected(bridge: &str, gpus: &Gpus) -> Outcome {
    let evidence =
        format!("the PCIe bridge {bridge} has ACS on, so GPU traffic may detour through the CPU");
    match gpus.virtualized {
        Some(true) => Outcome::Note(format!(
            "{evidence}. Virtual machines need ACS, so leave it on; ATS on the adapter avoids the \
             detour"
        )),
        Some(false) => warning(
            evidence,
            format!(
                "switch it off in the BIOS. Or, on an idle node and until the next boot, which \
                 ends the IOMMU's isolation of the devices below it:\n  \
                 setpci -s {} ECAP_ACS+6.w=0000",
                shell_word(bridge)
            ),
        ),
        None => warning(
            evidence,
            "systemd-detect-virt says whether this is a virtual machine. Those and their hosts \
             need ACS, and ATS on the adapter; elsewhere, switch ACS off in the BIOS",
        ),
    }
}

pub fn numa(facts: &Facts) -> Outcomes {
    let active = facts.host.rails().filter(|(_, port)| port.is_active());
    let nodes: Vec<_> = active.filter_map(|(device, _)| device.numa_node).collect();
    let cards = card_count(facts.host.rails());
    let judge = |gpu: &Gpu| match gpu.numa_node.filter(|_| !nodes.is_empty()) {
        None => unknown("the NUMA nodes"),
        Some(node) if nodes.contains(&node) => PASSED,
        // With one adapter, that is how the machine was built.
        Some(_) if cards == 1 => remark("the only adapter is on another NUMA node"),
        Some(node) => warning(
            format!("this GPU is on NUMA node {node}, and no active rail is"),
            "bring up a rail on that node, or expect less bandwidth",
        ),
    };
    each_gpu(facts, |gpu| gpus(facts).map(|_| judge(gpu)))
}

/// A GPU whose nearest rails cannot be used sends through a farther one, which it then shares.
pub fn near_rail(facts: &Facts) -> Outcomes {
    let host = facts.host;
    let listed = Library::Nccl.device_list(host);
    let is_used =
        |it: &Device| it.ports.iter().any(|port| port.is_active() && listed.takes(it, port));
    each_gpu(facts, |gpu| {
        let mut rails = host.distances_from(gpu);
        // With a list of its own, a job may take other ports than the rails.
        let has_list = host.setting(Library::Nccl.variable()).is_some();
        rails.retain(|(device, _)| device.is_a_rail() || (has_list && is_used(device)));
        let least = rails.iter().map(|(_, distance)| *distance).min()?;
        let (other, farther) = rails.iter().filter(|(it, _)| is_used(it)).min_by_key(|it| it.1)?;
        if *farther == least {
            return Some(PASSED);
        }
        let nearest = rails.iter().filter(|(_, distance)| *distance == least).map(|(it, _)| *it);
        let (state, fix) = match nearest.clone().any(Device::is_up) {
            true => (
                "left out by NCCL_IB_HCA",
                "list it; ibv doctor --env prints a list of all the rails",
            ),
            false => ("down", "bring that rail up, or keep jobs off this GPU"),
        };
        let names = text::list(nearest.map(|device| &device.name));
        let evidence = format!(
            "this GPU's nearest rail, {names} ({least}), is {state}, so its traffic takes {} \
             ({farther})",
            other.name
        );
        Some(warning(evidence, fix))
    })
}
