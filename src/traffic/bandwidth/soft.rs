//! A stream over the soft endpoint, which sends one message at a time, a window of packets at once.

use std::time::Instant;

use super::meter::{ArrivalMeter, Meter};
use super::stream::{self, Attend, Burst, IsDone, RECEIVING_SLICE, SlotTally, Stream};
use crate::connect::{Endpoint, OwnCounts};
use crate::model::{DataCheck, Failure};
use crate::traffic::CHECK_INTERVAL;

pub struct SoftStream {
    endpoint: Box<dyn Endpoint>,
    is_receiver: bool,
    message: Vec<u8>,
    /// Where each arrival is copied, as an adapter would place it.
    landing: Vec<u8>,
    arrivals: ArrivalMeter,
}

impl SoftStream {
    pub fn new(endpoint: Box<dyn Endpoint>, is_receiver: bool) -> Self {
        let arrivals = ArrivalMeter::default();
        Self { endpoint, is_receiver, message: Vec::new(), landing: Vec::new(), arrivals }
    }
}

impl Stream for SoftStream {
    fn prepare(&mut self, size: usize) -> Result<(), Failure> {
        self.message = stream::message(size);
        self.landing = vec![0; size];
        Ok(())
    }

    fn depth(&self) -> u32 {
        2
    }

    fn transfer(
        &mut self,
        burst: &Burst,
        meter: &mut Meter,
        attend: Attend,
    ) -> Result<(), Failure> {
        self.endpoint.load(&self.message)?;
        let mut attend_at = Instant::now() + CHECK_INTERVAL;
        meter.restart(Instant::now());
        loop {
            self.endpoint.send()?;
            // This waits until the message before has been acknowledged.
            self.endpoint.load(&self.message)?;
            let now = Instant::now();
            meter.count(1, now);
            if burst.limit.share_done(meter, 1) >= 1.0 {
                return Ok(());
            }
            if now >= attend_at {
                attend(meter)?;
                attend_at = now + CHECK_INTERVAL;
            }
        }
    }

    fn must_receive(&self) -> bool {
        self.is_receiver
    }

    fn receive_until(&mut self, is_done: IsDone) -> Result<(), Failure> {
        let mut deadline = Instant::now() + RECEIVING_SLICE;
        loop {
            let arrival = self.endpoint.receive(deadline)?;
            let now = Instant::now();
            if let Some(arrival) = arrival {
                self.endpoint.read(arrival, &mut self.landing);
                self.arrivals.count(1, arrival.length, now);
            }
            if now >= deadline {
                if is_done(self.arrivals.messages())? {
                    return Ok(());
                }
                deadline = now + RECEIVING_SLICE;
            }
        }
    }

    fn arrivals(&mut self) -> &mut ArrivalMeter {
        &mut self.arrivals
    }

    fn check(&mut self, _: usize) -> Result<DataCheck, Failure> {
        let mut tally = SlotTally::default();
        tally.look_at(&self.landing, &self.message);
        Ok(tally.finish())
    }

    fn own_counts(&self) -> OwnCounts {
        self.endpoint.own_counts()
    }
}
