//! What a port carries and suffers in a second.

use serde::{Deserialize, Serialize};

use super::{CounterKind, FlowSignal, PortState};

/// What some of a port's counters add up to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Measure {
    Received,
    Sent,
    Retransmissions,
    Pauses,
    CongestionNotices,
    Errors,
}

/// Sets of counters of bytes, each as a pair for received and sent. The first that a port has is
/// used: InfiniBand's, then those of bnxt_re and EFA, and irdma's.
const BYTE_COUNTERS: &[[&[&str]; 2]] = &[
    [&["port_rcv_data_64"], &["port_xmit_data_64"]],
    [&["port_rcv_data"], &["port_xmit_data"]],
    [&["rx_bytes"], &["tx_bytes"]],
    [&["ip4InOctets", "ip6InOctets"], &["ip4OutOctets", "ip6OutOctets"]],
];

/// Drivers count pause frames both in all and by priority. These are the sums of mlx5 and bnxt_en.
const PAUSE_SUMS: &[&str] = &[
    "rx_pause_ctrl_phy",
    "tx_pause_ctrl_phy",
    "rx_pause_frames",
    "tx_pause_frames",
    "rx_pfc_frames",
    "tx_pfc_frames",
];

impl Measure {
    /// Those among the names of a port's counters that it adds up. No event is counted twice.
    pub fn choose<'a>(self, names: &[&'a str], is_ethernet: bool) -> Vec<&'a str> {
        let those = |is_wanted: &dyn Fn(&str) -> bool| -> Vec<&'a str> {
            names.iter().copied().filter(|name| is_wanted(name)).collect()
        };
        let bytes = |way: usize| {
            let mut sets = BYTE_COUNTERS.iter().map(|set| those(&|name| set[way].contains(&name)));
            sets.find(|found| !found.is_empty()).unwrap_or_default()
        };
        let is_pause = |name: &str| FlowSignal::of(name) == Some(FlowSignal::Pause);
        let pause_sums = those(&|name| PAUSE_SUMS.contains(&name));
        match self {
            Self::Received => bytes(0),
            Self::Sent => bytes(1),
            Self::Retransmissions => {
                those(&|name| CounterKind::of(name).is_some_and(CounterKind::is_retransmission))
            }
            Self::Pauses if !is_ethernet => those(&|name| name == "port_xmit_wait"),
            Self::Pauses if !pause_sums.is_empty() => pause_sums,
            Self::Pauses => {
                those(&|name| is_pause(name) && name != "port_xmit_wait" && !name.contains("xon"))
            }
            Self::CongestionNotices => those(&|name| {
                FlowSignal::of(name) == Some(FlowSignal::Congestion) && name.contains("cnp")
            }),
            Self::Errors => those(&|name| {
                let is_error = |kind| {
                    !matches!(
                        kind,
                        CounterKind::SlowRestart
                            | CounterKind::SequenceGap
                            | CounterKind::Duplicate
                    )
                };
                CounterKind::of(name)
                    .is_some_and(|kind| !kind.is_retransmission() && is_error(kind))
            }),
        }
    }

    pub const ALL: [Self; 6] = [
        Self::Received,
        Self::Sent,
        Self::Retransmissions,
        Self::Pauses,
        Self::CongestionNotices,
        Self::Errors,
    ];
}

codes! {
    /// Whether a port could be read.
    Reachability(u8) { OK = 0, GONE = 1, HUNG = 2 }
}

/// Each rate is null where the port does not count it, or where there is no earlier reading.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct PortLoad {
    pub device: String,
    pub port: u8,
    pub reading: Reachability,
    pub state: Option<PortState>,
    pub line_rate_gbps: Option<f64>,
    pub rx_gbps: Option<f64>,
    pub tx_gbps: Option<f64>,
    pub retransmissions_per_s: Option<f64>,
    /// Pause frames both ways or, on InfiniBand, ticks of waiting for credit.
    pub pauses_per_s: Option<f64>,
    pub congestion_notices_per_s: Option<f64>,
    pub errors_per_s: Option<f64>,
}

impl PortLoad {
    pub fn unknown(device: &str, port: u8) -> Self {
        Self {
            device: device.into(),
            port,
            reading: Reachability::OK,
            state: None,
            line_rate_gbps: None,
            rx_gbps: None,
            tx_gbps: None,
            retransmissions_per_s: None,
            pauses_per_s: None,
            congestion_notices_per_s: None,
            errors_per_s: None,
        }
    }

    /// That of the busier direction.
    pub fn gbps(&self) -> Option<f64> {
        self.rx_gbps.into_iter().chain(self.tx_gbps).reduce(f64::max)
    }

    pub fn share_of_line_rate(&self) -> Option<f64> {
        Some(self.gbps()? / self.line_rate_gbps.filter(|&rate| rate > 0.0)?)
    }
}

#[cfg(test)]
mod tests {
    use super::Measure;

    #[test]
    fn no_event_is_counted_twice() {
        let mlx5 = "port_rcv_data rx_bytes port_xmit_wait rx_pause_ctrl_phy rx_prio3_pause \
                    np_cnp_sent np_ecn_marked_roce_packets rp_cnp_handled";
        let names: Vec<_> = mlx5.split(' ').collect();
        assert_eq!(Measure::Received.choose(&names, true), ["port_rcv_data"]);
        assert_eq!(Measure::Pauses.choose(&names, true), ["rx_pause_ctrl_phy"]);
        assert_eq!(Measure::Pauses.choose(&names, false), ["port_xmit_wait"]);
        let notices = Measure::CongestionNotices.choose(&names, true);
        assert_eq!(notices, ["np_cnp_sent", "rp_cnp_handled"]);
    }
}
