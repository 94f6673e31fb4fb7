//! The catalogue of counters: what each driver's names count, and in which unit.

use CounterKind::{
    AckTimeout, Discard, Duplicate, LinkDowned, LinkIntegrity, LinkRecovery, ReceiveError,
    ReceiverNotReady, Retransmission, RetriesExceeded, SequenceGap, SlowRestart, SymbolError,
};
use Meaning::{
    BytesReceived, BytesSent, CongestionNotices, EcnMarks, Error, Misrouted, PacketsReceived,
    Pauses,
};

/// What a counter counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Error(CounterKind),
    /// Packets that had no route, or were of the wrong partition.
    Misrouted,
    /// A link stopped for want of credits, or at a pause frame.
    Pauses,
    /// A receiver told a sender to slow down.
    CongestionNotices,
    /// A congested switch marked a packet.
    EcnMarks,
    BytesReceived,
    BytesSent,
    /// A part of the traffic, such as that of one operation.
    OtherBytes,
    PacketsReceived,
    Other,
}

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
const OF_PORTS: &[(&str, Meaning)] = &[
    // InfiniBand's own, which mlx5 also fills on RoCE.
    ("link_downed", Error(LinkDowned)),
    ("local_link_integrity_errors", Error(LinkIntegrity)),
    ("excessive_buffer_overrun_errors", Error(LinkIntegrity)),
    ("symbol_error", Error(SymbolError)),
    ("link_error_recovery", Error(LinkRecovery)),
    ("port_rcv_errors", Error(ReceiveError)),
    ("port_xmit_discards", Error(Discard)),
    ("port_rcv_switch_relay_errors", Misrouted),
    ("port_rcv_constraint_errors", Misrouted),
    ("port_xmit_constraint_errors", Misrouted),
    ("port_xmit_wait", Pauses),
    ("port_rcv_data", BytesReceived),
    ("port_rcv_data_64", BytesReceived),
    ("port_xmit_data", BytesSent),
    ("port_xmit_data_64", BytesSent),
    ("port_rcv_packets", PacketsReceived),
    // mlx5
    ("local_ack_timeout_err", Error(AckTimeout)),
    ("packet_seq_err", Error(Retransmission)),
    ("implied_nak_seq_err", Error(Retransmission)),
    ("roce_adp_retrans", Error(Retransmission)),
    ("out_of_sequence", Error(SequenceGap)),
    ("duplicate_request", Error(Duplicate)),
    ("roce_slow_restart", Error(SlowRestart)),
    ("rx_icrc_encapsulated", Error(ReceiveError)),
    ("req_transport_retries_exceeded", Error(RetriesExceeded)),
    ("rnr_nak_retry_err", Error(ReceiverNotReady)),
    ("req_rnr_retries_exceeded", Error(ReceiverNotReady)),
    ("np_cnp_sent", CongestionNotices),
    ("rp_cnp_handled", CongestionNotices),
    ("np_ecn_marked_roce_packets", EcnMarks),
    // bnxt_re
    ("to_retransmits", Error(AckTimeout)),
    ("seq_err_naks_rcvd", Error(Retransmission)),
    ("res_oos_drop_count", Error(SequenceGap)),
    ("dup_req", Error(Duplicate)),
    ("max_retry_exceeded", Error(RetriesExceeded)),
    ("rx_roce_errors", Error(ReceiveError)),
    ("rx_roce_discards", Error(Discard)),
    ("tx_roce_discards", Error(Discard)),
    ("tx_cnp_pkts", CongestionNotices),
    ("rx_cnp_pkts", CongestionNotices),
    ("rx_ecn_marked_pkts", EcnMarks),
    ("rx_bytes", BytesReceived),
    ("tx_bytes", BytesSent),
    ("rx_pkts", PacketsReceived),
    // irdma. Intel's own build of the driver has the second spelling.
    ("tcpRetransSegs", Error(Retransmission)),
    ("RetransSegs", Error(Retransmission)),
    ("tcpInProtoErrors", Error(ReceiveError)),
    ("InProtoErrors", Error(ReceiveError)),
    ("ip4InTruncatedPkts", Error(ReceiveError)),
    ("ip6InTruncatedPkts", Error(ReceiveError)),
    ("ip4InDiscards", Error(Discard)),
    ("ip6InDiscards", Error(Discard)),
    ("cnpSent", CongestionNotices),
    ("cnpHandled", CongestionNotices),
    ("RxECNMrkd", EcnMarks),
    ("ip4InOctets", BytesReceived),
    ("ip6InOctets", BytesReceived),
    ("ip4OutOctets", BytesSent),
    ("ip6OutOctets", BytesSent),
    ("ip4InPkts", PacketsReceived),
    ("ip6InPkts", PacketsReceived),
    // EFA, which counts bytes and packets by the names of bnxt_re
    ("retrans_pkts", Error(Retransmission)),
    ("retrans_timeout_events", Error(AckTimeout)),
    ("unresponsive_remote_events", Error(RetriesExceeded)),
    ("rx_drops", Error(Discard)),
    // Soft-RoCE, whose `completer_retry_err` counts the retries after a timeout or a NAK.
    ("completer_retry_err", Error(AckTimeout)),
    ("retry_exceeded_err", Error(RetriesExceeded)),
    ("retry_rnr_exceeded_err", Error(ReceiverNotReady)),
    ("out_of_seq_request", Error(SequenceGap)),
    ("rcvd_pkts", PacketsReceived),
];

