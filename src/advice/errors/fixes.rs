//! What to do about a logged error, if its likeliest cause is the one. A log proves no cause, so
//! each of these is for the job alone, or waits for what the next command shows.

use libc::{
    EAGAIN, EFAULT, EHOSTUNREACH, EINVAL, EIO, ENETUNREACH, ENODATA, ENODEV, ENOMEM, EOPNOTSUPP,
    EPERM, EREMOTEIO, ETIMEDOUT,
};

use super::kernel;
use crate::model::log::{OtherFault, SetupFault, Symptom, Verb};
use crate::model::{CmEventKind, WcStatus};

pub const TELL_MORE: &str = "run the job again with these settings, so that its libraries say what \
    failed and which rank was late:\n  export NCCL_DEBUG=INFO UCX_LOG_LEVEL=diag FI_LOG_LEVEL=warn \
    TORCH_NCCL_TRACE_BUFFER_SIZE=2000 TORCH_NCCL_DUMP_ON_TIMEOUT=1";

const RAISE_MEMLOCK: &str = "raise the memlock limit where the ranks start: LimitMEMLOCK=infinity \
    for slurmd, --ulimit memlock=-1 for Docker, IPC_LOCK in a pod, or in the job's script:\n  \
    ulimit -l unlimited";
const PASS_DEVICES: &str = "in a container, pass /dev/infiniband in and install rdma-core's \
    providers; otherwise do as ibv doctor says there";
const CHOOSE_GID: &str = "unset NCCL_IB_GID_INDEX and its like, or give an index that ibv gid \
    shows as RoCE v2 with an IP address";
const ALLOW_GPU: &str = "load nvidia-peermem, or use NVIDIA's open kernel modules for dma-buf; \
    ibv doctor there says which applies";
const ASK_DOCTOR: &str = "do as the next command says";

pub fn fix(symptom: Symptom) -> &'static str {
    match symptom {
        Symptom::Completion(WcStatus::RETRY_EXC_ERR) | Symptom::Silence => {
            "if the peer's link dropped, keep jobs off that host until its cable is mended; if the \
             two never talk, mend the route, the GID or the MTU that pingpong names"
        }
        Symptom::Connection(CmEventKind::REJECTED) => {
            "start the server or the target on the peer, or connect to the port that it listens on"
        }
        Symptom::Call(_, Some(EIO | EREMOTEIO)) => ASK_DOCTOR,
        Symptom::Call(Verb::OpenDevice, _) => PASS_DEVICES,
        Symptom::Call(Verb::RegisterMemory, Some(EFAULT | EINVAL | EOPNOTSUPP)) => ALLOW_GPU,
        Symptom::Call(
            Verb::RegisterMemory | Verb::CreateQueue,
            None | Some(ENOMEM | EPERM | EAGAIN),
        ) => RAISE_MEMLOCK,
        Symptom::Call(Verb::Connect, Some(ETIMEDOUT | EHOSTUNREACH | ENETUNREACH)) => {
            "if the two ports are on different rails, route between the rails, or keep the job on \
             like ones with NCCL_CROSS_NIC=0"
        }
        Symptom::Call(Verb::Connect, None | Some(EINVAL | ENODEV | ENODATA)) => CHOOSE_GID,
        Symptom::Kernel(event) => kernel::fix(event),
        Symptom::Setup(fault) => of_setup(fault),
        Symptom::Other(fault) => of_other(fault),
        Symptom::Effect(_) => TELL_MORE,
        _ => ASK_DOCTOR,
    }
}

