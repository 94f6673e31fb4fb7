//! Where a device sits on PCI, and the adapters there that have no RDMA device.

use super::sysfs::{Dir, number, parsed};
use crate::model::{Device, Function, Gpu, IdleAdapter, PciLink, Port};

/// `0000:82:00.0`; a virtual machine's domain may be longer.
pub fn is_address(name: &str) -> bool {
    let parts: Vec<_> = name.split([':', '.']).collect();
    matches!(parts[..], [domain, bus, slot, function]
        if domain.len() >= 4 && bus.len() == 2 && slot.len() == 2 && function.len() == 1)
        && parts.iter().all(|part| part.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// `hardware` is the target of the device's `device` link.
pub fn read(hardware: &Dir, device: &mut Device) {
    let path = hardware.real_path();
    let names: Vec<_> = path.iter().rev().filter_map(|name| name.to_str()).collect();
    device.driver = hardware.link_name("driver");
    // A subfunction lies below its PCI function, and is neither a PF nor a VF.
    let Some(depth) = names.iter().position(|name| is_address(name)) else { return };
    device.pci_address = Some(names[depth].to_owned());
    device.numa_node = hardware.get(&format!("{}numa_node", "../".repeat(depth)), number);
    if depth == 0 {
        device.physfn = hardware.link_name("physfn");
        device.function = Some(if device.physfn.is_some() { Function::VF } else { Function::PF });
    }
}

/// Reads what tells one model of card from another, once the device's ports are known.
pub fn identify(hardware: &Dir, device: &mut Device) {
    const MELLANOX: u16 = 0x15b3;
    const CONNECTX_7: u16 = 0x1021;
    if device.function.is_none() {
        return;
    }
    let id = |file| hardware.get(file, number::<u16>);
    let joined = |vendor: Option<u16>, item: Option<u16>| {
        vendor.zip(item).map(|(vendor, item)| format!("{vendor:04x}:{item:04x}"))
    };
    let (vendor, chip) = (id("vendor"), id("device"));
    device.pci_id = joined(vendor, chip);
    device.pci_subsystem = joined(id("subsystem_vendor"), id("subsystem_device"));

    // Product data is slow to read, so only the cards that can manage NVLink are asked.
    let may_manage_nvlink = vendor == Some(MELLANOX)
        && chip.is_none_or(|chip| chip >= CONNECTX_7)
        && !device.is_vf()
        && !device.ports.iter().any(Port::is_ethernet);
    if may_manage_nvlink {
        let vpd = hardware.read("vpd").ok().filter(|vpd| !vpd.is_empty());
        device.vpd_switch_management = vpd.map(|vpd| vpd.contains("SW_MNG"));
    }
}

/// The links from a device up to the root.
pub fn links(hardware: &Dir, with_acs: bool) -> Vec<PciLink> {
    let link = |path: &std::path::Path| {
        let (address, dir) =
            (path.file_name()?.to_str().filter(|name| is_address(name))?, Dir::open(path).ok()?);
        // `16.0 GT/s PCIe`, or `Unknown`.
        let speed = |file| {
            dir.get(file, |text| {
                parsed(text.split(' ').next()?).filter(|gts: &f64| gts.is_finite())
            })
        };
        let config = with_acs.then(|| dir.read_bytes("config").ok()).flatten();
        Some(PciLink {
            pci_address: address.to_owned(),
            speed_gts: speed("current_link_speed"),
            width: dir.get("current_link_width", number),
            max_speed_gts: speed("max_link_speed"),
            max_width: dir.get("max_link_width", number),
            acs_redirect: config.and_then(|config| acs_redirect(&config)),
        })
    };
    hardware.real_path().ancestors().filter_map(link).collect()
}

/// Walks the extended capabilities, which the kernel shows to root alone.
pub fn acs_redirect(config: &[u8]) -> Option<bool> {
    const ACS: u16 = 0x000d;
    const REDIRECTS: u16 = 0b1100;
    let word = |at: usize| Some(u16::from_le_bytes(*config.get(at..)?.first_chunk()?));
    let next = |&at: &usize| Some(usize::from(word(at + 2)? >> 4)).filter(|&next| next >= 0x100);
    word(0x100)?;
    let capability =
        std::iter::successors(Some(0x100), next).take(256).find(|&at| word(at) == Some(ACS));
    Some(capability.and_then(|at| word(at + 6)).is_some_and(|control| control & REDIRECTS != 0))
}

pub fn nvidia_gpus(root: &Dir) -> Vec<Gpu> {
    let gpu = |pci_address: String| {
        let read = |file| root.get(&format!("bus/pci/devices/{pci_address}/{file}"), number::<u32>);
        (read("class")? >> 16 == 0x03 && read("vendor")? == 0x10de)
            .then(|| Gpu { numa_node: read("numa_node"), pci_address: pci_address.clone() })
    };
    root.list("bus/pci/devices").into_iter().filter_map(gpu).collect()
}

/// `None` where the tree has no PCI bus to look at.
pub fn idle_adapters(root: &Dir) -> Option<Vec<IdleAdapter>> {
    let bus = root.dir("bus/pci/devices").ok()?;
    let idle = |address: String| {
        let function = bus.dir(&address).ok()?;
        let driver = function.link_name("driver");
        let module = rdma_module(&function, driver.as_deref())?;
        // A function handed to a guest is not ours, and a bond has one device for its functions.
        let lent =
            driver.as_deref().is_some_and(|driver| driver.contains("vfio") || driver == "pci-stub");
        let bonded = |net: &String| function.has(&format!("net/{net}/master"));
        if lent || function.has("infiniband") || function.list("net").iter().any(bonded) {
            return None;
        }
        let kind = if function.link_name("physfn").is_some() { Function::VF } else { Function::PF };
        Some(IdleAdapter {
            pci_address: address,
            function: kind,
            driver,
            module: module.map(Into::into),
        })
    };
    Some(bus.list(".").into_iter().filter_map(idle).collect())
}

/// For an RDMA adapter, its kernel module if we know it. Ethernet cards of other vendors often
/// have no RDMA, so they do not count.
fn rdma_module(function: &Dir, driver: Option<&str>) -> Option<Option<&'static str>> {
    const ETHERNET: u32 = 0x0200;
    const INFINIBAND: [u32; 2] = [0x0207, 0x0c06];
    const FABRIC: u32 = 0x0208;
    let class = function.get("class", number::<u32>)? >> 8;
    if ![ETHERNET, FABRIC].contains(&class) && !INFINIBAND.contains(&class) {
        return None;
    }
    let id = |file| function.get(file, number::<u16>);
    match (id("vendor"), id("device"), class) {
        _ if driver == Some("mlx4_core") => Some(Some("mlx4_ib")),
        (Some(0x15b3), Some(0x1002..=0x1010), _) => Some(Some("mlx4_ib")),
        (Some(0x15b3), ..) => Some(Some("mlx5_ib")),
        (Some(0x1d0f), Some(0xefa0..=0xefaf), _) => Some(Some("efa")),
        (Some(0x8086), _, FABRIC) => Some(Some("hfi1")),
        _ => INFINIBAND.contains(&class).then_some(None),
    }
}
