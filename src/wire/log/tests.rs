use std::sync::LazyLock;

use proptest::prelude::{any, prop, prop_assert, proptest};

use super::envelope::{Line, is_host};
use super::join::Joiner;
use super::wordings::{self, Meaning};
use super::{Lexicon, Reading, SIEVES, lookup};
use crate::model::log::Weight;

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::new().unwrap());

/// Each line is in the format that the program's source has, with what is read from it.
const LINES: &[(&str, &str)] = &[
    // NCCL, from the oldest wording to the newest.
    (
        "n1:7:9 [0] net_ib.cc:839 NCCL WARN NET/IB : Got completion with error 12, opcode 0, \
         len 0, vendor err 129",
        "Completion(WcStatus(12)) vendor 129",
    ),
    (
        "NCCL WARN NET/IB : Got completion from peer 10.0.0.7<4711> with error 4, opcode 32, \
         len 0, vendor err 81 (Recv) localGid ::ffff:10.1.0.1 remoteGid ::ffff:10.1.0.7",
        "Completion(WcStatus(4)) vendor 81 peer 10.0.0.7 gid ::ffff:10.1.0.7",
    ),
    (
        "NCCL WARN NET/IB: Got completion from peer gpu-7.lab<4711> with status=5 opcode=129 len=0 \
         vendor err 249 (Send) localGid fe80::1 remoteGidsfe80::7 hca mlx5_bond_0",
        "Completion(WcStatus(5)) vendor 249 on mlx5_bond_0 peer gpu-7.lab gid fe80::7",
    ),
    (
        "NCCL WARN NET/IB: Got completion from peer fd00::7<4711> with \
         status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=0  hca mlx5_3",
        "Completion(WcStatus(12)) on mlx5_3 peer fd00::7",
    ),
    (
        "NCCL WARN Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_1:1, \
         curr state INIT, next state RTR, local GID index 3, local GID ::1, \
         remote GID ::ffff:10.1.0.7",
        "Call(Connect, Some(110)) on mlx5_1 peer 10.1.0.7 gid ::ffff:10.1.0.7",
    ),
    (
        "NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory",
        "Call(RegisterMemory, Some(12))",
    ),
    ("NCCL WARN Call to ibv_create_cq failed", "Call(CreateQueue, None)"),
    ("NCCL WARN NET/IB : mlx5_2:1 Got async event : port error", "Event(EventKind(10)) on mlx5_2"),
    (
        "NCCL WARN NET/IB : mlx5_2:1 async fatal event: local catastrophic error",
        "Event(EventKind(8)) on mlx5_2",
    ),
    ("NCCL INFO NET/IB : No device found.", "Setup(NoDevice) Notice"),
    // UCX
    (
        "[n1:77:0:77] ib_mlx5_log.c:171  Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 \
         vend 0x81 hw_synd 0/0)",
        "Completion(WcStatus(12)) vendor 129 on mlx5_0",
    ),
    (
        "UCX  ERROR send completion with error: remote access error [qpn 0x1 wrid 0x2 \
         vendor_err 0x88]",
        "Completion(WcStatus(10)) vendor 136",
    ),
    (
        "UCX  ERROR ibv_reg_mr(address=0x7f00, length=4096, access=0xf) failed: Bad address",
        "Call(RegisterMemory, Some(14))",
    ),
    (
        "UCX  ERROR ibv_create_ah(dlid=49152 sl=0 port=1 src_path_bits=0 dgid=::ffff:10.1.0.7 \
         sgid_index=3) for RC on mlx5_0 failed: Connection timed out",
        "Call(Connect, Some(110)) on mlx5_0 peer 10.1.0.7 gid ::ffff:10.1.0.7",
    ),
    ("UCX  ERROR error modifying QP to RTR: Invalid argument", "Call(Connect, Some(22))"),
    // perftest, rdma-core and Open MPI
    (" Failed status 12: wr_id 0 syndrom 0x81", "Completion(WcStatus(12)) vendor 129"),
    (
        " Failed status-RNR retry counter exceeded (13): wr_id 0 syndrom 0x0",
        "Completion(WcStatus(13))",
    ),
    ("Failed status local length error (1) for wr_id 2", "Completion(WcStatus(1))"),
    ("cq completion failed status 5", "Completion(WcStatus(5))"),
    ("with status RETRY EXCEEDED ERROR status number 12 for wr_id 1", "Completion(WcStatus(12))"),
    ("Failed to modify QP 17 to RTR", "Call(Connect, None)"),
    ("Couldn't allocate MR with error=14", "Call(RegisterMemory, Some(14))"),
    ("cma event RDMA_CM_EVENT_ADDR_ERROR, error -19", "Connection(CmEventKind(1))"),
    ("rdma_create_event_channel: No such device", "Call(OpenDevice, Some(19))"),
    ("can't read sgid of index 9", "Setup(BadGid)"),
    (" Port number 1 state is Down", "Setup(PortDown)"),
    // Linux
    (
        "infiniband mlx5_0: dump_cqe:273:(pid 0): WC error: 10, Message: x",
        "Completion(WcStatus(10)) on mlx5_0",
    ),
    (
        "nvme nvme1: RECV for CQE 0x1 failed with status WR flushed (5)",
        "Completion(WcStatus(5)) on nvme1",
    ),
    ("[ 905.1] mlx5_core 0000:18:00.0 ens1: Link down", "Kernel(LinkDown) Warning"),
    ("mlx5_core 0000:18:00.0: poll_health:785:(pid 0): Fatal error 1 detected", "Kernel(Firmware)"),
    // Libraries that have no wording here, by the vocabulary that all share.
    (
        "store: rdma_resolve_addr to 10.1.0.7 failed, ret=-110",
        "Call(Connect, Some(110)) peer 10.1.0.7",
    ),
    (
        "store: could not register memory region on irdma0: ENOMEM",
        "Call(RegisterMemory, Some(12)) on irdma0",
    ),
    ("store: fi_mr_regattr failed with -FI_EINVAL", "Call(RegisterMemory, Some(22))"),
    (
        "store: bad work completion, status=13, peer 10.1.0.7",
        "Completion(WcStatus(13)) peer 10.1.0.7",
    ),
    ("store: IB_WC_REM_OP_ERR on bnxt_re1", "Completion(WcStatus(11)) on bnxt_re1"),
    (
        "Expected RDMA_CM_EVENT_ESTABLISHED but received RDMA_CM_EVENT_REJECTED (8)",
        "Connection(CmEventKind(8))",
    ),
    (
        "LNetError: 1:0:(o2iblnd_cb.c:1) 10.1.0.7@o2ib: ROUTE ERROR -22",
        "Connection(CmEventKind(3)) peer 10.1.0.7",
    ),
    ("store: the RoCE engine failed to start", "Vague"),
    ("WARN: device roce1 is not an mlx5 device", "suspicious"),
    // The libraries' own wordings.
    ("to the fork() system call to create a child process.", "Setup(Fork)"),
    ("Error: 13 (Unresponsive remote (detected locally))", "Silence"),
    (
        "E0101 03:00:00.1 7 rdma_context.cpp:1] GID is NULL, please check your GID index",
        "Setup(BadGid)",
    ),
    ("ibwarn: [7] mad_rpc_open_port: can't open UMAD port ((null):0)", "Setup(ManagementRefused)"),
    ("[ 5.1] nvme_rdma: Unknown symbol rdma_accept (err -22)", "Setup(UnlikeModules)"),
    ("UCX  WARN  transport 'cuda_ipc' is not available, please use one or more of: rc", ""),
    (
        "libibverbs: Warning: couldn't load driver 'libx.so': no such file",
        "Setup(NoProvider) Notice",
    ),
    // What is not of RDMA.
    ("[rank3]: torch.OutOfMemoryError: CUDA out of memory.", "Other(GpuMemory)"),
    ("[rank3]: KeyError: 'labels'", "Other(ProgramError)"),
    ("RuntimeError: mat1 and mat2 shapes cannot be multiplied", "Other(Exception)"),
    ("RuntimeError: Worker process died", "Effect(Exit)"),
    ("NVRM: Xid (PCI:0000:18:00): 79, GPU has fallen off the bus.", "Other(GpuFailure)"),
    ("n1: Test CUDA failure common.cu:1 'system not yet initialized'", "Other(Nvlink)"),
    (
        "NCCL WARN socketStartConnect: Connect to 10.0.0.7<4711> failed : No route to host",
        "Other(Tcp) peer 10.0.0.7",
    ),
    (
        "NCCL WARN socketProgress: Connection closed by remote peer gpu7<4711>",
        "Effect(PeerGone) peer gpu7",
    ),
    ("WARNING: CUDA out of memory, so this batch is skipped", "suspicious"),
    ("raise RuntimeError(\"cannot create QP\")", "suspicious"),
    ("cannot reach rdma-node-3", "suspicious"),
    ("cannot open /data/rdma/train.bin", "suspicious"),
    // What only looks like one.
    (
        "NCCL INFO NET/IB: test: Got completion with error (devIndex=0, \
         wc->status=(IBV_WC_RETRY_EXC_ERR)12",
        "",
    ),
    ("NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, retrying 1/35", ""),
    ("NCCL WARN NET/IB : mlx5_2:1 Got non-fatal async event: port active(9)", ""),
    ("cma_event type RDMA_CM_EVENT_ESTABLISHED cma_id 0x1", ""),
    ("export NCCL_IB_HCA=mlx5; ibv_devinfo -v; test utils failed", "suspicious"),
    ("upload failed status 404: Connection timed out", "suspicious"),
    ("e1000e 0000:00:1f.6 eno1: NIC Link is Down", ""),
    ("mlx5_core 0000:18:00.0 ens1: Link up", ""),
];

