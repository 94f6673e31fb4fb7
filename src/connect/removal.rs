//! Noticing that a device is being removed. With some drivers the kernel waits until every
//! program has closed the device, and sends no event to say so.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::host::{Machine, UverbsFolder};
use crate::model::traffic::PortAddress;
use crate::model::{Cause, Failure, Stage, Subject, text};
use crate::sys::cancel::Cancel;

const CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// Cancels a run when its device goes, which ends whatever wait the run is in.
pub struct RemovalWatch {
    devices: Vec<WatchedDevice>,
    /// Dropping it ends the thread.
    _running: mpsc::Sender<()>,
}

#[derive(Clone)]
struct WatchedDevice {
    name: String,
    folder: UverbsFolder,
}

impl RemovalWatch {
    /// `None` for the soft endpoint, and for a device that cannot be opened anyway.
    pub fn start(port: &PortAddress, cancel: &Cancel) -> Option<Self> {
        Self::until_all_are_gone(std::slice::from_ref(port), cancel)
    }

    /// For a server that has not chosen among its ports yet.
    pub fn until_all_are_gone(ports: &[PortAddress], cancel: &Cancel) -> Option<Self> {
        if ports.iter().any(PortAddress::is_soft) {
            return None;
        }
        let machine = Machine::live().ok()?;
        let names: BTreeSet<_> = ports.iter().map(|port| &port.device).collect();
        let mut devices = Vec::new();
        for name in names {
            let folder = machine.uverbs_folder(name)?;
            devices.push(WatchedDevice { name: name.clone(), folder });
        }
        let (running, stopped) = mpsc::channel();
        let watched = devices.clone();
        let cancel = cancel.clone();
        let watch = move || {
            while stopped.recv_timeout(CHECK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if watched.iter().all(|it| it.folder.is_gone()) {
                    return cancel.request();
                }
            }
        };
        // With no thread to spare the run goes on, and still names the removal at its end.
        let _ = std::thread::Builder::new().spawn(watch);
        Some(Self { devices, _running: running })
    }

    /// The failure to report if the device has gone, in place of any that this has caused.
    pub fn removal(&self) -> Option<Failure> {
        let names: Vec<_> = self.devices.iter().map(|device| device.name.as_str()).collect();
        self.devices.iter().all(|it| it.folder.is_gone()).then(|| removed(Stage::Traffic, &names))
    }
}

pub(super) fn removed(stage: Stage, devices: &[&str]) -> Failure {
    let subject = |name: &&str| Subject::Device(name.to_string());
    let (what, subject) = match devices {
        [only] => (format!("the device {only} was"), subject(only)),
        _ => (
            format!("the devices {} were", text::short_list(devices, 8)),
            Subject::Several(devices.iter().map(subject).collect()),
        ),
    };
    let hint = "dmesg tells whether a driver was unloaded, or an adapter was reset";
    Failure::new(stage, Cause::DeviceRemoved, format!("{what} removed during the test"), hint)
        .about(subject)
}
