//! The subnet administrator's reports of ports and groups that come and go.

use std::time::Duration;

use super::administrator::administrator_failed;
use super::client::{Client, NoAnswer, Request};
use crate::host::watch;
use crate::model::host::{Event, EventKind};
use crate::model::{Failure, Gid, Result, Stage};
use crate::wire::mad::sa::{self, Notice};
use crate::wire::mad::{self, Attribute, class, method};

const TRAPS: std::ops::RangeInclusive<u16> = 64..=67;

/// Ends when dropped.
pub struct Subscription {
    client: Client,
    traps: Vec<u16>,
    /// A report comes again if our answer to it is lost.
    last_report: Option<u32>,
}

impl Subscription {
    pub fn new(mut client: Client) -> Result<Self> {
        client.listen(class::ADMINISTRATION, 1 << method::REPORT).map_err(|error| {
            let message =
                format!("cannot receive the subnet's reports on {}: {error}", client.local.name());
            let hint =
                "a port has room for one listener; a subnet manager or another ibv may be it";
            Failure::new(Stage::Subscribe, error.cause(), message, hint)
        })?;
        let mut subscription = Self { client, traps: Vec::new(), last_report: None };
        for trap in TRAPS {
            subscription
                .set(trap, true)
                .map_err(|cause| administrator_failed(&subscription.client, "subscribe", &cause))?;
            subscription.traps.push(trap);
        }
        Ok(subscription)
    }

    pub fn port_name(&self) -> String {
        self.client.local.name()
    }

    fn set(&mut self, trap: u16, subscribe: bool) -> Result<(), NoAnswer> {
        let mad = sa::request(method::SET, 0, 0, &sa::Subscription::new(trap, subscribe));
        self.client.call(Request::new(self.client.administrator(), mad)).map(drop)
    }

    pub fn next(&mut self, timeout: Duration) -> Result<Option<Event>> {
        let request = self.client.next_request(timeout).map_err(|error| {
            let hint = "see whether the device is still there";
            Failure::new(Stage::Subscribe, error.cause(), error, hint)
        })?;
        let Some((from, report)) = request else { return Ok(None) };
        let header = report.header;
        if from.lid != self.client.administrator().lid
            || header.method != method::REPORT
            || header.attribute != Notice::ID
        {
            return Ok(None);
        }
        let notice = mad::data::<Notice>(report.bytes());
        self.client.reply(&from, &report.reply(0));
        let is_new =
            self.last_report.replace(header.transaction.get()) != Some(header.transaction.get());
        let known = |notice: &Notice| {
            notice.generic_and_producer.get() >> 31 == 1 && TRAPS.contains(&notice.trap.get())
        };
        Ok(notice.filter(|notice| is_new && known(notice)).map(|notice| {
            let (local, kind) =
                (&self.client.local, EventKind(1000 + u32::from(notice.trap.get())));
            Event {
                gid: Some(Gid(notice.gid)),
                ..Event::new(watch::now(), &local.device, Some(local.port.port), kind)
            }
        }))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        // A subnet administrator that does not answer the first will not answer the rest.
        let _ =
            std::mem::take(&mut self.traps).into_iter().try_for_each(|trap| self.set(trap, false));
    }
}
