//! What a program found missing or wrong before it could send.

use super::calls::{GPU_MEMORY, LOCKED_MEMORY, NO_DEVICE, WRONG_GID};
use super::{Explanation, means};
use crate::model::log::SetupFault;

pub fn explain(fault: SetupFault) -> Explanation {
    match fault {
        SetupFault::NoDevice => NO_DEVICE,
        SetupFault::WrongDevice => means(
            "The device name that the program was given matches no usable device on this host.",
            &[
                (
                    "The setting, such as UCX_NET_DEVICES or NCCL_IB_HCA, has a wrong name: the \
                     adapter has another name here, or was renamed.",
                    "ibv devices",
                ),
                ("The container lacks the device, or its port is not active.", "ibv doctor"),
            ],
        ),
        SetupFault::NoProvider => means(
            "libibverbs, or its provider for this adapter, is missing or does not fit the driver.",
            &[
                ("The host or the container's image lacks rdma-core's packages.", "ibv doctor"),
                (
                    "The libraries and the kernel's modules are of different releases of \
                     rdma-core or OFED.",
                    "ibv doctor",
                ),
            ],
        ),
        SetupFault::UnlikeModules => means(
            "A kernel module cannot load, because it does not match the RDMA core that is loaded.",
            &[(
                "A vendor's OFED has replaced that core, and the module was built against the \
                 kernel's own, or the other way round.",
                "modinfo -n ib_core",
            )],
        ),
        SetupFault::NoFabricProvider => means(
            "libfabric found no provider that can drive a device here, such as an EFA device.",
            &[
                (
                    "There is no EFA device: it is not attached to the instance, or the container \
                     lacks /dev/infiniband.",
                    "ibv doctor",
                ),
                (
                    "FI_PROVIDER names a provider that is not installed, or is for another \
                     adapter.",
                    "fi_info -l",
                ),
                LOCKED_MEMORY,
            ],
        ),
        SetupFault::WrongFabricProvider => means(
            "libfabric chose a provider, and that provider could not open the adapter.",
            &[
                ("It is the wrong provider for this adapter, as PSM3 is for most.", "fi_info -l"),
                LOCKED_MEMORY,
                ("The device is closed to this user, or its contexts are used up.", "ibv doctor"),
            ],
        ),
        SetupFault::NoTransport => means(
            "The library has no transport by which to reach its peer.",
            &[
                (
                    "UCX_TLS, UCX_NET_DEVICES or the list of MPI's transports leaves out all that \
                     this host has.",
                    "ucx_info -d",
                ),
                (
                    "One host has no usable RDMA device, or its library was built without verbs.",
                    "ibv doctor",
                ),
                (
                    "The two ends' ports are on different subnets or link layers.",
                    "ibv pingpong PEER",
                ),
            ],
        ),
        SetupFault::PortDown => means(
            "The port is not active.",
            &[
                ("Its link is down, or the program took a port that has no cable.", "ibv devices"),
                ("No subnet manager has configured it.", "ibv doctor"),
            ],
        ),
        SetupFault::NoSubnetManager => means(
            "No subnet manager answers on this port's subnet.",
            &[
                (
                    "None runs, on a switch or as opensm, or it cannot reach this port.",
                    "ibv doctor",
                ),
                ("It is overloaded, or is handing over to another.", "ibv fabric"),
            ],
        ),
        SetupFault::ManagementRefused => means(
            "The port could not be opened for subnet management, which a subnet manager and the \
             diagnostic tools need.",
            &[
                (
                    "The module ib_umad is not loaded, or this user or container may not open \
                     /dev/infiniband/umad*.",
                    "ibv doctor",
                ),
                (
                    "The port has no QP0: it is on Ethernet, is a virtual function, or leaves that \
                     to an SMI device.",
                    "ibv devices",
                ),
                ("Another subnet manager already runs on this port.", "ibv ps"),
            ],
        ),
        SetupFault::ManagementUnanswered => means(
            "A node of the subnet did not answer a management datagram, or refused it.",
            &[
                ("That node's firmware hangs, or a link on the way is bad or down.", "ibv fabric"),
                ("This port is not active, or no subnet manager has given it a LID.", "ibv doctor"),
                (
                    "A management key or a virtual function's limits keep this host out.",
                    "ibv devinfo",
                ),
            ],
        ),
        SetupFault::BadGid => means("The port has no GID at that index.", &[WRONG_GID]),
        SetupFault::Partition => means(
            "The port has no P_Key that the program can use.",
            &[("The subnet manager has not made it a full member of that partition.", "ibv pkey")],
        ),
        SetupFault::LinkLayers => means(
            "The program paired ports that cannot talk to each other.",
            &[
                (
                    "It uses InfiniBand and RoCE ports together, such as a storage or management \
                     adapter.",
                    "ibv devices",
                ),
                ("Their addresses are of different IP versions or subnets.", "ibv gid"),
            ],
        ),
        SetupFault::UnlikePeers => means(
            "Two ends disagree on their devices or their settings.",
            &[
                ("One host lacks an adapter, or has a port down.", "ibv doctor"),
                (
                    "The hosts differ in a version, an MTU or a module's parameters.",
                    "ibv diff SNAPSHOTS",
                ),
            ],
        ),
        SetupFault::MemlockLimit => {
            means("This process may lock too little memory, and RDMA needs to.", &[LOCKED_MEMORY])
        }
        SetupFault::GpuDirect => means(
            "The adapter cannot use the GPU's memory, as GPUDirect RDMA needs.",
            &[GPU_MEMORY, ("The library was built without CUDA or ROCm.", "ucx_info -d")],
        ),
        SetupFault::DirectVerbs => means(
            "The library could not drive the adapter directly, through DevX or from a GPU (IBGDA).",
            &[
                (
                    "The process lacks the rights to map the adapter's doorbell pages, as in a \
                     container that is not privileged.",
                    "ibv doctor",
                ),
                (
                    "NVIDIA's driver lacks PeerMappingOverride=1, and there is no GDRCopy.",
                    "grep RegistryDwords /proc/driver/nvidia/params",
                ),
                (
                    "The adapter, its firmware or a virtual function lacks the feature.",
                    "ibv devinfo -v",
                ),
                LOCKED_MEMORY,
            ],
        ),
        SetupFault::Fork => means(
            "The program forks or may fork, and its registered memory cannot be made safe for \
             that.",
            &[(
                "Fork support is off, meets huge pages, or was asked for too late, when memory was \
                 already registered. Linux needs none from version 5.13.",
                "uname -r",
            )],
        ),
        SetupFault::Openib => means(
            "Open MPI's old openib component could not use an adapter. That is harmless where UCX \
             carries the job.",
            &[(
                "Open MPI was built without UCX, and so falls back to TCP.",
                "ompi_info --param pml ucx",
            )],
        ),
    }
}
