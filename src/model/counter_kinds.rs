//! Each driver's names for the counters that show trouble.

/// What a rise of an error counter means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterKind {
    LinkDowned,
    /// The link met more errors than it is allowed.
    LinkIntegrity,
    /// The wire damaged a symbol or a frame.
    SymbolError,
    LinkRecovery,
    /// A packet arrived damaged.
    ReceiveError,
    /// The port dropped a sound packet.
    Discard,
    /// A request was sent again, because no acknowledgement came in time.
    AckTimeout,
    /// Packets were sent again. These count packets or episodes, as the driver has it.
    Retransmission,
    /// As a receiver, the port saw that a packet was missing.
    SequenceGap,
    /// As a receiver, it got a packet again: its acknowledgement was lost, or late.
    Duplicate,
    /// The transport slowed down after a loss or an idle spell.
    SlowRestart,
    /// A queue pair gave up on its peer.
    RetriesExceeded,
    /// The peer had no buffer posted.
    ReceiverNotReady,
}

/// By name, as `ibv counters` shows it.
pub const ERROR_COUNTERS: &[(&str, CounterKind)] = &[
    // InfiniBand's own, which mlx5 also fills on RoCE.
    ("link_downed", CounterKind::LinkDowned),
    ("local_link_integrity_errors", CounterKind::LinkIntegrity),
    ("excessive_buffer_overrun_errors", CounterKind::LinkIntegrity),
    ("symbol_error", CounterKind::SymbolError),
    ("link_error_recovery", CounterKind::LinkRecovery),
    ("port_rcv_errors", CounterKind::ReceiveError),
    ("port_xmit_discards", CounterKind::Discard),
    // mlx5
    ("local_ack_timeout_err", CounterKind::AckTimeout),
    ("packet_seq_err", CounterKind::Retransmission),
    ("implied_nak_seq_err", CounterKind::Retransmission),
    ("roce_adp_retrans", CounterKind::Retransmission),
    ("out_of_sequence", CounterKind::SequenceGap),
    ("duplicate_request", CounterKind::Duplicate),
    ("roce_slow_restart", CounterKind::SlowRestart),
    ("rx_icrc_encapsulated", CounterKind::ReceiveError),
    ("req_transport_retries_exceeded", CounterKind::RetriesExceeded),
    ("rnr_nak_retry_err", CounterKind::ReceiverNotReady),
    ("req_rnr_retries_exceeded", CounterKind::ReceiverNotReady),
    // bnxt_re
    ("to_retransmits", CounterKind::AckTimeout),
    ("seq_err_naks_rcvd", CounterKind::Retransmission),
    ("res_oos_drop_count", CounterKind::SequenceGap),
    ("dup_req", CounterKind::Duplicate),
    ("max_retry_exceeded", CounterKind::RetriesExceeded),
    ("rx_roce_errors", CounterKind::ReceiveError),
    ("rx_roce_discards", CounterKind::Discard),
    ("tx_roce_discards", CounterKind::Discard),
    // irdma. Intel's own build of the driver has the second spelling.
    ("tcpRetransSegs", CounterKind::Retransmission),
    ("RetransSegs", CounterKind::Retransmission),
    ("tcpInProtoErrors", CounterKind::ReceiveError),
    ("InProtoErrors", CounterKind::ReceiveError),
    ("ip4InTruncatedPkts", CounterKind::ReceiveError),
    ("ip6InTruncatedPkts", CounterKind::ReceiveError),
    ("ip4InDiscards", CounterKind::Discard),
    ("ip6InDiscards", CounterKind::Discard),
    // EFA
    ("retrans_pkts", CounterKind::Retransmission),
    ("retrans_timeout_events", CounterKind::AckTimeout),
    ("unresponsive_remote_events", CounterKind::RetriesExceeded),
    ("rx_drops", CounterKind::Discard),
    // Soft-RoCE, whose `completer_retry_err` counts the retries after a timeout or a NAK.
    ("completer_retry_err", CounterKind::AckTimeout),
    ("retry_exceeded_err", CounterKind::RetriesExceeded),
    ("retry_rnr_exceeded_err", CounterKind::ReceiverNotReady),
    ("out_of_seq_request", CounterKind::SequenceGap),
    // An Ethernet interface's own: any driver's in sysfs, then those of mlx5 and bnxt_en. Bits that
    // FEC has corrected lose no data, and are left out.
    ("carrier_down_count", CounterKind::LinkDowned),
    ("rx_crc_errors", CounterKind::SymbolError),
    ("link_down_events_phy", CounterKind::LinkDowned),
    ("rx_crc_errors_phy", CounterKind::SymbolError),
    ("rx_symbol_err_phy", CounterKind::SymbolError),
    ("rx_pcs_symbol_err_phy", CounterKind::SymbolError),
    ("rx_discards_phy", CounterKind::Discard),
    ("tx_discards_phy", CounterKind::Discard),
    ("link_down_events", CounterKind::LinkDowned),
    ("rx_fcs_err_frames", CounterKind::SymbolError),
    ("rx_pcs_symbol_err", CounterKind::SymbolError),
    ("rx_fec_uncorrectable_blocks", CounterKind::SymbolError),
];

