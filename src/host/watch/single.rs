//! One device's events as libibverbs gives them, until the device is removed.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use crate::host::hotplug::Hotplug;
use crate::model::host::EventKind;
use crate::sys::verbs::{Context, ListedDevice};
use crate::sys::wait;

pub struct BareEvents {
    context: Rc<Context>,
    uverbs_folder: PathBuf,
    hotplug: Hotplug,
}

impl BareEvents {
    pub fn new(device: ListedDevice, context: Rc<Context>) -> Self {
        Self { context, uverbs_folder: device.uverbs_path().into(), hotplug: Hotplug::listen() }
    }
}

impl Iterator for BareEvents {
    /// An event, with its port if it has one.
    type Item = (EventKind, Option<u8>);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let fds =
                Vec::from_iter(self.hotplug.fd().into_iter().chain([self.context.event_fd()]));
            let wake_at = self.hotplug.poll_interval().map(|pause| Instant::now() + pause);
            wait::which_readable(&fds, wake_at);
            // An error means that the driver has cut the context off.
            if let Some(event) = self.context.next_event(Instant::now()).ok()? {
                return Some(event);
            }
            if self.hotplug.changed() && !self.uverbs_folder.exists() {
                return None;
            }
        }
    }
}
