//! What a bandwidth client asks for.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::meter::Meter;
use super::stream::Limit;
use crate::connect::rendezvous::TestPlan;
use crate::connect::{ConnectionOptions, Side};
use crate::control::Service;
use crate::model::{EndFacts, Failure, Measurement, Operation, PortAddress, Transport, text};
use crate::traffic::Progress;
use crate::wire::perftest;

/// The most that a client can make a server register, over all its ports.
const MOST_MEMORY: usize = 1 << 30;
const LARGEST_MESSAGE: u32 = 64 << 20;
const MOST_QPS: u32 = 64;
pub const MOST_RAILS: usize = 32;
const LONGEST_RUN: Duration = Duration::from_secs(24 * 3600);

/// One queue pair does not fill every fast adapter, nor both members of a bond.
const QPS_OF_AN_ADAPTER: u32 = 4;

/// `None` leaves a choice to us. A client sends this to its server, so the JSON names are fixed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub connection: ConnectionOptions,
    pub qp_count: Option<u32>,
    /// In a sweep, the largest.
    pub size: Option<u32>,
    pub sweep: bool,
    /// The messages of each size on each queue pair.
    pub count: Option<u64>,
    /// Of each size.
    pub duration: Option<Duration>,
    pub both_ways: bool,
    /// In a test of all ports, the one that this connection is for.
    pub rail: Option<Rail>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rail {
    pub position: usize,
    pub count: usize,
}

/// What each side tells the other at the end.
#[derive(Default, Serialize, Deserialize)]
pub struct Figures {
    pub facts: EndFacts,
    /// A size that was cut short, of which the peer has not heard yet.
    pub unfinished: Option<Measurement>,
}

impl TestPlan for Plan {
    const SERVICE: Service = Service { name: "bw", is_stock_greeting: perftest::is_greeting };

    fn check(&self) -> Result<(), Failure> {
        match self.problem().or_else(|| self.connection.problem()) {
            Some(problem) => Err(Failure::of_arguments(problem, "see ibv bw --help")),
            None => Ok(()),
        }
    }
}

impl Plan {
    fn problem(&self) -> Option<String> {
        let rails = self.rail.unwrap_or(Rail { position: 0, count: 1 });
        if !(1..=LARGEST_MESSAGE).contains(&self.largest_size()) {
            Some(format!("--size must be from 1 to {}", text::bytes(LARGEST_MESSAGE.into())))
        } else if !(1..=MOST_QPS as usize).contains(&self.qp_count()) {
            Some(format!("--num-qp must be from 1 to {MOST_QPS}"))
        } else if self.count == Some(0) {
            Some("--iters is at least 1".into())
        } else if self.duration.is_some_and(|time| time.is_zero() || time > LONGEST_RUN) {
            Some("--duration must be longer than 0s, and at most 24h".into())
        } else if self.connection.transport() != Transport::RC {
            Some("bandwidth is measured on RC".into())
        } else if rails.count > MOST_RAILS || rails.position >= rails.count {
            Some(format!("--all-ports tests at most {MOST_RAILS} ports"))
        } else {
            let needed = Layout::native(self, true).bytes() * rails.count;
            (needed > MOST_MEMORY).then(|| {
                format!(
                    "this --size and --num-qp need {} of buffers, and the limit is {}",
                    text::rough_bytes(needed as u64),
                    text::bytes(MOST_MEMORY as u64)
                )
            })
        }
    }

    /// Makes the choices that depend on the client's ports, so that its server need not.
    pub fn completed_for(&self, ports: &[PortAddress]) -> Self {
        let mut plan = self.clone();
        let is_soft = ports.iter().all(PortAddress::is_soft);
        let is_software = ports.iter().all(|port| port.software);
        plan.connection.op.get_or_insert(if is_soft { Operation::SEND } else { Operation::WRITE });
        plan.qp_count.get_or_insert(if is_software { 1 } else { QPS_OF_AN_ADAPTER });
        plan.size = Some(self.largest_size());
        if let Limit::Duration(duration) = self.limit() {
            plan.duration = Some(duration);
        }
        plan
    }

    pub fn op(&self) -> Operation {
        self.connection.op.unwrap_or(Operation::WRITE)
    }

    pub fn qp_count(&self) -> usize {
        self.qp_count.unwrap_or(1) as usize
    }

    pub fn largest_size(&self) -> u32 {
        self.size.unwrap_or(if self.sweep { 1 << 20 } else { 64 << 10 })
    }

    /// The one size, or each power of two from 2 up to it.
    pub fn sizes(&self) -> Vec<u32> {
        let largest = self.largest_size();
        let powers = (1..32).map(|shift| 1 << shift);
        powers.take_while(|&size| self.sweep && size < largest).chain([largest]).collect()
    }

    pub fn limit(&self) -> Limit {
        let usual = Duration::from_millis(if self.sweep { 250 } else { 2000 });
        self.count.map_or(Limit::Duration(self.duration.unwrap_or(usual)), Limit::Count)
    }

    /// How far the whole test has come, in percent, while the size at `position` is measured.
    pub(super) fn progress(&self, position: usize) -> impl Fn(&Meter) -> Progress<'static> + use<> {
        let (limit, qp_count, sizes) = (self.limit(), self.qp_count(), self.sizes().len());
        move |meter| {
            let share = (position as f64 + limit.share_done(meter, qp_count)) / sizes as f64;
            Progress::Advanced { done: (share * 100.0) as u64, total: 100 }
        }
    }

    /// Whether this side posts the timed work requests.
    pub fn is_active(&self, side: Side) -> bool {
        self.both_ways || side == Side::Client
    }

    /// Whether messages land in this side's memory.
    pub fn is_receiver(&self, side: Side) -> bool {
        self.both_ways || (side == Side::Client) == (self.op() == Operation::READ)
    }
}

#[cfg(test)]
mod tests {
    use super::{Plan, Rail};
    use crate::connect::rendezvous::TestPlan;
    use crate::traffic::pingpong;

    #[test]
    fn a_client_cannot_ask_for_more_than_the_limit() {
        let plan = Plan { size: Some(64 << 20), qp_count: Some(15), ..Plan::default() };
        assert!(plan.check().is_ok());
        let more_qps = Plan { qp_count: Some(16), ..plan.clone() };
        assert!(more_qps.check().unwrap_err().message.ends_with("the limit is 1 GiB"));
        let more_rails = Plan { rail: Some(Rail { position: 0, count: 2 }), ..plan };
        assert!(more_rails.check().is_err());
        let huge = Rail { position: 0, count: usize::MAX };
        assert!(Plan { rail: Some(huge), ..Plan::default() }.check().is_err());
    }

    #[test]
    fn a_sweep_ends_at_the_size() {
        assert_eq!(
            Plan { sweep: true, size: Some(20), ..Plan::default() }.sizes(),
            [2, 4, 8, 16, 20]
        );
        assert_eq!(Plan::default().sizes(), [65536]);
    }

    #[test]
    fn neither_test_takes_the_others_plan_for_its_own() {
        let ours = serde_json::to_value(Plan::default()).unwrap();
        let theirs = serde_json::to_value(pingpong::Plan::default()).unwrap();
        assert!(serde_json::from_value::<pingpong::Plan>(ours).is_err());
        assert!(serde_json::from_value::<Plan>(theirs).is_err());
    }
}
