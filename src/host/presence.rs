//! Telling a device that is broken from one that is coming or going.
//!
//! The kernel adds and removes a device in steps. In between it seems to lack a provider, a uverbs
//! file or its attributes, and saying so would drain a healthy node. A fault is believed only if
//! the device was steady both before and after it was read.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Machine, READ_TIMEOUT, Scope, failure, netlink, verbs};
use crate::model::Result;
use crate::model::host::{Device, VerbsState};
use crate::sys::isolate::{self, Lost};

/// How long a change is waited for. A removal lasts for as long as any program holds the device.
const SETTLING: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(50);

/// How long after its folder a device's uverbs file may come. Some devices never get one.
const UVERBS_DELAY: Duration = Duration::from_secs(1);

const STILL_CHANGING: &str = "the device is being added or removed, or belongs to another \
                              network namespace";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Presence {
    Changing,
    /// A device that is made anew under its old name has another folder.
    Steady {
        inode: u64,
    },
}

/// Each device that is in sysfs, by name.
type Census = BTreeMap<String, Presence>;

impl Machine {
    /// Reads again what a change may have spoilt. `is_chosen` picks among the devices that appear.
    pub(super) fn settle(
        &self,
        devices: &mut Vec<Device>,
        scope: Scope,
        is_chosen: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let all_answered = devices.iter().all(|device| !has_hung(device));
        if !all_answered || !(scope.verbs || devices.iter().any(is_in_doubt)) {
            return Ok(());
        }
        let deadline = Instant::now() + SETTLING;
        let mut before = Census::new();
        while let Some(mut now) = self.census()? {
            now.retain(|name, _| is_chosen(name));
            devices.retain(|device| match now.get(&device.name) {
                None | Some(Presence::Changing) => false,
                steady => !is_in_doubt(device) || before.get(&device.name) == steady,
            });
            before = now;
            let mut unread = unread(&before, devices);
            if unread.is_empty() || Instant::now() >= deadline {
                break;
            }
            unread.retain(|name| before.get(name) != Some(&Presence::Changing));
            if unread.is_empty() {
                std::thread::sleep(PAUSE);
            } else {
                devices.extend(self.read_devices(&unread, scope)?);
            }
        }
        devices.extend(unread(&before, devices).iter().map(|name| still_changing(name)));
        Ok(())
    }

    /// Whether the device is gone, or on its way.
    pub fn is_leaving(&self, name: &str) -> bool {
        let is_steady = |census: Census| matches!(census.get(name), Some(Presence::Steady { .. }));
        self.census().ok().flatten().is_some_and(|census| !is_steady(census))
    }

    /// Asked in a child, since the kernel's list waits for a driver that is stuck in adding a
    /// device. `None` if it did.
    fn census(&self) -> Result<Option<Census>> {
        match isolate::once(READ_TIMEOUT, || self.take_census()) {
            Err(lost @ Lost::NotStarted { .. }) => Err(failure::lost("the devices", &lost)),
            outcome => Ok(outcome.ok()),
        }
    }

    fn take_census(&self) -> Census {
        let registered = netlink::resources::devices();
        let has_uverbs = self.root.has("class/infiniband_verbs");
        let uverbs_files = verbs::uverbs_files(&self.root);
        let presence = |name: String| {
            let folder = self.root.path(&format!("class/infiniband/{name}")).metadata().ok()?;
            let age = folder.modified().ok().and_then(|made| made.elapsed().ok());
            let awaits_uverbs = has_uverbs
                && !uverbs_files.contains_key(&name)
                && age.is_some_and(|age| age < UVERBS_DELAY);
            if awaits_uverbs || registered.as_ref().is_ok_and(|all| !all.contains_key(&name)) {
                return Some((name, Presence::Changing));
            }
            Some((name, Presence::Steady { inode: folder.ino() }))
        };
        self.device_names().into_iter().filter_map(presence).collect()
    }

    pub fn uverbs_folder(&self, device: &str) -> Option<UverbsFolder> {
        let file = verbs::uverbs_files(&self.root).remove(device)?;
        let path = self.root.path(&format!("class/infiniband_verbs/{file}"));
        Some(UverbsFolder { device: device.to_owned(), inode: path.metadata().ok()?.ino(), path })
    }
}

/// The folder of a device's uverbs file, which goes before a removal waits for the device's users.
#[derive(Clone)]
pub struct UverbsFolder {
    pub device: String,
    path: PathBuf,
    inode: u64,
}

impl UverbsFolder {
    /// Cheap, and asks nothing of the driver.
    pub fn is_gone(&self) -> bool {
        match self.path.metadata() {
            Ok(folder) => folder.ino() != self.inode,
            Err(error) => error.kind() == std::io::ErrorKind::NotFound,
        }
    }
}

/// The names of the census that are not among `devices`.
fn unread(census: &Census, devices: &[Device]) -> Vec<String> {
    let read: HashSet<_> = devices.iter().map(|device| &device.name).collect();
    census.keys().filter(|name| !read.contains(name)).cloned().collect()
}

/// Reading it again would only double the wait.
fn has_hung(device: &Device) -> bool {
    device.read_fault.is_some()
        || device.verbs_fault().is_some_and(|fault| fault.state == VerbsState::Hung)
}

/// Whether it shows what a half-made device would.
fn is_in_doubt(device: &Device) -> bool {
    device.verbs_fault().is_some_and(|fault| fault.state != VerbsState::NoLibrary)
        || device.ports.is_empty()
        || device.ports.iter().any(|port| port.state.is_none())
}

fn still_changing(name: &str) -> Device {
    let unreadable = [("sysfs".to_owned(), STILL_CHANGING.to_owned())].into();
    Device { unreadable, ..Device::named(name) }
}
