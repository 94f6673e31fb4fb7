//! What fails a job apart from its network: PyTorch, CUDA, Python, the launchers and the kernel.

use super::Meaning::Harmless;
use super::{Table, effect, other};
use crate::model::log::Effect::{CrashInLibrary, Exit, PeerGone, Timeout};
use crate::model::log::OtherFault::{
    Crash, CudaError, Disk, GpuBinding, GpuFailure, GpuMemory, HostMemory, Killed, Launch,
    NodeLost, Nvlink, OpenFiles, SharedMemory, Stopped, Tcp, UnlikeCollectives,
};

#[rustfmt::skip]
pub const TABLE: Table = &[
    (other(GpuMemory), &[
        "CUDA out of memory", "HIP out of memory", "CUDA error: out of memory",
        "torch*OutOfMemoryError", "CUDA_ERROR_OUT_OF_MEMORY", "cudaErrorMemoryAllocation",
        "RESOURCE_EXHAUSTED: Out of memory", "CUBLAS_STATUS_ALLOC_FAILED",
        "!OOM when allocating tensor",
    ]),
    (other(HostMemory), &[
        "oom-kill", "oom_kill", "OOMKilled", "Out of memory: Killed process",
        "task*: Out Of Memory", "MemoryError", "what():*std::bad_alloc",
        "DefaultCPUAllocator: can't allocate memory", "killed due to*memory",
        "exceeded*memory limit",
    ]),
    (other(GpuFailure), &[
        "NVRM: Xid ", "uncorrectable ECC error", "!GPU is lost", "CUDA_ERROR_ECC",
        "Unable to determine the device handle for GPU", "HW Exception by GPU",
    ]),
    (other(Nvlink), &[
        "uncorrectable NVLink error", "!system not yet initialized",
        "!peer access is not supported", "!Invalid access of peer GPU memory",
    ]),
    (other(GpuBinding), &[
        "!invalid device ordinal", "!busy or unavailable", "!No CUDA GPUs are available",
    ]),
    (other(CudaError), &[
        "CUDA error", "HIP error", "CUDA_ERROR_", "!illegal memory access", "!CUDNN_STATUS_",
        "!CUDA driver version is insufficient", "!Memory access fault by GPU",
        "!nvmlDeviceGet*failed",
    ]),
    // These Xids are mostly a program's own faults.
    (other(CudaError), &["NVRM: Xid *): 13,", "NVRM: Xid *): 31,", "NVRM: Xid *): 43,"]),
    (other(SharedMemory), &[
        "/dev/shm*No space left", "!insufficient shared memory", "!out of shared memory",
        "Bus error", "SIGBUS", "exitcode: -7",
    ]),
    (other(Disk), &[
        "No space left on device", "Disk quota exceeded", "!Stale file handle",
        "PytorchStreamWriter failed",
    ]),
    (other(OpenFiles), &["Too many open files"]),
    (other(UnlikeCollectives), &[
        "!DDP expects same model across all ranks", "!Expected to have finished reduction",
        "!different number of*collectives",
    ]),
    (other(Tcp), &[
        "client socket has*timed out", "client socket has failed to connect",
        "server socket has failed to", "RendezvousConnectionError",
        "RPC agent*ECONNREFUSED*refused", "!Address already in use", "DistNetworkError*connect",
    ]),
    (other(Launch), &[
        "RendezvousTimeoutError", "Timed out*waiting for clients",
        "Timed out initializing process group", "!environment variable*expected, but not set",
        "error while loading shared libraries",
    ]),
    // A launcher ends the other ranks too, so only its word on the first to die counts as a cause.
    (other(Killed), &[
        "failed (exitcode: -9)", "noticed that process rank*exited on signal 9",
        "terminated with signal SIGKILL", "is killed by signal: Killed",
        "!exits with return code = -9",
    ]),
    (other(Stopped), &[
        "task*: Killed", "KILLED BY SIGNAL: 9", "line*Killed ",
        "CANCELLED AT*DUE TO PREEMPTION", "SignalException*got signal",
    ]),
    (other(NodeLost), &[
        "DUE TO NODE FAILURE", "error: Node failure on", "!node has died", "!node*marked dead",
    ]),
    (other(Crash), &[
        "Segmentation fault", "SIGSEGV", "failed (exitcode: -11)", "Caught signal 11",
        "exited on signal 11", "Floating point exception",
    ]),
    (effect(CrashInLibrary), &[
        "libibverbs.so*0x", "libmlx5*0x", "libuct_ib*0x", "libfabric.so*0x",
    ]),
    (effect(Timeout), &[
        "collective operation timeout", "Watchdog*timeout", "!watchdog got stuck",
        "!wait timeout after", "!Socket Timeout", "monitoredBarrier*timeout",
        "failed to pass monitoredBarrier", "TimeoutError",
    ]),
    // A job that hangs on its network ends so too.
    (effect(Timeout), &["CANCELLED AT*DUE TO TIME LIMIT"]),
    (effect(PeerGone), &[
        "Connection reset by peer", "Broken pipe", "recvValue failed",
        "failed to recv, got 0 bytes",
    ]),
    (effect(Exit), &[
        "failed (exitcode:", "Exited with exit code", "ChildFailedError", "exited on signal",
    ]),
    (Harmless, &[
        "FutureWarning", "DeprecationWarning", "client socket cannot be initialized*errno: 97",
        "server socket cannot be initialized*errno: 97", "Unable to register cu*factory",
        "Could not find TensorRT",
    ]),
];
