//! A stream over the soft endpoint, which sends one message at a time, a window of packets at once.

use std::time::{Duration, Instant};

use super::meter::{ArrivalMeter, Meter};
use super::stream::{Attend, Burst, IsDone, Stream};
use crate::connect::{Endpoint, OwnCounts};
use crate::model::Failure;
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
    /// A round of sends has one message, so there is one slot.
    fn load(&mut self, _: usize, message: &[u8]) -> Result<(), Failure> {
        message.clone_into(&mut self.message);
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

    fn receive_until(&mut self, slice: Duration, is_done: IsDone) -> Result<(), Failure> {
        let mut deadline = Instant::now() + slice;
        loop {
            let arrival = self.endpoint.receive(deadline)?;
            let now = Instant::now();
            if let Some(arrival) = arrival {
                self.landing.resize(arrival.length, 0);
                self.endpoint.read(arrival, &mut self.landing);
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

    fn read_landed(&mut self, _: usize, into: &mut [u8]) -> Result<(), Failure> {
        let length = self.landing.len().min(into.len());
        into[..length].copy_from_slice(&self.landing[..length]);
        Ok(())
    }

    fn own_counts(&self) -> OwnCounts {
        self.endpoint.own_counts()
    }
}
