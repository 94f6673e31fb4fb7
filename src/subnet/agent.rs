//! The Device Management agent: one I/O unit, and the answer to each request about it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Client;
use crate::model::fabric::{ClassInfo, Controller, IoUnit};
use crate::model::{Failure, Result, Stage};
use crate::wire::mad::dm::{NO_CONTROLLER, Profile, SERVICES_PER_REPLY, Services, UnitInfo};
use crate::wire::mad::{Attribute, ClassPortInfo, Mad, class, method, status};

pub struct Server {
    client: Client,
    pub unit: IoUnit,
}

impl Server {
    pub fn new(mut client: Client, controllers: Vec<Controller>) -> Result<Self> {
        client.listen(class::DEVICE, !1).map_err(|error| {
            let message =
                format!("cannot serve Device Management on {}: {error}", client.local.name());
            let hint = "a port has room for one agent; ib_srpt or another ibv dm serve may be it";
            Failure::new(Stage::Serve, error.cause(), message, hint)
        })?;
        let class_info = ClassInfo {
            base_version: 1,
            class_version: 1,
            capability_mask: 0,
            resp_time_value: 20,
        };
        Ok(Self {
            client,
            unit: IoUnit { class_info, change_id: 1, slots: IoUnit::SLOTS, controllers },
        })
    }

    pub fn replace(&mut self, controllers: Vec<Controller>) {
        self.unit.controllers = controllers;
        self.unit.change_id = self.unit.change_id.wrapping_add(1);
    }

    /// Answers requests until `reload` is set, which gives true, or the client is cancelled.
    pub fn serve_until(&mut self, reload: &AtomicBool) -> Result<bool> {
        // libibumad's wait hears no signal, so it is kept short.
        const POLL_TIMEOUT: Duration = Duration::from_millis(500);
        while !self.client.cancel.is_requested() {
            self.serve_one(POLL_TIMEOUT)?;
            if reload.swap(false, Ordering::Relaxed) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Answers one request, if one comes in time, by the address and partition that it came from.
    pub fn serve_one(&mut self, timeout: Duration) -> Result<()> {
        let request = self.client.next_request(timeout).map_err(|error| {
            let message = format!("cannot receive on {}: {error}", self.client.local.name());
            let hint = "ibv devices shows whether the device is still there";
            Failure::new(Stage::Serve, error.cause(), message, hint)
        })?;
        if let Some((from, request)) =
            request.filter(|(_, request)| request.header.class == class::DEVICE)
        {
            let reply = answer(&self.unit, &request).unwrap_or_else(|status| request.reply(status));
            self.client.reply(&from, &reply);
        }
        Ok(())
    }
}

pub fn answer(unit: &IoUnit, request: &Mad) -> Result<Mad, u16> {
    let header = request.header;
    let reply = request.clone().reply(0);
    let controller = |slot: u32| {
        if !(1..=unit.slots.into()).contains(&slot) {
            return Err(status::BAD_FIELD);
        }
        let mut controllers = unit.controllers.iter();
        controllers.find(|controller| u32::from(controller.slot) == slot).ok_or(NO_CONTROLLER)
    };
    match (header.method, header.attribute.get()) {
        _ if (header.base_version, header.class_version) != (1, 1) => Err(status::BAD_VERSION),
        (method::GET, ClassPortInfo::ID) => {
            let response_time = u32::from(unit.class_info.resp_time_value).into();
            Ok(reply.with(&ClassPortInfo {
                base_version: 1,
                class_version: 1,
                response_time,
                ..Default::default()
            }))
        }
        (method::GET, UnitInfo::ID) => Ok(reply.with(&UnitInfo::of(unit))),
        (method::GET, Profile::ID) => {
            Ok(reply.with(&Profile::of(controller(header.modifier.get())?)))
        }
        (method::GET, Services::ID) => {
            let [.., last, first] = header.modifier.to_bytes().map(usize::from);
            let services = controller(header.modifier.get() >> 16)?.services.get(first..=last);
            let services =
                services.filter(|services| (1..=SERVICES_PER_REPLY).contains(&services.len()));
            Ok(reply.with(&Services::of(services.ok_or(status::BAD_FIELD)?)))
        }
        (method::GET | method::SET, _) => Err(status::BAD_ATTRIBUTE),
        _ => Err(status::BAD_METHOD),
    }
}
