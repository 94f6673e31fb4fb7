//! Open MPI, Intel MPI, MPICH and MVAPICH.

use super::Meaning::{Fails, Harmless, Notes, Warns};
use super::{Table, effect, other, setup};
use crate::model::WcStatus;
use crate::model::log::Effect::{Exit, LibraryError};
use crate::model::log::OtherFault::{Launch, NodeLost, Tcp};
use crate::model::log::SetupFault::{
    BadGid, LinkLayers, MemlockLimit, NoDevice, NoFabricProvider, NoTransport, Openib, PortDown,
    UnlikePeers, WrongDevice, WrongFabricProvider,
};
use crate::model::log::Symptom::{Call, Completion, Setup, Vague};
use crate::model::log::Verb;

/// From the first lines of Open MPI's help texts, which go on to a rule of dashes.
/// They have no `*`.
#[rustfmt::skip]
pub const HELP_TEXTS: Table = &[
    (Fails(Completion(WcStatus::RETRY_EXC_ERR)), &[
        "The InfiniBand retry count between two MPI processes",
    ]),
    (Fails(Completion(WcStatus::RNR_RETRY_EXC_ERR)), &[
        "The OpenFabrics \"receiver not ready\" retry count",
    ]),
    (setup(MemlockLimit), &["The OpenFabrics (openib) BTL failed to register memory"]),
    (Fails(Call(Verb::CreateQueue, None)), &["A process failed to create a queue pair"]),
    (Warns(Setup(PortDown)), &[
        "WARNING: There is at least one non-excluded",
        "WARNING: There is at least one OpenFabrics device found",
    ]),
    (setup(WrongDevice), &["One or more nonexistent OpenFabrics devices"]),
    (setup(BadGid), &["Open MPI tried to use a GID index"]),
    (setup(LinkLayers), &["two different OpenFabrics transport types"]),
    (setup(UnlikePeers), &["receive queue configuration for the OpenFabrics devices"]),
    (setup(NoTransport), &["At least one pair of MPI processes are unable to reach"]),
    (setup(WrongFabricProvider), &["Open MPI failed an OFI Libfabric library call"]),
    (setup(PortDown), &["PSM2 was unable to open an endpoint"]),
    (Fails(Vague), &[
        "The OpenFabrics (openib) BTL failed to initialize",
        "The OpenFabrics stack has reported a network error event",
    ]),
    (Notes(Setup(Openib)), &[
        "error initializing an OpenFabrics device",
        "By default, for Open MPI 4.0 and later, infiniband ports",
        "WARNING: No preset parameters were found", "No OpenFabrics connection schemes reported",
        "WARNING: There are more than one active ports",
        "your OpenFabrics subsystem is configured to only",
    ]),
    (Notes(Setup(NoDevice)), &["A high-performance Open MPI point-to-point messaging module"]),
    (other(Tcp), &[
        "Open MPI failed to TCP connect", "WARNING: Open MPI accepted a TCP connection",
        "Open MPI detected an inbound MPI TCP connection",
    ]),
    (other(NodeLost), &["RTE has lost communication with a remote daemon"]),
    (other(Launch), &["RTE was unable to reliably start", "RTE daemon has unexpectedly failed"]),
];

#[rustfmt::skip]
pub const TABLE: Table = &[
    (setup(MemlockLimit), &["!allocate some locked memory"]),
    (setup(UnlikePeers), &["selected pml*but peer*selected pml"]),
    (setup(NoTransport), &["PML ucx cannot be selected"]),
    (setup(NoFabricProvider), &[
        "OFI addrinfo() failed", "OFI fi_getinfo() failed", "ofid_getinfo*No data available",
    ]),
    (setup(WrongFabricProvider), &[
        "OFI endpoint open failed", "OFI fi_open domain failed",
        "OFI get address vector map failed", "OFI EP enable failed",
    ]),
    (setup(NoDevice), &[
        "fabric is not available and fallback fabric is not enabled", "No IB device found",
    ]),
    (setup(PortDown), &["No active HCAs found"]),
    (Fails(Vague), &["OFI poll failed", "Failed to create UCP worker"]),
    (effect(LibraryError), &[
        "Fatal error in*MPI_", "An error occurred in MPI_", "ucp_ep_create*failed",
        "ucx send failed", "Failed to resolve UCX endpoint",
    ]),
    (effect(Exit), &["MPI_ABORT was invoked", "exited with non-zero status"]),
    (Harmless, &["sent help message", "orte_base_help_aggregate*error messages"]),
];
