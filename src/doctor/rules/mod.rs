//! The rules. Their names are stable: scripts match and ignore them.

mod counters;
mod expected;
mod gpu;
mod nccl;
mod partitions;
mod ports;
mod roce;
mod stack;
mod ucx;

use super::{Facts, Looks};

pub(super) struct Rule {
    pub name: &'static str,
    pub check: fn(&Facts) -> Looks,
    pub when_fine: &'static str,
}

const fn rule(name: &'static str, check: fn(&Facts) -> Looks, when_fine: &'static str) -> Rule {
    Rule { name, check, when_fine }
}

pub(super) const RULES: &[Rule] = &[
    rule("stack.devices", stack::devices, "the kernel lists it, and it answers"),
    rule("stack.driver", stack::driver, "each adapter on PCI has an RDMA device"),
    rule("stack.uverbs", stack::uverbs, "ib_uverbs is loaded"),
    rule("stack.umad", stack::umad, "ib_umad is loaded"),
    rule("stack.device_files", stack::device_files, "its device file opens"),
    rule("stack.library", stack::library, "libibverbs loads"),
    rule("stack.provider", stack::provider, "its provider opens it"),
    rule("stack.namespace", stack::namespace, "shared: every namespace sees every device"),
    rule("stack.memlock", stack::memlock, "memory can be registered without limit"),
    rule("port.none_active", ports::none_active, "a port is active"),
    rule("port.down", ports::down, "its link is up"),
    rule("port.no_sm", ports::no_manager, "a subnet manager has configured it"),
    rule("port.rate", ports::rate, "it is as fast as its siblings"),
    rule("port.firmware", ports::firmware, "its firmware is that of its siblings"),
    rule("port.zero_guid", ports::zero_guid, "it has a GUID"),
    rule("port.pcie", ports::pcie, "PCIe runs at the card's speed and width"),
    rule("roce.no_gid", roce::no_gid, "it has a GID"),
    rule("roce.link_local", roce::link_local, "it has a routable GID"),
    rule("roce.stale_gid", roce::stale_gid, "its default GID matches its MAC address"),
    rule("roce.shared_subnet", roce::shared_subnet, "its packets leave by its own interface"),
    rule("roce.mtu", roce::mtu, "its MTU is that of its siblings"),
    rule("pkey.none_usable", partitions::none_usable, "it is a full member of a partition"),
    rule("pkey.index_0", partitions::index_0, "the key that programs take is a full member's"),
    rule("pkey.ipoib", partitions::ipoib, "its interface's partition is in its table"),
    rule("nccl.hca", nccl::selection, "NCCL takes it"),
    rule("nccl.link_layers", nccl::link_layers, "NCCL's ports are of one kind"),
    rule("nccl.gid", nccl::gid, "NCCL's GID is usable"),
    rule("nccl.pkey", nccl::pkey, "NCCL's key is usable"),
    rule("ucx.devices", ucx::selection, "UCX takes it"),
    rule("ucx.gid", ucx::gid, "UCX's GID is usable"),
    rule("ucx.pkey", ucx::pkey, "UCX's key is usable"),
    rule("gpu.peer_memory", gpu::peer_memory, "nvidia_peermem is loaded"),
    rule("gpu.acs", gpu::acs, "no PCIe switch above it redirects peer traffic"),
    rule("gpu.numa", gpu::numa, "an active port shares its NUMA node"),
    rule("counters.errors", counters::errors, "its error counters are quiet"),
    rule("expect.ports", expected::ports, "as expected"),
];
