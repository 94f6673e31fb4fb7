//! Where a device or a GPU sits on PCI.

use std::path::Path;

use super::sysfs::{Dir, number, parsed, string};
use crate::model::host::{Device, Function, Gpu, GpuVendor, PciLink, PciPlace, Port};

const MELLANOX: u16 = 0x15b3;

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
    device.bridges = Some(addresses_in(&path).skip(1).collect());
    device.numa_node = hardware.get(&format!("{}numa_node", "../".repeat(depth)), number);
    if depth == 0 {
        device.physfn = hardware.link_name("physfn");
        device.function = Some(if device.physfn.is_some() { Function::Vf } else { Function::Pf });
    }
}

/// Reads what tells one model of card from another, once the device's ports are known.
pub fn identify(hardware: &Dir, device: &mut Device) {
    const CONNECTX_7: u16 = 0x1021;
    if device.function.is_none() {
        return;
    }
    let id = |file| hardware.get(file, number::<u16>);
    let joined = |vendor: Option<u16>, item: Option<u16>| {
        vendor.zip(item).map(|(vendor, item)| format!("{vendor:04x}:{item:04x}"))
    };
    let vendor = id("vendor");
    let chip = id("device");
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
    let link = |path: &Path| {
        let address = path.file_name()?.to_str().filter(|name| is_address(name))?;
        let dir = Dir::open(path).ok()?;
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

/// From the function at the end of a path, up to the root.
fn addresses_in(path: &Path) -> impl Iterator<Item = String> {
    let names = path.iter().rev().filter_map(|name| name.to_str());
    names.filter(|name| is_address(name)).map(str::to_owned)
}

pub fn place(function: &Dir) -> Option<PciPlace> {
    let path = function.real_path();
    let mut addresses = addresses_in(&path);
    let (address, bridges) = (addresses.next()?, addresses.collect());
    Some(PciPlace { address, bridges, numa_node: function.get("numa_node", number) })
}

pub fn gpus(root: &Dir) -> Vec<Gpu> {
    let gpu = |pci_address: String| {
        let function = root.dir(&format!("bus/pci/devices/{pci_address}")).ok()?;
        let class = function.get("class", number::<u32>)? >> 8;
        let vendor =
            matches!(class >> 8, 0x03 | 0x12).then(|| function.get("vendor", number))??;
        let is_gpu = match GpuVendor(vendor) {
            GpuVendor::NVIDIA => class >> 8 == 0x03,
            // A VGA device of AMD's may be no more than a server's console.
            GpuVendor::AMD => class != 0x0300 || function.link_name("driver")? == "amdgpu",
            _ => false,
        };
        is_gpu.then(|| Gpu {
            pci_address,
            vendor: Some(GpuVendor(vendor)),
            cpus: function.get("local_cpulist", string),
            numa_node: function.get("numa_node", number),
            bridges: addresses_in(&function.real_path()).skip(1).collect(),
        })
    };
    root.list("bus/pci/devices").into_iter().filter_map(gpu).collect()
}

/// From ConnectX-8 on, a card may show a function of this kind beside each GPU.
pub fn has_data_direct(root: &Dir) -> bool {
    const DATA_DIRECT: u16 = 0x2100;
    root.list("bus/pci/devices").iter().any(|address| {
        let id = |file| root.get(&format!("bus/pci/devices/{address}/{file}"), number::<u16>);
        id("device") == Some(DATA_DIRECT) && id("vendor") == Some(MELLANOX)
    })
}