/// Each wraps a line of the host gpu-7, or of rank 3, or of both.
const ENVELOPES: &[(&str, Option<&str>, Option<u32>)] = &[
    ("  3: {}", None, Some(3)),
    ("0: [rank3]: {}", None, Some(3)),
    ("[default0]:[rank3]:{}", None, Some(3)),
    ("[1,3]<stderr>:{}", None, Some(3)),
    ("Fri Dec 25 12:00:01 2026[1,3]<stdout>: {}", None, Some(3)),
    ("[prterun-login-7@1,3]<stdout>: {}", None, Some(3)),
    ("[3] {}", None, Some(3)),
    ("gpu-7: {}", Some("gpu-7"), None),
    ("10.0.0.7: [rank3]: {}", Some("10.0.0.7"), Some(3)),
    ("\x1b[36m(Worker pid=41, ip=10.0.0.7)\x1b[0m {}", Some("10.0.0.7"), None),
    ("[36m(Worker pid=41)[0m ERROR 12-25 12:00:01 [core.py:40512] {}", None, None),
    ("[pod/gpu-7/main] 2026-12-25T12:00:01.5Z {}", Some("gpu-7"), None),
    ("2026-12-25T12:00:01.5+01:00 stderr F {}", None, None),
    (r#"{"log":"[rank3]: {}\n","stream":"stderr","time":"2026-12-25T12:00:01Z"}"#, None, Some(3)),
    (r#"{"MESSAGE":"{}","_HOSTNAME":"gpu-7"}"#, Some("gpu-7"), None),
    ("Dec 25 12:00:01 gpu-7 train[41]: {}", Some("gpu-7"), None),
    ("2026-12-25T12:00:01+0100 gpu-7 kernel: [ 5.1] {}", Some("gpu-7"), None),
    ("train-1  | [2026-12-25 12:00:01] gpu-7:41:48 [0] {}", Some("gpu-7"), None),
    ("any new launcher> 41%|###| gpu-7:41:48 [0] {}", Some("gpu-7"), None),
    ("[1798000000.000123] [gpu-7:41   :0] {}", Some("gpu-7"), None),
    ("[gpu-7:41   :0:41] {}", Some("gpu-7"), None),
    ("[gpu-7:00041] {}", Some("gpu-7"), None),
    // These name no host.
    ("E1225 12:00:01.000123 41 pool.cpp:294] {}", None, None),
    ("[2026-12-25T12:00:01.5+00:00 main:41220 Device.cc:337 ERROR] {}", None, None),
    ("net_ib.cc:839:12 [0] {}", None, None),
    ("make: *** [Makefile:88: check] {}", None, None),
    ("ib0: {}", None, None),
    ("rping: {}", None, None),
];

fn line(text: &str) -> Line {
    Line::unwrap(1, text).remove(0)
}

fn summary(line: &Line) -> String {
    let error = match LEXICON.read(line) {
        Reading::Error(error) => error,
        Reading::Suspicious => return "suspicious".into(),
        _ => return String::new(),
    };
    let parts = [
        Some(format!("{:?}", error.symptom)),
        (error.weight < Weight::Failure).then(|| format!("{:?}", error.weight)),
        error.vendor_code.map(|code| format!("vendor {code}")),
        error.device.map(|device| format!("on {device}")),
        error.peer.address().map(|address| format!("peer {address}")),
        error.peer.gid.map(|gid| format!("gid {gid}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn is_picked(text: &str) -> bool {
    (0..SIEVES).any(|sieve| LEXICON.find(sieve, text.as_bytes()).is_some())
}

#[test]
fn each_line_is_read_and_would_be_picked_out_of_a_large_log() {
    let is_wrong = |(text, expected): &&(&str, &str)| {
        summary(&line(text)) != *expected || !(expected.is_empty() || is_picked(text))
    };
    let wrong = LINES.iter().filter(is_wrong).map(|(text, _)| (text, summary(&line(text))));
    assert_eq!(Vec::from_iter(wrong), []);
}

#[test]
fn each_wording_of_an_error_would_be_picked_out_of_a_large_log() {
    let errors =
        wordings::all().filter(|it| !matches!(it.meaning, Meaning::Harmless | Meaning::Context(_)));
    let missed = errors.map(|it| it.pattern).filter(|it| !it.starts_with('!') && !is_picked(it));
    assert_eq!(Vec::from_iter(missed), [""; 0]);
}

#[test]
fn an_envelope_gives_its_writer_and_leaves_the_message_its_meaning() {
    let message = "Got completion from peer 10.0.0.9<4711> with error 12, opcode 0";
    for (envelope, host, rank) in ENVELOPES {
        let line = line(&envelope.replace("{}", message));
        let writer = &line.writer;
        let named = writer.host.as_deref().or(writer.label.as_deref());
        assert_eq!((named, writer.rank), (*host, *rank), "{envelope}");
        assert_eq!(summary(&line), "Completion(WcStatus(12)) peer 10.0.0.9", "{envelope}");
    }
}

#[test]
fn times_of_one_clock_are_compared_whatever_their_formats() {
    let seconds = |a: &str, b: &str| line(a).time.unwrap().seconds_until(line(b).time.unwrap());
    assert_eq!(seconds("[2026-12-25 12:00:01] a", "E1225 12:00:03.5 7 a.c:1] b"), Some(2.5));
    assert_eq!(
        seconds("Dec 31 23:59:59 n1 kernel: a", "[rank0]:[E101 00:00:01.0 a.c:1] b"),
        Some(2.0)
    );
    assert_eq!(seconds("[1798200000.0] a", "2026-12-25T13:00:04+01:00 b"), Some(4.0));
    assert_eq!(seconds("2026/12/25 12:00:01 a", "2026-12-25T12:00:01Z b"), None);
}

#[test]
fn a_message_is_joined_with_its_own_writers_lines() {
    let joined = |log: &str| {
        let mut joiner = Joiner::default();
        let mut messages = Vec::new();
        for (number, text) in (1..).zip(log.lines()) {
            let mut line = line(text);
            line.number = number;
            let begins_help = LEXICON.begins_help(&line);
            messages.extend(joiner.add(line, begins_help));
        }
        messages.iter().map(|it| summary(&it.line)).filter(|it| !it.is_empty()).collect::<Vec<_>>()
    };
    let of_ucx = "[n1:7:0:7] a.c:1 Remote access on mlx5_0:1/IB (synd 0x13 vend 0x88)
                  [n2:7:0:7] a.c:1 Local protection on mlx5_1:1/IB (synd 0x4 vend 0x32)
                  [n1:7:0:7] a.c:1 RC QP 0x1 wqe[0]: SEND [rqpn 0x2 dlid=10 sl=0]";
    assert_eq!(joined(of_ucx), ["Completion(WcStatus(10)) vendor 136 on mlx5_0 peer LID 10"]);
    let of_verbs =
        "[n1:7:0:7] a.c:1 send completion with error: remote access error [qpn 0x1 wrid 0x2]
                    [n1:7:0:7] a.c:1 [rqpn 0x2 dlid=0 sl=0 dgid=::ffff:10.1.0.7]";
    assert_eq!(joined(of_verbs), ["Completion(WcStatus(10)) peer 10.1.0.7 gid ::ffff:10.1.0.7"]);
    let zeroes = "00000000 00000000 00000000 00000000\n".repeat(3);
    let dump = format!(
        "mlx5: n1: got completion with error:\n{zeroes}00000000 00008813 08006214 0000f6d2"
    );
    assert_eq!(joined(&dump), ["Completion(WcStatus(10)) vendor 136"]);
    let help = "The InfiniBand retry count between two MPI processes has been
                exceeded.
                Local device: mlx4_0
                Peer host: hazel
                --------";
    assert_eq!(joined(help)[0], "Completion(WcStatus(12)) on mlx4_0 peer hazel");
}

#[test]
fn a_status_or_an_errno_may_be_typed_in_any_usual_way() {
    let found = |typed| format!("{:?}", lookup(typed));
    for typed in ["12", "0xc", "status=12", "Error 12", "retry_exc_err", "IBV_WC_RETRY_EXC_ERR"] {
        assert_eq!(found(typed), "Some(Completion(WcStatus(12)))", "{typed}");
    }
    for typed in ["errno 12", "-12", "ENOMEM", "-enomem", "Cannot allocate memory"] {
        assert_eq!(found(typed), "Some(Errno(12))", "{typed}");
    }
    assert_eq!([found("110"), found("0"), found("fine 12")], ["Some(Errno(110))", "None", "None"]);
}

proptest! {
    #![proptest_config(crate::model::seeded())]

    #[test]
    fn a_line_that_is_cut_or_spliced_gives_only_names_that_a_shell_takes_as_one_word(
        picks in any::<[prop::sample::Index; 5]>(),
        between in "[é0-9:(<$'-]{0,12}",
    ) {
        let [first, second] = [0, 1].map(|at| picks[at].get(LINES).0);
        let first = picks[4].get(ENVELOPES).0.replace("{}", first);
        let start = &first[..picks[2].index(first.len())];
        let text = format!("{start}{between}{}", &second[picks[3].index(second.len())..]);
        for line in Line::unwrap(1, &text) {
            prop_assert!(line.writer.host.iter().chain(&line.writer.label).all(|it| is_host(it)));
            if let Reading::Error(error) = LEXICON.read(&line) {
                let is_plain = |c: char| c.is_ascii_alphanumeric() || ":._-".contains(c);
                let names = [error.device, error.peer.host, error.peer.device];
                prop_assert!(names.iter().flatten().all(|name| name.chars().all(is_plain)));
            }
        }
    }
}
