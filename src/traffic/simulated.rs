//! A network for tests, which gives each message back to its sender as a script says. It has a
//! clock of its own, so that no test waits.

use std::collections::VecDeque;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use proptest::prelude::*;

use crate::connect::ports::{self, Constraints};
use crate::connect::{Arrival, ConnectionOptions, Endpoint, Setup};
use crate::model::Result;
use crate::model::host::Selector;
use crate::model::traffic::{SOFT, Transport};
use crate::sys::cancel::Cancel;

/// What becomes of one message. Delays that differ reorder the messages.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    Delivered {
        delay_ms: u64,
    },
    Repeated {
        delay_ms: u64,
        copy_delay_ms: u64,
    },
    /// `bit` counts round the message.
    Damaged {
        delay_ms: u64,
        bit: usize,
    },
    Lost,
}

impl Fate {
    pub const PROMPT: Self = Self::Delivered { delay_ms: 1 };

    pub fn is_lost(&self) -> bool {
        matches!(self, Self::Lost)
    }

    pub fn is_damaged(&self) -> bool {
        matches!(self, Self::Damaged { .. })
    }

    pub fn is_repeated(&self) -> bool {
        matches!(self, Self::Repeated { .. })
    }
}

pub fn any_fate(longest_delay_ms: u64) -> impl Strategy<Value = Fate> {
    let delay = || prop_oneof![3 => Just(1), 1 => 1..longest_delay_ms];
    prop_oneof![
        4 => delay().prop_map(|delay_ms| Fate::Delivered { delay_ms }),
        1 => (delay(), delay())
            .prop_map(|(delay_ms, copy_delay_ms)| Fate::Repeated { delay_ms, copy_delay_ms }),
        1 => (delay(), 0..2400usize).prop_map(|(delay_ms, bit)| Fate::Damaged { delay_ms, bit }),
        1 => Just(Fate::Lost),
    ]
}

/// For UD, on the loopback interface's address. Nothing is opened.
pub fn setup(largest_message: u32) -> Setup {
    let selector = Selector { device: Some(SOFT.into()), port: None };
    let bind = Some(Ipv4Addr::LOCALHOST.into());
    let local = &ports::find(&Constraints { selector, bind, ..Default::default() }).unwrap()[0];
    let options = ConnectionOptions { transport: Some(Transport::Ud), ..Default::default() };
    options.settle(local, local.mtu, Some(largest_message), &Cancel::default()).unwrap()
}

pub struct Packet {
    /// The position of its fate in the script.
    pub number: usize,
    due: Instant,
    bytes: Vec<u8>,
}

pub struct Network {
    fates: Vec<Fate>,
    now: Instant,
    loaded: Vec<u8>,
    sent: usize,
    /// In the order in which they are due.
    in_flight: VecDeque<Packet>,
    pub delivered: Vec<Packet>,
}

impl Network {
    pub fn new(fates: &[Fate]) -> Self {
        Self {
            fates: fates.to_vec(),
            now: Instant::now(),
            loaded: Vec::new(),
            sent: 0,
            in_flight: VecDeque::new(),
            delivered: Vec::new(),
        }
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    fn launch(&mut self, delay_ms: u64, bytes: Vec<u8>) {
        let due = self.now + Duration::from_millis(delay_ms);
        let position = self.in_flight.partition_point(|packet| packet.due <= due);
        self.in_flight.insert(position, Packet { number: self.sent, due, bytes });
    }
}

impl Endpoint for Network {
    fn load(&mut self, message: &[u8]) -> Result<()> {
        self.loaded = message.to_vec();
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let mut bytes = self.loaded.clone();
        match self.fates[self.sent] {
            Fate::Delivered { delay_ms } => self.launch(delay_ms, bytes),
            Fate::Repeated { delay_ms, copy_delay_ms } => {
                self.launch(delay_ms, bytes.clone());
                self.launch(copy_delay_ms, bytes);
            }
            Fate::Damaged { delay_ms, bit } => {
                bytes[bit / 8 % self.loaded.len()] ^= 1 << (bit % 8);
                self.launch(delay_ms, bytes);
            }
            Fate::Lost => {}
        }
        self.sent += 1;
        Ok(())
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Arrival>> {
        self.now = self.now.max(deadline.min(self.in_flight.front().map_or(deadline, |p| p.due)));
        if self.in_flight.front().is_none_or(|packet| packet.due > self.now) {
            return Ok(None);
        }
        let packet = self.in_flight.pop_front().unwrap();
        let (slot, length) = (self.delivered.len(), packet.bytes.len());
        self.delivered.push(packet);
        Ok(Some(Arrival { slot, length, ..Arrival::default() }))
    }

    fn echo(&mut self, arrival: Arrival) -> Result<()> {
        self.loaded = self.delivered[arrival.slot].bytes.clone();
        self.send()
    }

    fn read(&self, arrival: Arrival, into: &mut [u8]) {
        let length = arrival.length.min(into.len());
        into[..length].copy_from_slice(&self.delivered[arrival.slot].bytes[..length]);
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn now(&self) -> Instant {
        self.now
    }
}
