//! This machine's devices. sysfs gives the inventory and libibverbs adds to it; a failure of
//! either is recorded beside the fact that it hid, since a broken stack is when we are needed.

mod bond;
mod choice;
mod counters;
mod device;
pub mod hotplug;
mod idle;
mod netdev;
mod network;
pub mod pci;
mod stack;
pub mod sysfs;
mod tables;
pub mod verbs;
pub mod watch;

use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::model::{Cause, Device, Failure, Host, ReadFault, Stage, Subject, text};
use crate::sys::isolate::{Lost, Steps};
pub use choice::{narrow, narrow_to_any};
use sysfs::Dir;

/// How long one device may take to answer. Stuck firmware holds a read for a minute or more.
const PATIENCE: Duration = Duration::from_secs(8);

/// What to read beyond the inventory. Each costs time.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    /// The attributes that a listing does not show. Most cost a firmware command each.
    pub details: bool,
    pub verbs: bool,
    pub gids: bool,
    pub pkeys: bool,
    /// The PCIe links, which `stack` includes.
    pub pcie: bool,
    pub stack: bool,
    pub counters: bool,
}

impl Scope {
    pub const LISTING: Self = Self { details: false, ..Self::INVENTORY };
    pub const INVENTORY: Self = Self {
        details: true,
        verbs: false,
        gids: false,
        pkeys: false,
        pcie: false,
        stack: false,
        counters: false,
    };
    /// All but the counters, which some firmware logs each read of.
    pub const ALL: Self =
        Self { verbs: true, gids: true, pkeys: true, stack: true, ..Self::INVENTORY };
}

pub fn hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// A sysfs tree: this host's own, or a captured one, for which nothing else is consulted.
pub struct Machine {
    root: Dir,
    live: bool,
}

impl Machine {
    pub fn live() -> Result<Self, Failure> {
        let root = Dir::open(Path::new("/sys")).ok().filter(|root| root.has("class"));
        root.map(|root| Self { root, live: true }).ok_or_else(|| {
            Failure::new(
                Stage::ReadSysfs,
                Cause::NotFound,
                "sysfs is not mounted at /sys",
                "mount -t sysfs sysfs /sys",
            )
        })
    }

    pub fn captured(path: &Path) -> Result<Self, Failure> {
        let refuse = |cause, reason: &str| {
            let message = format!("cannot read the sysfs tree {}: {reason}", path.display());
            let hint = "name the folder that holds class/infiniband";
            Failure::new(Stage::ReadSysfs, cause, message, hint).about(Subject::file(path))
        };
        let root =
            Dir::open(path).map_err(|error| refuse(Cause::of_io(&error), &text::cause(&error)))?;
        if root.has("sys/class") || root.has("infiniband") {
            return Err(refuse(Cause::BadInput, "it is a level above or below the tree's root"));
        }
        Ok(Self { root, live: false })
    }

    pub fn device_names(&self) -> Vec<String> {
        self.root.list("class/infiniband")
    }

    /// Reads each device in a child process, so that one that hangs costs only its own facts.
    pub fn read(&self, scope: Scope, only: Option<&str>) -> Result<Host, Failure> {
        let mut names = self.device_names();
        if names.is_empty()
            && let Err(error) = self.root.dir("class/infiniband")
            && error.kind() != std::io::ErrorKind::NotFound
        {
            let message = format!("cannot list class/infiniband: {}", text::cause(&error));
            return Err(Failure::new(
                Stage::ReadSysfs,
                Cause::of_io(&error),
                message,
                "check the folder's permissions",
            ));
        }
        let mut host = Host::default();
        if let Some(only) = only.filter(|only| names.iter().any(|name| name == only)) {
            host.left_out = names.extract_if(.., |name| name != only).collect();
        }
        let known = match scope.verbs && self.live {
            true => verbs::devices(&self.root, &names, scope.gids),
            false => names.iter().map(|name| Device::named(name)).collect(),
        };

        let mut steps =
            Steps::new(PATIENCE, |index| Some(self.complete(known.get(index)?.clone(), scope)));
        for device in &known {
            host.devices.push(match steps.next() {
                Some(Err(lost)) => {
                    let unreadable = [("sysfs".to_owned(), lost.to_string())].into();
                    let fault = match lost {
                        Lost::Hung(_) => ReadFault::HUNG,
                        Lost::Crashed(_) => ReadFault::CRASHED,
                    };
                    Device { read_fault: Some(fault), unreadable, ..device.clone() }
                }
                Some(Ok(device)) => device,
                None => break,
            });
        }
        host.sort_devices();
        if self.live {
            network::add_iwarp_addresses(&mut host);
        }
        host.assign_roles();

        if scope.stack || host.devices.is_empty() {
            host.stack = stack::read(&self.root, self.live);
        }
        if scope.stack {
            host.interfaces = network::interfaces(&self.root, self.live);
        }
        if self.live {
            host.addresses = scope.stack.then(|| network::addresses(&host));
            host.hostname = Some(hostname());
            host.kernel = Some(rustix::system::uname().release().to_string_lossy().into_owned());
            host.time = Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
        }
        Ok(host)
    }

    /// Adds a device's place on PCI, which takes no word from its firmware.
    pub fn locate(&self, device: &mut Device) {
        if let Ok(hardware) = self.root.dir(&format!("class/infiniband/{}/device", device.name)) {
            pci::read(&hardware, device);
        }
    }

    /// Adds what sysfs has to what is known of a device, in this process.
    pub fn complete(&self, mut device: Device, scope: Scope) -> Device {
        device::read(&self.root, &mut device, scope);
        if scope.counters {
            device.counters = Some(
                device
                    .ports
                    .iter()
                    .flat_map(|port| self.counters(&device.name, port.port))
                    .collect(),
            );
        }
        device
    }
}