impl CounterKind {
    /// `None` for a counter that is not known to count errors.
    pub fn of(name: &str) -> Option<Self> {
        ERROR_COUNTERS.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind)
    }

    /// Whether the counter rises when this port sends something again.
    pub fn is_retransmission(self) -> bool {
        matches!(self, Self::AckTimeout | Self::Retransmission)
    }
}

/// What a rise means of a counter that is no error: the path told a sender to slow down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowSignal {
    /// A link stopped for want of credits, or at a pause frame.
    Pause,
    /// A switch marked a packet, and its receiver told the sender.
    Congestion,
}

/// Those of mlx5, of bnxt_re and of irdma.
const CONGESTION_COUNTERS: &[&str] = &[
    "np_cnp_sent",
    "np_ecn_marked_roce_packets",
    "rp_cnp_handled",
    "tx_cnp_pkts",
    "rx_cnp_pkts",
    "rx_ecn_marked_pkts",
    "cnpSent",
    "cnpHandled",
    "RxECNMrkd",
];

impl FlowSignal {
    /// `name` is a port's counter, or one of its interface's statistics.
    pub fn of(name: &str) -> Option<Self> {
        let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let counts_pause_frames =
            has_any(&["pause", "pfc", "xoff"]) && !has_any(&["duration", "transition", "storm"]);
        if name == "port_xmit_wait" || counts_pause_frames {
            Some(Self::Pause)
        } else {
            CONGESTION_COUNTERS.contains(&name).then_some(Self::Congestion)
        }
    }
}

/// Each driver's count of the packets that a port has received.
pub const PACKET_COUNTERS: &[&str] =
    &["port_rcv_packets", "rcvd_pkts", "rx_pkts", "ip4InPkts", "ip6InPkts"];

/// InfiniBand's other counters, and the commoner of the drivers' own.
const OTHER_COUNTERS: &[&str] = &[
    "port_rcv_remote_physical_errors",
    "port_rcv_switch_relay_errors",
    "port_rcv_constraint_errors",
    "port_xmit_constraint_errors",
    "VL15_dropped",
    "port_xmit_wait",
    "port_xmit_data",
    "port_rcv_data",
    "port_xmit_packets",
    "port_rcv_packets",
    "unicast_xmit_packets",
    "unicast_rcv_packets",
    "multicast_xmit_packets",
    "multicast_rcv_packets",
    "out_of_buffer",
    "np_cnp_sent",
    "np_ecn_marked_roce_packets",
    "rp_cnp_handled",
    "rp_cnp_ignored",
    "req_cqe_error",
    "resp_cqe_error",
    "roce_adp_retrans_to",
];

/// The name in sysfs of a well-known counter, given that or perfquery's: `SymbolErrorCounter`.
pub fn known_counter(spelling: &str) -> Option<&'static str> {
    let letters = |name: &str| name.replace('_', "").to_lowercase().replace("pkts", "packets");
    let wanted = letters(spelling.strip_suffix("Counter").unwrap_or(spelling));
    let mut names = ERROR_COUNTERS.iter().map(|(name, _)| name).chain(OTHER_COUNTERS).copied();
    names.find(|name| letters(name) == wanted)
}
