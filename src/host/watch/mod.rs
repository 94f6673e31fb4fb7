//! Watching devices for events, and saying what each event changed.

mod changes;

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use super::hotplug::Hotplug;
use super::{Machine, Scope, verbs};
use crate::model::{Device, Event, EventKind, Port};
use crate::sys::verbs::Context;
use crate::sys::{self, wait};
use changes::PortHistory;

/// A new device's file takes udev a moment to make and to open up.
const SETTLING: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(100);

/// A device, and the one port of it that is wanted if not all are.
pub type Wanted = (String, Option<u8>);

pub struct Watcher {
    machine: Machine,
    hotplug: Hotplug,
    /// Empty for every device.
    wanted: Vec<Wanted>,
    /// By the name of the uverbs file, which goes when removal begins; the device's folder stays.
    devices: BTreeMap<String, Watched>,
    ready: VecDeque<Event>,
}

struct Watched {
    name: String,
    context: sys::Result<Rc<Context>>,
    appeared: Instant,
    ports: BTreeMap<u8, PortHistory>,
}

pub fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

fn event(device: &str, port: Option<u8>, kind: EventKind) -> Event {
    Event::new(now(), device, port, kind)
}

impl Watcher {
    pub fn new(machine: Machine, wanted: Vec<Wanted>) -> Self {
        let (devices, ready) = Default::default();
        let mut watcher = Self { machine, hotplug: Hotplug::listen(), wanted, devices, ready };
        watcher.rescan();
        watcher.ready.clear();
        watcher
    }

    /// The devices that are open, and so watched.
    pub fn watching(&self) -> Vec<&str> {
        let open = self.devices.values().filter(|device| device.context.is_ok());
        open.map(|device| device.name.as_str()).collect()
    }

    /// `None` at the deadline, or once a stop is requested.
    pub fn next(&mut self, deadline: Option<Instant>) -> Option<Event> {
        while self.ready.is_empty() {
            if wait::stop_requested() || deadline.is_some_and(|deadline| Instant::now() >= deadline)
            {
                return None;
            }
            let settling = self.devices.values().any(Watched::is_settling);
            let pause = if settling { Some(RETRY) } else { self.hotplug.look_every() };
            let contexts = self.devices.values().filter_map(|device| device.context.as_ref().ok());
            let fds: Vec<_> =
                contexts.map(|context| context.event_fd()).chain(self.hotplug.fd()).collect();
            wait::any_readable(
                &fds,
                pause.map(|pause| Instant::now() + pause).into_iter().chain(deadline).min(),
            );

            for device in self.devices.values_mut() {
                device.take_events(&self.machine, &mut self.ready);
            }
            if self.hotplug.changed() || settling {
                self.rescan();
            }
            let wanted = &self.wanted;
            self.ready.retain(|event| {
                event.port.is_none() || wants(wanted, event.device.as_deref(), event.port)
            });
        }
        self.ready.pop_front()
    }

    fn rescan(&mut self) {
        let present = verbs::uverbs_files(&self.machine.root);
        // Close first: the kernel answers little about any device while a removal waits.
        self.devices.retain(|file, device| {
            let name = present.iter().find(|(_, present)| *present == file).map(|(name, _)| name);
            match name {
                Some(name) => device.name.clone_from(name),
                None => self.ready.push_back(event(&device.name, None, EventKind::DEVICE_REMOVED)),
            }
            name.is_some()
        });
        for (name, file) in
            present.into_iter().filter(|(name, _)| wants(&self.wanted, Some(name), None))
        {
            match self.devices.get_mut(&file) {
                Some(device) if device.is_settling() => device.open(&self.machine),
                Some(_) => {}
                None => {
                    self.ready.push_back(event(&name, None, EventKind::DEVICE_ADDED));
                    let context = Context::open(&name);
                    let mut device =
                        Watched { name, context, appeared: Instant::now(), ports: BTreeMap::new() };
                    device.remember_ports(&self.machine);
                    self.devices.insert(file, device);
                }
            }
        }
    }
}

fn wants(wanted: &[Wanted], device: Option<&str>, port: Option<u8>) -> bool {
    let matches = |(name, only): &Wanted| {
        device == Some(name) && (only.is_none() || port.is_none() || *only == port)
    };
    wanted.is_empty() || wanted.iter().any(matches)
}

impl Watched {
    fn is_settling(&self) -> bool {
        self.context.is_err() && self.appeared.elapsed() < SETTLING
    }

    fn open(&mut self, machine: &Machine) {
        self.context = Context::open(&self.name);
        self.remember_ports(machine);
    }

    fn read_ports(&self, machine: &Machine) -> Vec<Port> {
        let Ok(context) = &self.context else { return Vec::new() };
        let mut device = machine.complete(Device::named(&self.name), Scope::INVENTORY);
        verbs::add_gids(context, &mut device);
        machine.complete(device, Scope { gids: true, pkeys: true, ..Scope::INVENTORY }).ports
    }

    fn remember_ports(&mut self, machine: &Machine) {
        self.ports = self
            .read_ports(machine)
            .into_iter()
            .map(|port| (port.port, PortHistory::new(port)))
            .collect();
    }

    fn take_events(&mut self, machine: &Machine, ready: &mut VecDeque<Event>) {
        let mut events = Vec::new();
        // Stamp them all before the slower work of reading what changed.
        while let Ok(context) = &self.context {
            match context.next_event(Instant::now()) {
                Ok(Some((kind, port))) => {
                    events.push((event(&self.name, port, kind), Instant::now()))
                }
                Ok(None) => break,
                // The driver has cut the context off; the removal's own event follows.
                Err(error) => self.context = Err(error),
            }
        }
        let ports = if events.iter().any(|(e, _)| e.port.is_some()) {
            self.read_ports(machine)
        } else {
            Vec::new()
        };
        for (mut event, at) in events {
            let port = ports.iter().find(|port| Some(port.port) == event.port);
            if let Some(history) = event.port.and_then(|number| self.ports.get_mut(&number)) {
                history.explain(&mut event, at, port);
            }
            ready.push_back(event);
        }
    }
}
