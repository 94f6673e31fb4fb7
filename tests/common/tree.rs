//! Sysfs trees in the kernel's layout.

use std::net::{IpAddr, Ipv6Addr};
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Tree(tempfile::TempDir);

impl Tree {
    pub fn new() -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir_all(tree.path("class/infiniband")).unwrap();
        tree
    }

    /// One of the public captures, from the folder of them beside this checkout.
    pub fn capture(name: &str) -> Self {
        let archive = Path::new(super::ROOT).join(format!("../shared/captures/{name}.tar.gz"));
        let tree = Self(tempfile::tempdir().unwrap());
        let mut tar = Command::new("tar");
        tar.arg("-xzf").arg(archive).arg("--strip-components=1").current_dir(tree.path(""));
        assert!(tar.status().unwrap().success());
        tree
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn ibv(&self, arguments: &str) -> Command {
        let mut command = super::ibv("--sysfs");
        command.arg(self.path("")).args(arguments.split_whitespace());
        command
    }

    pub fn linked(&self, name: &str, arguments: &str) -> Command {
        let mut command = super::linked(name, arguments);
        command.env("SYSFS_PATH", self.path(""));
        command
    }

    pub fn write(&self, name: &str, content: &str) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), format!("{content}\n")).unwrap();
        self
    }

    pub fn files(&self, folder: &str, files: &[(&str, &str)]) -> &Self {
        files
            .iter()
            .fold(self, |_, (name, content)| self.write(&format!("{folder}/{name}"), content))
    }

    pub fn link(&self, name: &str, target: &str) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(self.path(target), self.path(name)).unwrap();
        self
    }

    pub fn remove(&self, name: &str) -> &Self {
        let path = self.path(name);
        std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path)).unwrap();
        self
    }

    /// Changes files of `mlx5_N`'s only port.
    pub fn port(&self, number: u8, files: &[(&str, &str)]) -> &Self {
        self.files(&format!("class/infiniband/mlx5_{number}/ports/1"), files)
    }

    /// The folder of `mlx5_N`'s PCI function, which is at bus N below a bridge.
    pub fn function(number: u8) -> String {
        format!("devices/pci0000:f0/0000:f0:{number:02x}.0/0000:{number:02x}:00.0")
    }

    fn adapter(&self, number: u8, netdev: &str, mtu: &str) -> &Self {
        let function = Self::function(number);
        let device = format!("{function}/infiniband/mlx5_{number}");
        let guid = format!("0002:c903:0000:{:04x}", u16::from(number) + 0x100);
        self.files(&function, &[("numa_node", "1"), ("class", "0x020700"), ("vendor", "0x15b3")])
            .link(&format!("{function}/driver"), "bus/pci/drivers/mlx5_core")
            .link(&format!("bus/pci/devices/0000:{number:02x}:00.0"), &function)
            .files(
                &device,
                &[("node_guid", &guid), ("sys_image_guid", &guid), ("node_type", "1: CA")],
            )
            .files(
                &device,
                &[("fw_ver", "28.41.1000"), ("board_id", "MT_1"), ("hca_type", "MT4129")],
            )
            .link(&format!("{device}/device"), &function)
            .link(&format!("class/infiniband/mlx5_{number}"), &device)
            .files(&format!("{function}/net/{netdev}"), &[("mtu", mtu), ("carrier", "1")])
            .link(&format!("class/net/{netdev}"), &format!("{function}/net/{netdev}"))
            .port(number, &[("state", "4: ACTIVE"), ("phys_state", "5: LinkUp"), ("sm_sl", "0")])
            .port(
                number,
                &[("lid_mask_count", "0"), ("cap_mask", "0x00010000"), ("pkeys/0", "0xffff")],
            )
    }

    /// A healthy `mlx5_N` on `ibN`.
    pub fn infiniband(&self, number: u8) -> &Self {
        let gid = format!("fe80:0000:0000:0000:0002:c903:0001:{number:04x}");
        self.adapter(number, &format!("ib{number}"), "4092")
            .port(number, &[("link_layer", "InfiniBand"), ("rate", "400 Gb/sec (4X NDR)")])
            .port(number, &[("lid", &format!("{:#x}", u16::from(number) + 10)), ("sm_lid", "0x1")])
            .port(
                number,
                &[("gids/0", &gid), ("gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000")],
            )
            .port(number, &[("pkeys/1", "0x0000")])
    }

    /// A `mlx5_N` on `ethN` with its link-local GIDs in slots 0 and 1, and then each address's two.
    pub fn roce(&self, number: u8, addresses: &[&str]) -> &Self {
        self.adapter(number, &format!("eth{number}"), "9000")
            .port(number, &[("link_layer", "Ethernet"), ("rate", "100 Gb/sec (4X EDR)")])
            .port(number, &[("lid", "0x0"), ("sm_lid", "0x0")])
            .write(
                &format!("class/net/eth{number}/address"),
                &format!("02:00:00:00:00:{number:02x}"),
            );
        (0..12).for_each(|slot| self.clear_gid(number, slot));
        let link_local = format!("fe80::ff:fe00:{number:x}");
        for (address, slot) in [&*link_local].iter().chain(addresses).zip((0..).step_by(2)) {
            self.gid(number, slot, address, "IB/RoCE v1").gid(number, slot + 1, address, "RoCE v2");
        }
        self
    }

    pub fn clear_gid(&self, number: u8, slot: u32) {
        self.port(number, &[(&format!("gids/{slot}"), &["0000"; 8].join(":"))]);
    }

    pub fn gid(&self, number: u8, slot: u32, address: &str, kind: &str) -> &Self {
        let address: Ipv6Addr = match address.parse().unwrap() {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        let gid = address.segments().map(|group| format!("{group:04x}")).join(":");
        self.port(
            number,
            &[(&format!("gids/{slot}"), &gid), (&format!("gid_attrs/types/{slot}"), kind)],
        )
        .port(number, &[(&format!("gid_attrs/ndevs/{slot}"), &format!("eth{number}"))])
    }

    pub fn make_vf(&self, number: u8, parent: u8) -> &Self {
        self.link(&format!("{}/physfn", Self::function(number)), &Self::function(parent))
    }
}
