//! What goes on on the invented host: its events, its logs, its processes and its traffic.

use crate::model::QpState;
use crate::model::host::{
    Change, Device, Event, EventKind, KernelEvent, KernelLog, KernelMessage, KernelQpType,
    PortLoad, PortRef, QpEntry, User,
};

/// The night on which `mlx5_3` flapped and then stayed down.
pub fn events() -> Vec<Event> {
    let event = |time: &str, number: u8, kind| {
        Event::new(format!("2026-03-14T03:{time}Z"), &format!("mlx5_{number}"), Some(1), kind)
    };
    let lost_address = |index| Change {
        field: "gid".into(),
        index: Some(index),
        old: Some("::ffff:10.40.3.19".into()),
        new: None,
    };
    vec![
        event("01:12.204", 3, EventKind::PORT_ERR),
        event("01:40.811", 3, EventKind::CLIENT_REREGISTER),
        Event { down_s: Some(28.65), ..event("01:40.854", 3, EventKind::PORT_ACTIVE) },
        Event {
            changes: vec![lost_address(2), lost_address(3)],
            ..event("04:02.390", 10, EventKind::GID_CHANGE)
        },
        event("06:55.017", 3, EventKind::PORT_ERR),
    ]
}

pub(super) fn kernel_log() -> KernelLog {
    const HOT: &str =
        "mlx5_core 0000:90:00.0: Port module event[error]: module 0, Cable error, High Temperature";
    let link = |state| format!("infiniband mlx5_3: Port: 1 Link {state}");
    let message = |time: &str, kind, text| KernelMessage {
        time: format!("2026-03-14T03:{time}Z"),
        kind,
        text,
    };
    KernelLog {
        booted: Some("2026-03-02T09:12:00.000Z".into()),
        begins: Some("2026-03-09T17:40:02.000Z".into()),
        unreadable: None,
        messages: vec![
            message("01:11.950", KernelEvent::Heat, HOT.into()),
            message("01:12.204", KernelEvent::LinkDown, link("DOWN")),
            message("01:40.854", KernelEvent::LinkUp, link("ACTIVE")),
            message("06:55.017", KernelEvent::LinkDown, link("DOWN")),
        ],
    }
}

/// Each rail has a rank of the job. The queue pairs on `mlx5_3` have failed.
pub(super) fn users(device: &Device, number: u32) -> Vec<User> {
    let user = |command: &str, kind, state, qpns: std::ops::Range<u32>| {
        let peer_qpn = |qpn| (kind == KernelQpType::RC).then_some(qpn + 700);
        let entry =
            |qpn| QpEntry { qpn, port: Some(1), kind, state, peer_qpn: peer_qpn(qpn), peer: None };
        User {
            command: Some(command.into()),
            qps: qpns.len(),
            qp_states: [(state.to_string(), qpns.len())].into(),
            queue_pairs: qpns.map(entry).collect(),
            ..User::default()
        }
    };
    let core = User { is_kernel: true, ..user("ib_core", KernelQpType::GSI, QpState::RTS, 1..2) };
    let state = if device.ports[0].is_active() { QpState::RTS } else { QpState::ERR };
    let rank = User {
        pid: Some(41_200 + number),
        mrs: 12,
        registered_bytes: 3 << 29,
        ..user("python3", KernelQpType::RC, state, 210..214)
    };
    (!device.ports[0].is_ethernet()).then_some(rank).into_iter().chain([core]).collect()
}

/// A training job's waves: it computes, and then exchanges. `sample` counts from 1.
pub fn load((device, port): PortRef, sample: u64) -> PortLoad {
    const WAVE: [f64; 8] = [0.1, 0.05, 0.6, 0.95, 0.97, 0.96, 0.9, 0.4];
    let is_narrow = device.name == "mlx5_2";
    let share = WAVE[sample as usize % WAVE.len()] * if port.is_ethernet() { 0.02 } else { 1.0 };
    let gbps = port.data_gbps().unwrap_or(0.0) * share;
    PortLoad {
        state: port.state,
        line_rate_gbps: port.data_gbps(),
        rx_gbps: Some(gbps),
        tx_gbps: Some(gbps * 0.98),
        retransmissions_per_s: Some(if is_narrow { (30.0 * share).round() } else { 0.0 }),
        pauses_per_s: Some(if is_narrow { 2.4e8 * share } else { 0.0 }),
        congestion_notices_per_s: port.is_ethernet().then_some(0.0),
        errors_per_s: Some(if is_narrow { (4.0 * share).round() } else { 0.0 }),
        ..PortLoad::unknown(&device.name, port.port)
    }
}

/// What three other hosts logged when `mlx5_3` went down, and what followed.
pub fn job_log() -> String {
    let mut log = String::from("step 4810: loss 2.113\n");
    let mut add = |time: &str, host: u8, words: String| {
        log += &format!(
            "[2026-03-14 03:07:{time}] gpu-0{host}:4120:4188 [3] p2p.cc:688 NCCL WARN {words}\n"
        );
    };
    let completion = |peer: u8, status: &str, vendor: u8| {
        format!(
            "NET/IB: Got completion from peer 10.40.0.{peer}<41877> with status={status} \
             opcode=IBV_WC_SEND(0) vendor_err={vendor} hca mlx5_3"
        )
    };
    for (time, host) in [("26", 18), ("27", 16), ("27", 25)] {
        add(time, host, completion(17, "IBV_WC_RETRY_EXC_ERR(12)", 129));
        (0..3).for_each(|_| add(time, host, completion(17, "IBV_WC_WR_FLUSH_ERR(5)", 249)));
    }
    add("28", 17, completion(18, "IBV_WC_RETRY_EXC_ERR(12)", 129));
    log
}