/// An Ethernet interface's own: any driver's in sysfs, then those of mlx5 and bnxt_en. Bits that
/// FEC has corrected lose no data, and are left out.
const OF_INTERFACES: &[(&str, Meaning)] = &[
    ("carrier_down_count", Error(LinkDowned)),
    ("rx_crc_errors", Error(SymbolError)),
    ("link_down_events_phy", Error(LinkDowned)),
    ("rx_crc_errors_phy", Error(SymbolError)),
    ("rx_symbol_err_phy", Error(SymbolError)),
    ("rx_pcs_symbol_err_phy", Error(SymbolError)),
    ("rx_discards_phy", Error(Discard)),
    ("tx_discards_phy", Error(Discard)),
    ("link_down_events", Error(LinkDowned)),
    ("rx_fcs_err_frames", Error(SymbolError)),
    ("rx_pcs_symbol_err", Error(SymbolError)),
    ("rx_fec_uncorrectable_blocks", Error(SymbolError)),
];

/// The other counters of InfiniBand and the commoner of mlx5, so that their names can be checked.
const WELL_KNOWN: &[&str] = &[
    "port_rcv_remote_physical_errors",
    "VL15_dropped",
    "port_xmit_packets",
    "unicast_xmit_packets",
    "unicast_rcv_packets",
    "multicast_xmit_packets",
    "multicast_rcv_packets",
    "out_of_buffer",
    "rp_cnp_ignored",
    "req_cqe_error",
    "resp_cqe_error",
    "roce_adp_retrans_to",
];

/// Counters that hold all that the others of their meaning count, the best first. Drivers count
/// pause frames by priority too.
const TOTALS: &[&[&str]] = &[
    &["port_rcv_data_64", "port_xmit_data_64"],
    &["port_rcv_data", "port_xmit_data"],
    &["rx_pause_ctrl_phy", "tx_pause_ctrl_phy"],
    &["rx_pause_frames", "tx_pause_frames", "rx_pfc_frames", "tx_pfc_frames"],
];

impl Meaning {
    /// `name` is a port's counter, or one of its interface's statistics.
    pub fn of(name: &str) -> Self {
        let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let listed = OF_PORTS.iter().chain(OF_INTERFACES).find(|(known, _)| *known == name);
        match listed {
            Some((_, meaning)) => *meaning,
            None if name.ends_with("_bytes") || name.ends_with("Octets") => Self::OtherBytes,
            None if has_any(&["duration", "transition", "storm", "xon"]) => Self::Other,
            None if has_any(&["pause", "pfc", "xoff"]) => Pauses,
            None => Self::Other,
        }
    }

    /// Whether it is no error, and shows that the path told a sender to slow down.
    pub fn is_flow_control(self) -> bool {
        matches!(self, Pauses | CongestionNotices | EcnMarks)
    }

    pub fn is_bytes(self) -> bool {
        matches!(self, BytesReceived | BytesSent | Self::OtherBytes)
    }

    /// Whether the counter rises when this port sends something again.
    pub fn is_retransmission(self) -> bool {
        matches!(self, Error(AckTimeout | Retransmission))
    }
}

impl CounterKind {
    /// `None` for a counter that is not known to count errors.
    pub fn of(name: &str) -> Option<Self> {
        if let Error(kind) = Meaning::of(name) { Some(kind) } else { None }
    }
}

/// What to multiply a reading by. InfiniBand counts data in words of four bytes.
pub fn counter_scale(name: &str) -> u64 {
    if name.starts_with("port_xmit_data") || name.starts_with("port_rcv_data") { 4 } else { 1 }
}

/// Whether an interface counts these errors, which the port's own counters may hold too.
pub fn is_link_error(name: &str) -> bool {
    OF_INTERFACES.iter().any(|(known, _)| *known == name)
}

/// Whether another of a port's counters holds all that this one counts.
pub fn is_counted_twice(name: &str, all: &[&str]) -> bool {
    let rank = |name: &str| TOTALS.iter().take_while(|totals| !totals.contains(&name)).count();
    all.iter().any(|other| rank(other) < rank(name) && Meaning::of(other) == Meaning::of(name))
}

/// The name in sysfs of a well-known counter, given that or perfquery's: `SymbolErrorCounter`.
pub fn known_counter(spelling: &str) -> Option<&'static str> {
    let letters = |name: &str| name.replace('_', "").to_lowercase().replace("pkts", "packets");
    let wanted = letters(spelling.strip_suffix("Counter").unwrap_or(spelling));
    let listed = OF_PORTS.iter().chain(OF_INTERFACES).map(|(name, _)| name);
    listed.chain(WELL_KNOWN).copied().find(|name| letters(name) == wanted)
}

#[cfg(test)]
mod tests {
    use super::is_counted_twice;

    #[test]
    fn no_event_is_counted_twice() {
        let mlx5 = ["port_rcv_data", "rx_bytes", "tx_bytes", "rx_pause_ctrl_phy", "rx_prio3_pause"];
        let twice: Vec<_> = mlx5.iter().filter(|name| is_counted_twice(name, &mlx5)).collect();
        assert_eq!(twice, [&"rx_bytes", &"rx_prio3_pause"]);
    }
}
