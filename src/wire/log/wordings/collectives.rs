//! NCCL and RCCL, aws-ofi-nccl, NVSHMEM, DeepEP and gloo.

use super::Meaning::{Context, Fails, Harmless, Notes, Warns};
use super::{
    Context::{OverRdma, OverTcp, WithinAHost},
    Table, effect, other, setup,
};
use crate::model::log::Effect::{LibraryError, PeerGone, Timeout};
use crate::model::log::OtherFault::{
    CudaError, GpuBinding, GpuMemory, Launch, Nvlink, SharedMemory, Tcp, UnlikeCollectives,
};
use crate::model::log::SetupFault::{
    BadGid, DirectVerbs, GpuDirect, LinkLayers, NoDevice, NoFabricProvider, NoProvider,
    UnlikePeers, WrongDevice,
};
use crate::model::log::Symptom::{Call, Setup, Silence, Vague};
use crate::model::log::Verb;

#[rustfmt::skip]
pub const TABLE: Table = &[
    // NCCL and RCCL
    (Context(WithinAHost), &["nNodes 1 ", " via SHM", " via P2P/"]),
    (Context(OverTcp), &[" via NET/Socket"]),
    (Context(OverRdma), &[
        "Using network IB", "Using network AWS Libfabric", "Using network Libfabric",
        "Using network UCX",
    ]),
    (Notes(Setup(NoDevice)), &["NET/IB : No device found"]),
    (Notes(Setup(NoProvider)), &[
        "Failed to open libibverbs.so", "NCCL WARN dlvsym failed on ibv_",
    ]),
    (Notes(Setup(GpuDirect)), &[
        "GPU Direct RDMA Disabled for HCA*(no module)", "NCCL WARN*GDRDMA not enabled",
    ]),
    (Fails(Call(Verb::OpenDevice, None)), &["NET/IB : Unable to open device"]),
    (setup(NoDevice), &[
        "Error: network IB not found", "Error: network*Libfabric not found",
        "Failed to initialize any NET plugin",
    ]),
    (setup(UnlikePeers), &["NCCL WARN*Detected mixed local Net device counts"]),
    (setup(LinkLayers), &[
        "NCCL WARN*incompatible devices", "NCCL WARN*device is incompatible with the local",
    ]),
    (setup(BadGid), &["failed in ncclIbRoceGetVersionNum"]),
    (setup(GpuDirect), &["Peermem is not supported"]),
    (other(Tcp), &[
        "NCCL WARN*no socket interface found", "Bootstrap : no socket interface found",
        "NCCL WARN*No IP interface found", "NCCL WARN*no interface found",
        "NCCL WARN*No usable listening interface", "Net : Connect to*failed",
        "socket*Connect to*failed", "socketPollConnect*Connect*errno", "socket*connect*exceeded",
        "NCCL WARN*socketPollConnect", "Call to connect failed", "Call to bind failed",
    ]),
    (other(SharedMemory), &[
        "Error while*shared memory segment", "failed to extend /dev/shm",
        "failed to create shared memory", "posix_fallocate failed",
    ]),
    (other(GpuBinding), &[
        "Duplicate GPU detected", "NCCL WARN*Multiple Ranks are using the same GPU",
    ]),
    (other(GpuMemory), &[
        "Cuda failure*out of memory", "Failed to CUDA calloc", "HIP failure*out of memory",
    ]),
    (other(CudaError), &[
        "Cuda failure", "HIP failure", "ncclUnhandledCudaError", "unhandled cuda error",
    ]),
    (other(Nvlink), &[
        "Failed to bind NVLink SHARP", "nvls.cc*Cuda failure", "failed to open CUDA IPC handle",
        "NCCL WARN*MNNVL*not",
    ]),
    (other(Launch), &[
        "Mismatched NCCL version", "Bootstrap Root : rank*already checked in",
        "Bootstrap Root : mismatch",
    ]),
    (other(UnlikeCollectives), &[
        "collective mismatch", "NCCL WARN*message truncated",
        "Detected mismatch between collectives",
    ]),
    (effect(PeerGone), &[
        "Connection closed by remote peer", "Call to recv from*failed", "socketProgress*failed",
        "ncclRemoteError", "remote process exited or there was a network error",
    ]),
    (effect(LibraryError), &[
        "NCCL WARN", "ncclSystemError", "ncclInternalError", "NCCL error", "Test NCCL failure",
    ]),
    (Harmless, &[
        "NCCL WARN*Connection closed by localRank", "NCCL WARN*mismatched physical devices",
        "NCCL WARN*Missing \"iommu=pt\"", "NCCL WARN*NUMA auto balancing",
        "NCCL WARN*HSA_FORCE_FINE_GRAIN_PCIE", "Could not find a path for pattern",
        "Could not find real path of", "Failed to open libmlx5.so",
        "non-fatal async event: port active", "NCCL WARN*event*client reregistration",
        "NCCL WARN*event*communication established", "NCCL WARN*wrong magic",
    ]),
    // aws-ofi-nccl
    (Context(OverRdma), &["Selected Provider is efa"]),
    (setup(NoFabricProvider), &[
        "NET/OFI No eligible providers", "Unable to find a protocol that worked",
        "NET/OFI Couldn't find any optimal provider",
    ]),
    (Notes(Setup(NoFabricProvider)), &[
        "aws-ofi-nccl initialization failed", "NET/OFI Only EFA provider is supported",
        "NET/OFI Selected Provider is tcp", "NET/OFI Selected Provider is sockets",
    ]),
    (Fails(Vague), &["NET/OFI*completed with error"]),
    (setup(GpuDirect), &[
        "NET/OFI GDR disabled on GDR-supported", "Unable to register memory (type = 2)",
    ]),
    (Harmless, &["Could not load libgdrapi", "Failed to initialize GDRCopy"]),
    // NVSHMEM and DeepEP
    (setup(GpuDirect), &[
        "nv_peer_mem*nvidia_peermem detected",
        "cannot allocate buffer on the specified memory type",
    ]),
    (setup(DirectVerbs), &[
        "init failed for transport: IBGDA", "cannot allocate mlx5dv_devx", "ibgda_*failed",
        "ibgda.cpp*non-zero status", "no active IB device that supports GPU-initiated",
    ]),
    (Warns(Setup(DirectVerbs)), &[
        "cudaHostRegister with IoMemory failed", "with GPU as handler failed",
    ]),
    (setup(NoDevice), &["no active IB device found", "get_device_list failed"]),
    (setup(NoProvider), &["Unable to dlopen libibverbs"]),
    (setup(WrongDevice), &["not find user specified HCA name"]),
    (Warns(Vague), &["init failed for remote transport"]),
    (Fails(Vague), &[
        "connect EPS failed", "ep_connect failed", "Unable to initialize any transports",
        "building transport map failed",
    ]),
    (Fails(Silence), &[
        "DeepEP*timeout (RDMA", "DeepEP*RDMA receiver timeout", "DeepEP*RDMA sender*timeout",
    ]),
    (other(Launch), &["Bootstrap plugin init failed", "bootstrap_init failed"]),
    (effect(Timeout), &["DeepEP*timeout"]),
    (effect(LibraryError), &["non-zero status: "]),
    // gloo
    (setup(NoDevice), &["!No ibverbs devices present"]),
    (setup(WrongDevice), &["Unable to find device named"]),
    (other(Tcp), &[
        "connectFullMesh failed", "Unable to find address for", "Unable to find interface for",
        "gloo*timed out connecting", "gloo*connect*refused",
    ]),
    (other(UnlikeCollectives), &["!op.preamble.length <= op.nbytes"]),
    (effect(PeerGone), &["Connection closed by peer", "gloo*Read error"]),
    (effect(Timeout), &["Timed out waiting*operation to complete"]),
];
