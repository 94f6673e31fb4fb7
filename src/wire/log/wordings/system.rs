//! rdma-core and its tools, perftest, opensm, the kernel's drivers, and the storage systems.

use super::Meaning::{Fails, Harmless, Notes, Warns};
use super::{Table, effect, other, setup};
use crate::model::CmEventKind;
use crate::model::host::KernelEvent;
use crate::model::log::Effect::PeerGone;
use crate::model::log::OtherFault::Tcp;
use crate::model::log::SetupFault::{
    BadGid, Fork, LinkLayers, ManagementRefused, ManagementUnanswered, MemlockLimit, NoDevice,
    NoProvider, NoSubnetManager, PortDown, UnlikeModules, UnlikePeers, WrongDevice,
};
use crate::model::log::Symptom::{Call, Connection, Kernel, Setup, Silence, Vague};
use crate::model::log::Verb;

#[rustfmt::skip]
pub const TABLE: Table = &[
    // libibverbs and librdmacm
    (Warns(Setup(NoProvider)), &[
        "libibverbs*no userspace device-specific driver",
        "libibverbs*does not support the kernel ABI", "couldn't open config directory",
    ]),
    (setup(NoProvider), &[
        "Fatal: kernel ABI version", "libibverbs.so*cannot open shared object",
        "librdmacm.so*cannot open shared object", "libibverbs*IBVERBS_*not found",
    ]),
    (Notes(Setup(NoProvider)), &["couldn't load driver"]),
    (setup(NoDevice), &[
        "No IB devices found", "unable to get RDMA device list", "couldn't read uverbs ABI version",
        "Failed to get IB devices list",
    ]),
    (Warns(Setup(MemlockLimit)), &["RLIMIT_MEMLOCK is"]),
    (setup(Fork), &["!ibv_fork_init"]),
    (Harmless, &["fork()-safety requested but init failed"]),
    // perftest and the pingpongs
    (setup(NoDevice), &["Did not detect devices"]),
    (setup(WrongDevice), &[
        "IB device*not found", "IB device*wasn't found", "IB device can't be found",
    ]),
    (Fails(Call(Verb::OpenDevice, None)), &["Couldn't get context for"]),
    (setup(NoSubnetManager), &["Port number*state is Init"]),
    (setup(PortDown), &["Port number*state is"]),
    (setup(BadGid), &[
        "can't read sgid of index", "Could not get local gid",
        "Incompatibility issue with GID types",
        "GID: 00:00:00:00:00:00:00:00:00:00:00:00:00:00:00:00",
    ]),
    (other(Tcp), &["Unable to init the socket connection", "Couldn't listen to port"]),
    (effect(PeerGone), &[
        "Couldn't read remote address", "Failed to exchange data between server and clients",
        "Unable to read*socket/rdma_cm",
    ]),
    // infiniband-diags and opensm
    (setup(ManagementRefused), &[
        "can't open*MAD port", "!is ib_umad module loaded", "can't init UMAD library",
        "client_register for mgmt*failed", "Failed to register SMI agent",
        "Error from osm_opensm_bind", "osm_*bind*ERR ", "ERR 5424", "iberror*Failed to open",
    ]),
    (setup(ManagementUnanswered), &[
        "_do_madrpc failed", "ibwarn*recv failed", "ibwarn*MAD completed with error",
        "mad (*Attr*bad status*Connection timed out", "ERR 3113: MAD completed in error",
        "ERR 541*completed with error", "iberror*discover failed", "iberror*smp query",
    ]),
    (setup(NoSubnetManager), &[
        "sminfo: iberror", "can't resolve sm port", "multicast join failed*status -110",
    ]),
    (setup(UnlikePeers), &["multicast join failed*status -22", "ERR 1B12"]),
    (setup(PortDown), &["SM port is down"]),
    (setup(WrongDevice), &["Unable to find requested CA guid"]),
    (Harmless, &["ERR 1B11"]),
    // The kernel's drivers, beyond those of `kernel.rs`
    (Fails(Kernel(KernelEvent::Firmware)), &[
        "mlx4_core*Internal error detected", "mlx4_core*timed out",
        "mlx4_core *device is going to be reset", "irdma*HMC Error",
        "mlx5_core *Firmware over*pre-initializing", "mlx5_core*firmware internal error",
    ]),
    // mlx5 says so of an empty port too.
    (Notes(Kernel(KernelEvent::LinkDown)), &["mlx5_core *Cable unplugged"]),
    (setup(UnlikeModules), &[
        "Unknown symbol ib_", "Unknown symbol*rdma_", "version of symbol ib_",
        "version of symbol*rdma_",
    ]),
    (Fails(Vague), &[
        "mlx5_core*failed, status", "dump error cqe", "dump_cqe*error", "got completion with error",
    ]),
    // nvme-rdma and SPDK
    (Fails(Connection(CmEventKind::REJECTED)), &[
        "Connect rejected: status", "rdma connection establishment failed (-104)",
    ]),
    (Fails(Connection(CmEventKind::UNREACHABLE)), &["rdma connection establishment failed"]),
    (Fails(Silence), &["CQ transport error"]),
    // Lustre
    (Fails(Silence), &["Timed out RDMA with", "o2iblnd*Timed out tx"]),
    (setup(UnlikePeers), &["o2ib*has incompatible", "o2ib*rejected: consumer defined"]),
    (setup(PortDown), &["Can't query IPoIB interface"]),
    // 3FS
    (Warns(Setup(PortDown)), &["IBDevice*is not active"]),
    (Warns(Setup(NoDevice)), &["can't find available device"]),
    (setup(NoDevice), &["Failed to load verbs device list", "Failed to open all IBDevices"]),
    (Fails(Call(Verb::OpenDevice, None)), &["IBDevice failed to open"]),
    (Fails(Call(Verb::RegisterMemory, None)), &["failed to reg_mr"]),
    (Fails(Silence), &["IBSocket*accept timeout"]),
    (setup(LinkLayers), &["can't find match device to connect"]),
];