fn of_setup(fault: SetupFault) -> &'static str {
    match fault {
        SetupFault::NoDevice => PASS_DEVICES,
        SetupFault::WrongDevice => {
            "give the job the names that ibv devices shows there, or no name at all"
        }
        SetupFault::NoProvider => {
            "install libibverbs and its providers, of the release that fits the host's driver"
        }
        SetupFault::UnlikeModules => {
            "rebuild the module against that core, or install the one that comes with the same OFED"
        }
        SetupFault::NoFabricProvider => {
            "attach the EFA devices and pass /dev/infiniband in, in a pod by requesting \
             vpc.amazonaws.com/efa; on other adapters, correct FI_PROVIDER"
        }
        SetupFault::WrongFabricProvider => {
            "choose another provider with FI_PROVIDER or I_MPI_OFI_PROVIDER: verbs or mlx for \
             RDMA, or tcp to do without"
        }
        SetupFault::NoTransport | SetupFault::LinkLayers => {
            "name only the rails in the job's settings, as ibv doctor --env prints them, and \
             unset UCX_TLS"
        }
        SetupFault::PortDown => {
            "use a port that is active, or mend this one's cable and switch port"
        }
        SetupFault::NoSubnetManager => {
            "ask who runs the subnet manager; start opensm only if the subnet has none"
        }
        SetupFault::ManagementRefused => {
            "run it as root with ib_umad loaded, on an InfiniBand port's physical function"
        }
        SetupFault::BadGid => CHOOSE_GID,
        SetupFault::Partition => "give the job a P_Key that ibv pkey shows with full membership",
        SetupFault::MemlockLimit => RAISE_MEMLOCK,
        SetupFault::GpuDirect => ALLOW_GPU,
        SetupFault::DirectVerbs => {
            "give the container the capabilities that the library asks for, or let the job do \
             without: NVSHMEM_IB_ENABLE_IBGDA=0, UCX_IB_MLX5_DEVX=n"
        }
        SetupFault::Fork => {
            "start the job with these settings:\n  export RDMAV_FORK_SAFE=1 FI_EFA_FORK_SAFE=1 \
             FI_EFA_USE_HUGE_PAGE=0"
        }
        SetupFault::Openib => {
            "let UCX carry the job:\n  export OMPI_MCA_pml=ucx OMPI_MCA_btl='^openib'"
        }
        SetupFault::ManagementUnanswered | SetupFault::UnlikePeers => ASK_DOCTOR,
    }
}

fn of_other(fault: OtherFault) -> &'static str {
    match fault {
        OtherFault::GpuMemory => "use a smaller batch size, or shard the model over more GPUs",
        OtherFault::HostMemory | OtherFault::Killed => {
            "if the kernel's log has an OOM kill, ask for more memory, or use fewer loaders"
        }
        OtherFault::GpuFailure => {
            "keep jobs off that host until its GPU has been reset or replaced"
        }
        OtherFault::CudaError => "find the call that fails:\n  export CUDA_LAUNCH_BLOCKING=1",
        OtherFault::GpuBinding => {
            "start one rank for each GPU, and let each take the GPU of its local rank"
        }
        OtherFault::Nvlink => {
            "have Fabric Manager restarted once the host is idle; until then, try \
             NCCL_NVLS_ENABLE=0"
        }
        OtherFault::SharedMemory => {
            "give the container more: --shm-size=16g for Docker, or in a pod an emptyDir of medium \
             Memory at /dev/shm"
        }
        OtherFault::Disk => "make room, or write to another file system",
        OtherFault::OpenFiles => "raise the limit in the job's script:\n  ulimit -n hard",
        OtherFault::Tcp => {
            "name an interface by which all hosts reach each other, in NCCL_SOCKET_IFNAME and \
             GLOO_SOCKET_IFNAME; check MASTER_ADDR, its port and the firewall too"
        }
        OtherFault::Launch => {
            "start every rank with the same software, size and address, and a number of its own"
        }
        OtherFault::UnlikeCollectives => {
            "find the call that differs:\n  export TORCH_DISTRIBUTED_DEBUG=DETAIL"
        }
        OtherFault::NodeLost => "see why that node went away before you run on it again",
        OtherFault::Stopped => {
            "see who ended the job, and ask for more memory if it was the OOM killer"
        }
        OtherFault::Crash | OtherFault::ProgramError | OtherFault::Exception => {
            "mend the program; the lines around this one show where it failed"
        }
    }
}
