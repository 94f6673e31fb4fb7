//! The error counters that moved during a test.
//!
//! A restricted ConnectX function logs each read that it refuses, so few are read, and one that
//! has failed is not read again.

use std::time::{Duration, Instant};

use crate::host::Machine;
use crate::model::{Counter, CounterChange, CounterKind, PortAddress};

/// The kernel answers from a cache for 10 ms, which it rounds up to a whole tick.
const CACHE_LIFESPAN: Duration = Duration::from_millis(20);

pub struct CounterBaseline {
    machine: Machine,
    device: String,
    port: u8,
    /// Those that gave a value.
    counters: Vec<Counter>,
    taken: Instant,
}

#[derive(Debug, Default, PartialEq)]
pub struct CounterChanges {
    pub moved: Vec<CounterChange>,
    /// `None` if no counter of them can be read.
    pub retransmissions: Option<u64>,
}

impl CounterBaseline {
    pub fn of(port: &PortAddress) -> Option<Self> {
        Some(Self::take(Machine::live().ok()?, &port.device, port.port))
    }

    fn take(machine: Machine, device: &str, port: u8) -> Self {
        let counts_errors = |name: &str| CounterKind::of(name).is_some();
        let mut counters = machine.chosen_counters(device, port, counts_errors);
        counters.retain(|counter| counter.value.is_some());
        Self { machine, device: device.to_owned(), port, counters, taken: Instant::now() }
    }

    pub fn changes(&self) -> CounterChanges {
        let mut changes = CounterChanges::default();
        if self.counters.is_empty() {
            return changes;
        }
        std::thread::sleep(CACHE_LIFESPAN.saturating_sub(self.taken.elapsed()));
        let was_read = |name: &str| self.counters.iter().any(|counter| counter.name == name);
        for counter in self.machine.chosen_counters(&self.device, self.port, was_read) {
            let Some(change) = counter.since(&self.counters) else { continue };
            if CounterKind::of(&counter.name).is_some_and(CounterKind::is_retransmission) {
                let so_far = changes.retransmissions.unwrap_or(0);
                changes.retransmissions = Some(so_far.saturating_add(change));
            }
            if change > 0 {
                changes.moved.push(CounterChange { name: counter.name, change });
            }
        }
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::{CounterBaseline, CounterChanges};
    use crate::host::Machine;

    /// The changes on a port whose hardware counters each go from one text to another.
    fn changes(counters: &[(&str, &str, &str)]) -> CounterChanges {
        let tree = std::env::temp_dir().join(format!("ibv-counters-{}", fastrand::u64(..)));
        let folder = tree.join("class/infiniband/hca/ports/1/hw_counters");
        std::fs::create_dir_all(&folder).unwrap();
        for (name, before, _) in counters {
            std::fs::write(folder.join(name), before).unwrap();
        }
        let baseline = CounterBaseline::take(Machine::captured(&tree).unwrap(), "hca", 1);
        for (name, _, after) in counters {
            std::fs::write(folder.join(name), after).unwrap();
        }
        let changes = baseline.changes();
        std::fs::remove_dir_all(tree).unwrap();
        changes
    }

    #[test]
    fn each_drivers_retransmissions_are_counted() {
        let mlx5 = [("local_ack_timeout_err", "1", "3"), ("packet_seq_err", "0", "5")];
        assert_eq!(changes(&mlx5).retransmissions, Some(7));
        for name in ["to_retransmits", "tcpRetransSegs", "retrans_pkts", "completer_retry_err"] {
            assert_eq!(changes(&[(name, "4", "6")]).retransmissions, Some(2), "{name}");
        }
    }

    #[test]
    fn none_counted_is_not_zero() {
        assert_eq!(changes(&[("to_retransmits", "4", "4")]).retransmissions, Some(0));
        let first_efa = changes(&[("rx_drops", "0", "1"), ("rx_pkts", "0", "9")]);
        assert_eq!(first_efa.retransmissions, None);
        assert_eq!(first_efa.moved.iter().map(|c| &c.name).collect::<Vec<_>>(), ["rx_drops"]);
    }

    #[test]
    fn a_counter_that_failed_or_was_reset_says_nothing() {
        let counters = [("packet_seq_err", "N/A", "5"), ("roce_adp_retrans", "9", "2")];
        assert_eq!(changes(&counters), CounterChanges::default());
    }
}
