//! The faults that are not RDMA's, and what any fault brings about on the other ranks.

use super::{Explanation, means};
use crate::model::log::{Effect, OtherFault};

const KERNELS_LOG: &str = "dmesg -T";
const GPUS: &str = "nvidia-smi";

pub fn explain(fault: OtherFault) -> Explanation {
    match fault {
        OtherFault::GpuMemory => means(
            "A rank ran out of GPU memory.",
            &[("The batch or the model is too large, or another process holds that memory.", GPUS)],
        ),
        OtherFault::HostMemory => means(
            "A process ran out of the host's memory, or of what its job or container may use.",
            &[("The job needs more memory than it asked for, or leaks it.", KERNELS_LOG)],
        ),
        OtherFault::GpuFailure => means(
            "A GPU failed, or was lost.",
            &[(
                "Its hardware, its memory, its power or its PCIe link has a fault.",
                "nvidia-smi -q",
            )],
        ),
        OtherFault::CudaError => means(
            "A call of CUDA or HIP failed on a rank's GPU.",
            &[
                (
                    "A kernel of the program has a bug, or the driver does not fit the CUDA \
                     version.",
                    GPUS,
                ),
                ("The GPU has failed, which the kernel logs as an Xid.", KERNELS_LOG),
            ],
        ),
        OtherFault::GpuBinding => means(
            "A rank has no GPU of its own.",
            &[("Two ranks took the same GPU, or there are more ranks than visible GPUs.", GPUS)],
        ),
        OtherFault::Nvlink => means(
            "The GPUs cannot reach each other over NVLink or PCIe.",
            &[
                (
                    "Fabric Manager is not running, or was restarted.",
                    "systemctl status nvidia-fabricmanager",
                ),
                (
                    "An NVLink is down, or the container hides the peer GPUs.",
                    "nvidia-smi nvlink -s",
                ),
            ],
        ),
        OtherFault::SharedMemory => means(
            "The ranks of one host could not get their shared memory.",
            &[
                (
                    "/dev/shm is too small or is full. A container's has 64 MiB by default.",
                    "df -h /dev/shm",
                ),
                (
                    "The ranks are in containers that share neither /dev/shm nor a namespace, or a \
                     logout has emptied it (RemoveIPC).",
                    "ls -l /dev/shm",
                ),
            ],
        ),
        OtherFault::Disk => {
            means("A rank could not use a file.", &[("A disk or a quota is full.", "df -h")])
        }
        OtherFault::OpenFiles => means(
            "A process has too many open files.",
            &[("Its limit (ulimit -n) is too low for so many peers.", "ulimit -n")],
        ),
        OtherFault::Tcp => means(
            "The ranks could not meet over TCP, which they do before any RDMA.",
            &[
                (
                    "The library took the wrong interface, such as a container bridge or the \
                     loopback, or was given a wrong address.",
                    "ip -brief address",
                ),
                (
                    "A firewall blocks the port, the port is taken, or the peer has ended.",
                    "ss -ltnp",
                ),
            ],
        ),
        OtherFault::Launch => means(
            "Not every rank started, or the ranks disagree on the job.",
            &[(
                "A rank never came, or hosts differ in a version, a rank's number or the size.",
                "env",
            )],
        ),
        OtherFault::UnlikeCollectives => means(
            "The ranks called different collectives, or with mismatched sizes.",
            &[(
                "The program's ranks took different paths, or have different data or settings.",
                "ibv explain LOG",
            )],
        ),
        OtherFault::Killed => means(
            "A rank was killed with SIGKILL.",
            &[(
                "The kernel's OOM killer ended it, as its host or container ran out of memory.",
                KERNELS_LOG,
            )],
        ),
        OtherFault::NodeLost => means(
            "The launcher lost a whole node.",
            &[("The node crashed or was restarted, or its management network failed.", "uptime")],
        ),
        OtherFault::Stopped => means(
            "The job or a rank was killed from outside.",
            &[
                ("It was cancelled or preempted, or lost its terminal.", "sacct -X"),
                ("The kernel's OOM killer ended it, as its host ran out of memory.", KERNELS_LOG),
            ],
        ),
        OtherFault::Crash => means(
            "A rank crashed.",
            &[("The program or one of its libraries has a bug.", "coredumpctl list")],
        ),
        OtherFault::ProgramError | OtherFault::Exception => means(
            "A rank's own code raised an exception.",
            &[("The program has a bug, or met bad data or a wrong setting.", "ibv explain LOG")],
        ),
    }
}

pub fn explain_effect(effect: Effect) -> Explanation {
    const NETWORK: (&str, &str) = ("A link or an adapter failed.", "ibv doctor --since 24h");
    const DEATH: (&str, &str) = ("A rank died, and its own log says why.", KERNELS_LOG);
    match effect {
        Effect::Timeout => means(
            "A rank waited in vain for the others. That does not tell why they did not come.",
            &[NETWORK, ("A rank was slow or stuck, or skipped a collective.", "ibv ps"), DEATH],
        ),
        Effect::PeerGone => {
            means("A peer closed its connection, so it had failed first.", &[DEATH, NETWORK])
        }
        Effect::CrashInLibrary => means(
            "A rank crashed within an RDMA library.",
            &[("The libraries do not fit each other or the driver.", "ibv doctor"), NETWORK],
        ),
        Effect::LibraryError | Effect::Exit => {
            means("A rank failed, and did not say why.", &[NETWORK, DEATH])
        }
    }
}
