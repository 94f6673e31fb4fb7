use proptest::prelude::{any, prop, prop_assert, proptest};

use super::{SIGNS, error_in, lookup, origin};
use crate::model::log::LoggedTime::{Calendar, Epoch};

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
    ("NCCL INFO NET/IB : No device found.", "NoDevice"),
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
        "Call(Connect, Some(110)) peer 10.1.0.7 gid ::ffff:10.1.0.7",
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
    ("can't read sgid of index 9", "BadGid"),
    (" Port number 1 state is Down", "PortDown"),
    // Linux
    (
        "infiniband mlx5_0: dump_cqe:273:(pid 0): WC error: 10, Message: x",
        "Completion(WcStatus(10))",
    ),
    ("nvme nvme1: RECV for CQE 0x1 failed with status WR flushed (5)", "Completion(WcStatus(5))"),
    ("[ 5.1] mlx5_core 0000:18:00.0 ens1: Link down", "Kernel(LinkDown)"),
    ("mlx5_core 0000:18:00.0: poll_health:785:(pid 0): Fatal error 1 detected", "Kernel(Firmware)"),
    // What only looks like one.
    (
        "NCCL INFO NET/IB: test: Got completion with error (devIndex=0, \
         wc->status=(IBV_WC_RETRY_EXC_ERR)12",
        "",
    ),
    ("NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, retrying 1/35", ""),
    ("NCCL WARN NET/IB : mlx5_2:1 Got non-fatal async event: port active(9)", ""),
    ("cma_event type RDMA_CM_EVENT_ESTABLISHED cma_id 0x1", ""),
    ("export NCCL_IB_HCA=mlx5; ibv_devinfo -v; test rdma_utils failed", ""),
    ("upload failed status 404: Connection timed out", ""),
    ("e1000e 0000:00:1f.6 eno1: NIC Link is Down", ""),
    ("mlx5_core 0000:18:00.0 ens1: Link up", ""),
];

fn summary(line: &str) -> String {
    let Some(error) = error_in(line) else { return String::new() };
    let parts = [
        Some(format!("{:?}", error.symptom)),
        error.vendor_code.map(|code| format!("vendor {code}")),
        error.device.map(|device| format!("on {device}")),
        error.peer.address().map(|address| format!("peer {address}")),
        error.peer.gid.map(|gid| format!("gid {gid}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_wording_is_read_and_has_a_sign_to_find_it_by() {
    for (line, expected) in LINES {
        assert_eq!(summary(line), *expected, "{line}");
        assert!(expected.is_empty() || SIGNS.iter().any(|sign| line.contains(sign)), "{line}");
    }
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

#[test]
fn a_line_tells_its_host_and_its_time() {
    let noon = |micros: u128| Some(Calendar(20_261_225_120_001_000_000 + micros));
    for (line, host, time) in [
        ("3: gpu-7:412:418 [3] net_ib.cc:839 NCCL WARN", Some("gpu-7"), None),
        ("[2026-12-25 12:00:01] gpu-7:412:418 [3]", Some("gpu-7"), noon(0)),
        ("2026-12-25T12:00:01.25Z gpu-7 kernel: mlx5_core", Some("gpu-7"), noon(250_000)),
        (
            "[1798000000.000123] [gpu-7:77   :0] ib_md.c:300",
            Some("gpu-7"),
            Some(Epoch(1_798_000_000_000_123)),
        ),
        ("[ 512.123456] transport/net_ib.cc:839 12:00:01", None, None),
    ] {
        assert_eq!((origin::host(line), origin::time(line)), (host, time), "{line}");
    }
}

proptest! {
    #![proptest_config(crate::model::seeded())]

    #[test]
    fn a_line_that_is_cut_or_spliced_gives_only_its_own_words(
        picks in any::<[prop::sample::Index; 4]>(),
        between in "[é0-9:(<-]{0,12}",
    ) {
        let [first, second] = [0, 1].map(|at| picks[at].get(LINES).0);
        let start = &first[..picks[2].index(first.len())];
        let line = format!("{start}{between}{}", &second[picks[3].index(second.len())..]);
        let (host, _) = (origin::host(&line), origin::time(&line));
        let device = error_in(&line).and_then(|error| error.device);
        prop_assert!([host, device].iter().flatten().all(|name| !name.contains(' ')));
    }
}
