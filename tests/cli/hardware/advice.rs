//! A fix that changes a setting is given only where the facts prove that it applies.

use super::*;

const ROOT_PORT: &str = "devices/pci0000:00/0000:00:01.0";

/// A ConnectX-8 below a switch whose ports redirect, on a Gen5 link. The GPU is below `above_gpu`.
fn behind_a_switch(above_gpu: &str) -> Tree {
    let tree = Tree::new();
    let switch = format!("{ROOT_PORT}/0000:01:00.0");
    let card = format!("{switch}/0000:02:00.0/0000:03:00.0");
    let mut config = vec![0; 4096];
    config[256..264].copy_from_slice(&[0x0d, 0, 1, 0, 0x7f, 0, 0x1d, 0]);
    for function in [ROOT_PORT, &switch, &format!("{switch}/0000:02:00.0"), &card] {
        for which in ["current", "max"] {
            tree.write(&format!("{function}/{which}_link_speed"), "32.0 GT/s PCIe")
                .write(&format!("{function}/{which}_link_width"), "16");
        }
        std::fs::write(tree.path(&format!("{function}/config")), &config).unwrap();
    }
    let device = format!("{card}/infiniband/mlx5_0");
    let gpu = format!("{above_gpu}/0000:04:00.0");
    tree.files(&card, &[("vendor", "0x15b3"), ("device", "0x1023")])
        .files(&device, &[("node_guid", "0002:c903:0000:0001"), ("node_type", "1: CA")])
        .link(&format!("{device}/device"), &card)
        .link("class/infiniband/mlx5_0", &device)
        .port(0, &[("state", "4: ACTIVE"), ("link_layer", "InfiniBand"), ("lid", "0x2")])
        .port(0, &[("rate", "400 Gb/sec (4X NDR)"), ("pkeys/0", "0xffff"), ("sm_lid", "0x1")])
        .port(0, &[("gids/0", "fe80:0000:0000:0000:0002:c903:0000:0001")])
        .files(&gpu, &[("class", "0x030200"), ("vendor", "0x10de")])
        .link("bus/pci/devices/0000:04:00.0", &gpu);
    tree
}

fn beside_a_gpu() -> Tree {
    behind_a_switch(&format!("{ROOT_PORT}/0000:01:00.0/0000:02:01.0"))
}

#[test]
fn acs_is_to_be_cleared_only_on_bare_metal_that_lends_no_device() {
    let advice = |change: fn(&Tree) -> &Tree| doctor(change(&beside_a_gpu()), "", "");
    fn bare(tree: &Tree) -> &Tree {
        tree.write("class/dmi/id/sys_vendor", "Supermicro")
    }
    advice(bare).exits(1).says("setpci -s 0000:02:00.0").says("ends the IOMMU's isolation");
    for ran in [
        advice(|tree| tree).exits(1).says("systemd-detect-virt"),
        advice(|tree| tree.write("class/dmi/id/sys_vendor", "QEMU")).ok().says("ATS"),
        advice(|tree| bare(tree).write("bus/pci/drivers/vfio-pci/0000:05:00.0", ""))
            .ok()
            .says("ATS"),
        doctor(bare(&behind_a_switch("devices/pci0000:00/0000:00:02.0")), "", "").ok(),
    ] {
        assert!(!ran.stdout.contains("setpci"), "{}", ran.stdout);
    }
}

#[test]
fn data_direct_needs_acs_and_takes_gpu_traffic_off_the_link_to_the_cpu() {
    let tree = beside_a_gpu();
    tree.port(0, &[("rate", "800 Gb/sec (4X XDR)")]);
    assert_eq!(problems(&tree, ""), ["port.pcie mlx5_0", "gpu.acs mlx5_0"]);
    tree.files("bus/pci/devices/0009:03:00.0", &[("vendor", "0x15b3"), ("device", "0x2100")]);
    doctor(&tree, "", "").ok().says("rdma_topo check");
}

#[test]
fn no_mtu_is_to_be_lowered_and_a_bridges_uplink_is_left_alone() {
    let tree = Tree::of(roce_rails(3).into_iter().chain([Adapter::roce("mlx5_3", 4, 0, &[])]));
    for card in 1..=3 {
        tree.write(&format!("class/net/eth{card}_0/mtu"), "4200");
    }
    let unbridged = doctor(&tree, "", "").says("eth4_0 has MTU 9000");
    assert!(!unbridged.stdout.contains("ip link set"), "{}", unbridged.stdout);
    tree.write("class/net/eth4_0/brport/state", "3");
    let rails = "NCCL_IB_HCA=^mlx5_3 UCX_NET_DEVICES=mlx5_0:1,mlx5_1:1,mlx5_2:1";
    assert_eq!(problems(&tree, rails), NONE);
}

#[test]
fn a_link_on_one_lane_is_a_fault_though_every_sibling_has_one() {
    let on_one_lane = |rail: Adapter| rail.port(&[("rate", "100 Gb/sec (1X NDR)")]);
    let tree = Tree::of(rails(2).into_iter().map(on_one_lane));
    assert_eq!(problems(&tree, ""), ["port.rate mlx5_0/1", "port.rate mlx5_1/1"]);
}

#[test]
fn a_host_whose_ports_do_not_tell_their_state_is_not_ok() {
    let tree = Tree::of(rails(2).into_iter().map(|rail| rail.without("state")));
    doctor(&tree, "", "").says("no port is known to be active");
}
