//! An error as a program or the kernel logged it.

use std::net::IpAddr;
use std::time::Duration;

use super::host::{EventKind, KernelEvent};
use super::{CmEventKind, Gid, Lid, WcStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symptom {
    Completion(WcStatus),
    /// With its errno, where the line has one.
    Call(Verb, Option<i32>),
    /// An errno with no call.
    Errno(i32),
    Event(EventKind),
    Connection(CmEventKind),
    /// A library gave up waiting for its peer's RDMA packets.
    Silence,
    Kernel(KernelEvent),
    Setup(SetupFault),
    /// An error that speaks of RDMA, in words that tell no more.
    Vague,
    /// A fault that is not RDMA's.
    Other(OtherFault),
    Effect(Effect),
}

closed_set! {
    /// Calls that fail for like reasons. `Connect` gives a queue pair or an address handle its
    /// peer.
    Verb {
        OpenDevice, RegisterMemory, CreateQueue, Connect,
        #[serde(rename = "call_a_verb")]
        Other,
    }
}

closed_set! {
    SetupFault {
        NoDevice, WrongDevice, NoProvider, UnlikeModules,
        NoFabricProvider, WrongFabricProvider, NoTransport,
        PortDown, NoSubnetManager, ManagementRefused, ManagementUnanswered, BadGid, Partition,
        LinkLayers, UnlikePeers, MemlockLimit, GpuDirect, DirectVerbs, Fork, Openib,
    }
}

closed_set! {
    OtherFault {
        GpuMemory, HostMemory, GpuFailure, CudaError, GpuBinding, Nvlink, SharedMemory, Disk,
        OpenFiles, Tcp, Launch, UnlikeCollectives, Killed, NodeLost, Stopped, Crash, ProgramError,
        Exception,
    }
}

closed_set! {
    /// What a failure anywhere in a job brings about, whatever its cause.
    Effect { Timeout, PeerGone, LibraryError, CrashInLibrary, Exit }
}

impl Symptom {
    pub fn is_rdma(self) -> bool {
        !matches!(self, Self::Other(_) | Self::Effect(_))
    }

    /// A queue pair that has failed flushes all its work, so this tells of another error.
    pub fn is_flush(self) -> bool {
        self == Self::Completion(WcStatus::WR_FLUSH_ERR)
    }

    /// Whether the fault is at the peer or on the way to it, and not where it was logged.
    pub fn blames_peer(self) -> bool {
        use WcStatus as Wc;
        match self {
            Self::Completion(status) => [
                Wc::RETRY_EXC_ERR,
                Wc::RNR_RETRY_EXC_ERR,
                Wc::RESP_TIMEOUT_ERR,
                Wc::REM_ACCESS_ERR,
                Wc::REM_OP_ERR,
                Wc::REM_ABORT_ERR,
            ]
            .contains(&status),
            Self::Connection(kind) => kind != CmEventKind::ADDR_ERROR,
            Self::Silence | Self::Effect(Effect::PeerGone) => true,
            _ => false,
        }
    }

    /// Whether another fault of the job, on any rank, can bring this about.
    pub fn may_follow(self) -> bool {
        use OtherFault::{Crash, Exception, Stopped, Tcp};
        match self {
            Self::Event(kind) => ![EventKind::PORT_ERR, EventKind::DEVICE_FATAL].contains(&kind),
            Self::Call(Verb::Other, _) | Self::Vague | Self::Effect(_) => true,
            Self::Other(fault) => matches!(fault, Crash | Exception | Stopped | Tcp),
            _ => self.blames_peer() || self.is_flush(),
        }
    }
}

/// How much a line says that its symptom matters. The least comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Sound runs print it too.
    Notice,
    /// Something is wrong, and the program went on.
    Warning,
    Failure,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoggedError<'a> {
    pub symptom: Symptom,
    pub weight: Weight,
    pub vendor_code: Option<u32>,
    /// The local one.
    pub device: Option<&'a str>,
    pub peer: LoggedPeer<'a>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LoggedPeer<'a> {
    /// The host's name or IP address, which may be that of another network than RDMA's.
    pub host: Option<&'a str>,
    pub device: Option<&'a str>,
    pub gid: Option<Gid>,
    pub lid: Option<Lid>,
}

impl LoggedPeer<'_> {
    /// What it goes by: `10.0.0.7`, `LID 12`.
    pub fn address(&self) -> Option<String> {
        // InfiniBand's LID is what people look up, and its GID says no more.
        let of_lid = || self.lid.map(|lid| format!("LID {lid}"));
        let of_gid = || self.gid.map(|gid| IpAddr::to_string(&gid.ip()));
        self.host.map(str::to_owned).or_else(of_lid).or_else(of_gid)
    }
}

/// Who wrote a line, as far as its prefixes tell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Writer {
    pub host: Option<String>,
    /// What a launcher calls that host: its IP address, or another name.
    pub label: Option<String>,
    pub rank: Option<u32>,
}

/// When a line was written. Many formats have no year, so none is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoggedTime {
    pub since_new_year: Duration,
    /// If not, it is the writer's local time.
    pub is_utc: bool,
}

impl LoggedTime {
    /// Negative if `later` is earlier. Only times of one clock can be compared.
    pub fn seconds_until(self, later: Self) -> Option<f64> {
        const YEAR: f64 = 366.0 * 86400.0;
        let seconds = later.since_new_year.as_secs_f64() - self.since_new_year.as_secs_f64();
        // A job may run over New Year.
        (self.is_utc == later.is_utc).then(|| seconds - (seconds / YEAR).round() * YEAR)
    }
}

closed_set! {
    /// `rdma`: the first cause is an RDMA error. `not_rdma`: it is another fault. `unexplained`:
    /// something looks like a failure or was not read, and the log does not tell the cause.
    /// `sound`: all of the log was read, and no line looks like a failure.
    LogVerdict { Rdma, NotRdma, Unexplained, Sound }
}
