//! UCX, libfabric with EFA and PSM, Mooncake and NIXL.

use super::Meaning::{Fails, Harmless, Notes, Warns};
use super::{Table, effect, other, setup};
use crate::model::log::Effect::{LibraryError, PeerGone, Timeout};
use crate::model::log::OtherFault::{SharedMemory, Tcp};
use crate::model::log::SetupFault::{
    BadGid, DirectVerbs, Fork, GpuDirect, LinkLayers, MemlockLimit, NoDevice, NoFabricProvider,
    NoProvider, NoTransport, Partition, PortDown, UnlikePeers, WrongDevice, WrongFabricProvider,
};
use crate::model::log::Symptom::{Call, Completion, Connection, Setup, Silence, Vague};
use crate::model::log::Verb;
use crate::model::{CmEventKind, WcStatus};

#[rustfmt::skip]
pub const TABLE: Table = &[
    // UCX
    (setup(WrongDevice), &["device*not available, please use one or more of"]),
    (Warns(Setup(NoTransport)), &["transport*not available, please use one or more of"]),
    (Harmless, &[
        "transport*cuda*not available, please use",
        "transport*'gdr_copy'*not available, please use",
        "transport*'knem'*not available, please use", "transport*'xpmem'*not available, please use",
    ]),
    (setup(NoTransport), &[
        "no usable transports/devices", "ERROR no*transport to", "Destination is unreachable",
    ]),
    (Fails(Silence), &["Endpoint timeout", "unhandled timeout error"]),
    (Fails(Connection(CmEventKind::REJECTED)), &["Operation rejected by remote peer"]),
    (setup(MemlockLimit), &["failed*Please set max locked memory"]),
    (setup(GpuDirect), &["failed to register address*(cuda", "failed to register address*(rocm"]),
    (Fails(Call(Verb::RegisterMemory, None)), &[
        "failed to register user buffer", "failed to register address",
    ]),
    (setup(DirectVerbs), &["mlx5dv_devx_*failed", "DEVX*UAR*failed"]),
    (setup(BadGid), &["invalid gid[", "failed to find a gid", "failed to parse gid type"]),
    (setup(Partition), &["ERROR there is no valid pkey", "unable to find specified pkey"]),
    (other(SharedMemory), &[
        "Shared memory error", "shmget*failed", "mm_posix.c*ERROR", "mm_sysv.c*ERROR",
        "process_vm_*Operation not permitted", "process_vm_*failed",
    ]),
    (other(Tcp), &["sock.c*ERROR*connect*failed"]),
    (effect(PeerGone), &["Connection reset by remote peer"]),
    (effect(LibraryError), &["UCX  ERROR"]),
    (Harmless, &[
        "UCX  WARN*unused env", "UCX  WARN*was not returned to mpool",
        "UCX  WARN*unexpected tag-receive descriptor", "ibv_fork_init() was disabled or failed",
        "UCX  WARN*UCP*version is incompatible", "SRQ-attached QP*was flushed",
    ]),
    // libfabric
    (setup(NoFabricProvider), &[
        "fi_getinfo*No data available", "fi_getinfo: -61", "fi_getinfo*failed*-61",
    ]),
    (Harmless, &["<warn>*fi_getinfo: provider*returned -61"]),
    (Fails(Silence), &[
        "Unresponsive remote", "Unresponsive receiver", "Unreachable remote",
        "!not reachable by the EFA device",
    ]),
    (Fails(Completion(WcStatus::RNR_RETRY_EXC_ERR)), &["!Destination resource not ready"]),
    (Fails(Completion(WcStatus::LOC_PROT_ERR)), &["Local memory registration is invalid"]),
    (Fails(Completion(WcStatus::REM_ACCESS_ERR)), &["Remote memory registration is invalid"]),
    (Fails(Completion(WcStatus::WR_FLUSH_ERR)), &["!Flushed during queue pair destroy"]),
    (effect(PeerGone), &["!Bad queue pair (QP) number"]),
    (Warns(Setup(GpuDirect)), &["Failed to register*buffer with the EFA device"]),
    (setup(Fork), &["to the fork() system call", "fork support and huge pages is not supported"]),
    (setup(WrongFabricProvider), &[
        "PSM*can't open*unit", "Unable to initialize verbs NIC", "assign_context command failed",
        "Driver initialization failure on /dev/",
    ]),
    (setup(NoDevice), &["PSM*no*units are available"]),
    (Notes(Setup(NoDevice)), &["hfi_wait_for_device*failed to appear"]),
    (setup(PortDown), &["PSM*no*units are active", "Port state is not active"]),
    (setup(WrongDevice), &["Couldn't find any unfiltered units", "Invalid Device Unit ID"]),
    (setup(LinkLayers), &["Mismatched address format", "Mismatched protocol: remote EP"]),
    (setup(Partition), &["Can't get a valid pkey"]),
    (Fails(Silence), &["Detected connection timeout"]),
    // Mooncake and NIXL
    (setup(NoDevice), &["No available RNIC", "No RDMA devices found"]),
    (Warns(Setup(NoDevice)), &["Topology discovery complete. Found 0 HCAs"]),
    (Warns(Setup(PortDown)), &["Device*port not active", "Context is not active"]),
    (setup(BadGid), &["GID is NULL", "No suitable GID found", "Failed to query GID"]),
    (setup(GpuDirect), &[
        "required for GPU RDMA without nvidia-peermem", "!VRAM*detected as host by UCX",
        "UCX CUDA support was not found",
    ]),
    (Warns(Setup(NoProvider)), &["accelerated IB support was not found"]),
    (setup(WrongDevice), &["Peer NIC*not found"]),
    (setup(UnlikePeers), &["Rejected handshake request by peer", "received packet mismatch"]),
    (Fails(Vague), &["Cannot make connection for endpoint", "Failed to open device*with GID "]),
    (other(Tcp), &["cannot start handshake daemon", "SocketHandShakePlugin*connect*refused"]),
    (effect(Timeout), &["Sync batch data transfer timeout"]),
    (effect(PeerGone), &["!NIXL_ERR_REMOTE_DISCONNECT"]),
    (effect(LibraryError), &["!NIXL_ERR_", "backend creation failed"]),
];
