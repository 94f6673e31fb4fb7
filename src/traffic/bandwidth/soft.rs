//! A stream over the soft endpoint, which sends one message at a time, a window of packets at once.

use std::time::{Duration, Instant};

use super::layout::Layout;
use super::meter::{ArrivalMeter, Meter};
use super::stream::{Burst, IsDone, OnProgress, Stream};
use crate::connect::{Endpoint, OwnCounts};
use crate::model::Result;
use crate::traffic::CHECK_INTERVAL;

pub struct SoftStream {
    endpoint: Box<dyn Endpoint>,
    is_receiver: bool,
    message: Vec<u8>,
    /// For each flow: where an arrival is copied, as an adapter would place it.
    landings: Vec<Vec<u8>>,
    arrivals: ArrivalMeter,
}

impl SoftStream {
    pub fn new(endpoint: Box<dyn Endpoint>, flows: usize, layout: Layout) -> Self {
        let is_receiver = layout.has_landing_areas();
        let (message, arrivals) = Default::default();
        Self { endpoint, is_receiver, message, landings: vec![Vec::new(); flows], arrivals }
    }
}

impl Stream for SoftStream {
    /// A round of sends has one message, so there is one slot.
    fn load(&mut self, _: usize, message: &[u8]) -> Result<()> {
        message.clone_into(&mut self.message);
        Ok(())
    }

    fn depth(&self) -> u32 {
        2
    }

    fn transfer(&mut self, burst: &Burst, meter: &mut Meter, attend: OnProgress) -> Result<()> {
        self.endpoint.load(&self.message)?;
        let flows = self.landings.len();
        let mut start = meter.restart(flows);
        let mut attend_at = start + CHECK_INTERVAL;
        // The flows take turns, so each is timed while it has the path to itself.
        for flow in (0..flows).cycle() {
            self.endpoint.send()?;
            // This waits until the message before has been acknowledged.
            self.endpoint.load(&self.message)?;
            let now = Instant::now();
            meter.count(1, now);
            let of_flow = &mut meter.transfer.flows[flow];
            of_flow.messages += 1;
            of_flow.seconds += (now - std::mem::replace(&mut start, now)).as_secs_f64();
            if flow + 1 == flows && burst.limit.share_done(meter, flows) >= 1.0 {
                break;
            }
            if now >= attend_at {
                attend(meter)?;
                attend_at = now + CHECK_INTERVAL;
            }
        }
        Ok(())
    }

    fn must_receive(&self) -> bool {
        self.is_receiver
    }

    fn receive_until(&mut self, slice: Duration, is_done: IsDone) -> Result<()> {
        let mut deadline = Instant::now() + slice;
        loop {
            let arrival = self.endpoint.receive(deadline)?;
            let now = Instant::now();
            if let Some(arrival) = arrival {
                let landing = &mut self.landings[arrival.qp_index];
                landing.resize(arrival.length, 0);
                self.endpoint.read(arrival, landing);
                self.arrivals.count(1, arrival.length, now);
            }
            if now >= deadline {
                if is_done(self.arrivals.messages())? {
                    return Ok(());
                }
                deadline = now + slice;
            }
        }
    }

    fn arrivals(&mut self) -> &mut ArrivalMeter {
        &mut self.arrivals
    }

    fn read_landed(&mut self, qp_index: usize, into: &mut [u8]) -> Result<()> {
        let landing = &self.landings[qp_index];
        let length = landing.len().min(into.len());
        into[..length].copy_from_slice(&landing[..length]);
        Ok(())
    }

    fn own_counts(&self) -> OwnCounts {
        self.endpoint.own_counts()
    }
}
