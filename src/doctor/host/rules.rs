//! The rules. Their names are stable: scripts match and ignore them.

use super::{
    Facts, bonds, counters, expected, gpu, history, libraries, nccl, partitions, pcie, ports, qos,
    roce, stack, ucx,
};
use crate::doctor::engine::{Rule, Rules, rule};
use crate::doctor::middleware::Library::{Nccl, Ucx};
use crate::doctor::outcome::Outcomes;
use crate::model::Subject;
use crate::model::host::KernelEvent;

type Check = fn(&Facts) -> Outcomes;

pub const RULES: Rules<Check> = Rules { table: TABLE, whole: Subject::Host };

const TABLE: &[Rule<Check>] = &[
    rule("stack.devices", stack::devices, "the kernel lists it, and it answers"),
    rule("stack.driver", stack::driver, "each adapter on PCI has an RDMA device"),
    rule("stack.uverbs", stack::uverbs, "ib_uverbs is loaded"),
    rule("stack.umad", stack::umad, "ib_umad is loaded"),
    rule("stack.rdma_cm", stack::rdma_cm, "the connection manager is there"),
    rule("stack.device_files", stack::device_files, "its device file opens"),
    rule("stack.library", stack::library, "libibverbs loads"),
    rule("stack.provider", stack::provider, "its provider opens it"),
    rule(
        "stack.namespace",
        stack::namespace,
        "the mode is shared, so every namespace sees every device",
    ),
    rule("stack.memlock", stack::memlock, "memory can be registered without limit"),
    rule("port.none_active", ports::none_active, "a port is active"),
    rule("port.down", ports::down, "its link is up"),
    rule("port.no_sm", ports::no_manager, "a subnet manager has configured it"),
    rule("port.rate", |facts| facts.among_siblings(ports::rate), "it is as fast as its siblings"),
    rule(
        "port.firmware",
        |facts| facts.among_siblings(ports::firmware),
        "its firmware is that of its siblings",
    ),
    rule("port.zero_guid", ports::zero_guid, "it has a GUID"),
    rule(
        "port.pcie",
        |facts| facts.among_siblings(pcie::check),
        "PCIe carries all that the card's ports do",
    ),
    rule("port.bond", bonds::check, "one RDMA device has all of the bond"),
    rule("roce.no_gid", roce::no_gid, "it has a GID"),
    rule("roce.link_local", roce::link_local, "it has an IP address"),
    rule("roce.stale_gid", roce::stale_gid, "its default GID matches its MAC address"),
    rule(
        "roce.shared_subnet",
        |facts| facts.among_siblings(roce::shared_subnet),
        "its packets leave by its own interface",
    ),
    rule("roce.mtu", |facts| facts.among_siblings(roce::mtu), "its MTU is that of its siblings"),
    rule("pkey.none_usable", partitions::none_usable, "it is a full member of a partition"),
    rule("pkey.index_0", partitions::index_0, "the key that programs take is a full member's"),
    rule("pkey.ipoib", partitions::ipoib, "its interface's partition is in its table"),
    rule("nccl.hca", |facts| libraries::devices(Nccl, facts), "NCCL takes it"),
    rule(
        "nccl.link_layers",
        |facts| libraries::link_layers(Nccl, facts),
        "NCCL takes ports of one kind",
    ),
    rule("nccl.subnets", |facts| libraries::subnets(Nccl, facts), "NCCL's ports share a subnet"),
    rule("nccl.gid", nccl::gid, "NCCL's GID is usable"),
    rule("nccl.pkey", nccl::pkey, "NCCL's key is usable"),
    rule("nccl.timeout", nccl::timeout, "NCCL rides out a lost packet"),
    rule("nccl.socket", nccl::socket, "NCCL has an interface to set up over"),
    rule("nccl.conf", nccl::settings_files, "NCCL reads its files as they were meant"),
    rule("ucx.devices", |facts| libraries::devices(Ucx, facts), "UCX takes it"),
    rule(
        "ucx.link_layers",
        |facts| libraries::link_layers(Ucx, facts),
        "UCX takes ports of one kind",
    ),
    rule("ucx.subnets", |facts| libraries::subnets(Ucx, facts), "UCX's ports share a subnet"),
    rule("ucx.gid", ucx::gid, "UCX's GID is usable"),
    rule("ucx.pkey", ucx::pkey, "UCX's key is usable"),
    rule("gpu.peer_memory", gpu::peer_memory, "nvidia_peermem is loaded"),
    rule("gpu.acs", gpu::acs, "no PCIe switch above it redirects peer traffic"),
    rule("gpu.numa", gpu::numa, "an active rail shares its NUMA node"),
    rule("gpu.near_rail", gpu::near_rail, "its nearest rail is up and in use"),
    rule("qos.nccl_priority", qos::nccl_priority, "NCCL's traffic has a priority with PFC"),
    rule(
        "qos.rails",
        |facts| facts.among_siblings(qos::rails),
        "its priorities are set as those of the other rails",
    ),
    rule("history.flaps", history::flaps, "its link has stayed up"),
    rule(
        "history.module",
        |facts| history::messages(facts, &[KernelEvent::Heat, KernelEvent::ModuleError]),
        "no adapter or module has been too hot or has failed",
    ),
    rule(
        "history.power",
        |facts| history::messages(facts, &[KernelEvent::SlotPower]),
        "no slot has lacked power",
    ),
    rule(
        "history.firmware",
        |facts| history::messages(facts, &[KernelEvent::Firmware]),
        "no firmware has failed",
    ),
    rule(
        "history.pcie",
        |facts| {
            history::messages(facts, &[KernelEvent::PcieCorrected, KernelEvent::PcieUncorrected])
        },
        "no adapter's PCIe link has had an error",
    ),
    rule("counters.errors", counters::errors, "its error counters are quiet"),
    rule("expect.ports", expected::ports, "it is as expected"),
    rule("expect.unused", expected::unused, "each threshold and each port to ignore applies"),
];
