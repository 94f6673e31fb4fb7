//! This host's events and its subnet's, as one stream.

use std::time::{Duration, Instant};

use super::Need;
use super::events::Subscription;
use crate::advice::stack::{no_device, require_usable};
use crate::host::watch::{WantedPorts, Watcher};
use crate::host::{self, Machine, Scope};
use crate::model::host::{Event, Selector};
use crate::model::{Failure, Result};
use crate::sys::cancel::Cancel;

/// libibumad's descriptor cannot always be polled with others, so the two sources take turns.
const HOST_POLL_TIMEOUT: Duration = Duration::from_millis(1);
const SUBNET_POLL_TIMEOUT: Duration = Duration::from_millis(200);

/// Ends at its deadline, or once a stop is requested.
pub struct LiveEvents {
    watcher: Watcher,
    subscription: Option<Subscription>,
    cancel: Cancel,
    deadline: Option<Instant>,
    hostname: String,
    /// Why each wanted device that is not watched is not.
    pub not_watched: Vec<Failure>,
    /// Why the host has no device, if it has none.
    pub no_device: Option<Failure>,
}

impl LiveEvents {
    /// `devices` are as `-d` takes them. The subnet is that of the first.
    pub fn start(
        devices: &[String],
        with_subnet: bool,
        duration: Option<Duration>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let first = Selector { device: devices.first().cloned(), port: None };
        let client = with_subnet.then(|| super::open(&first, None, Need::Subnet)).transpose()?;
        let machine = Machine::live()?;
        let mut host = machine.read(Scope { verbs: true, ..Scope::LISTING }, None)?;
        // Under a simulator, libibumad has a port that sysfs has not.
        let is_simulated = with_subnet && host.devices.is_empty();
        let wanted = WantedPorts::named(&host, if is_simulated { &[] } else { devices })?;
        host.devices.retain(|device| wanted.includes(&device.name, None));

        let watcher = Watcher::new(machine, wanted, cancel);
        let mut not_watched = Vec::new();
        for device in &host.devices {
            let refusal = watcher.not_watching().find(|(name, _)| *name == device.name);
            let refusal = refusal.map(|(_, failure)| failure.clone());
            not_watched.extend(require_usable(device).err().or(refusal));
        }
        if not_watched.len() == host.devices.len() && !not_watched.is_empty() && !with_subnet {
            return Err(not_watched.swap_remove(0));
        }
        Ok(Self {
            watcher,
            subscription: client.map(Subscription::new).transpose()?,
            cancel: cancel.clone(),
            deadline: duration.map(|duration| Instant::now() + duration),
            hostname: host::hostname(),
            not_watched,
            no_device: host.devices.is_empty().then(|| no_device(&host)),
        })
    }

    /// What is watched, in words.
    pub fn sources(&self) -> Vec<String> {
        let subnet = self.subscription.as_ref().map(Subscription::port_name);
        let subnet = subnet.map(|port| format!("the subnet of {port}"));
        self.watcher.watching().map(str::to_owned).chain(subnet).collect()
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        let Some(subscription) = &mut self.subscription else {
            return Ok(self.watcher.next(self.deadline));
        };
        while !self.cancel.is_requested()
            && self.deadline.is_none_or(|deadline| Instant::now() < deadline)
        {
            if let Some(event) = self.watcher.next(Some(Instant::now() + HOST_POLL_TIMEOUT)) {
                return Ok(Some(event));
            }
            if let Some(event) = subscription.next(SUBNET_POLL_TIMEOUT)? {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }
}

impl Iterator for LiveEvents {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        let event = self.next_event().transpose()?;
        Some(event.map(|event| Event { hostname: Some(self.hostname.clone()), ..event }))
    }
}
