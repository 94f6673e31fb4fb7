//! Noticing that a device is being removed. With some drivers the kernel waits until every
//! program has closed the device, and sends no event to say so.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::host::{Machine, UverbsFolder};
use crate::model::{Cause, Failure, PortAddress, Stage, Subject};
use crate::sys::cancel::Cancel;

const CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// Cancels a run when its device goes, which ends whatever wait the run is in.
pub struct RemovalWatch {
    device: String,
    folder: UverbsFolder,
    /// Dropping it ends the thread.
    _running: mpsc::Sender<()>,
}

impl RemovalWatch {
    /// `None` for the soft endpoint, and for a device that cannot be opened anyway.
    pub fn start(port: &PortAddress, cancel: &Cancel) -> Option<Self> {
        if port.is_soft() {
            return None;
        }
        let folder = Machine::live().ok()?.uverbs_folder(&port.device)?;
        let (running, stopped) = mpsc::channel();
        let watched = folder.clone();
        let cancel = cancel.clone();
        let watch = move || {
            while stopped.recv_timeout(CHECK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if watched.is_gone() {
                    return cancel.request();
                }
            }
        };
        // With no thread to spare the run goes on, and still names the removal at its end.
        let _ = std::thread::Builder::new().spawn(watch);
        Some(Self { device: port.device.clone(), folder, _running: running })
    }

    /// The failure to report if the device has gone, in place of any that this has caused.
    pub fn removal(&self) -> Option<Failure> {
        if !self.folder.is_gone() {
            return None;
        }
        let message = format!("the device {} was removed during the test", self.device);
        let hint = "dmesg tells whether its driver was unloaded, or the adapter was reset";
        let failure = Failure::new(Stage::Traffic, Cause::DeviceRemoved, message, hint);
        Some(failure.about(Subject::Device(self.device.clone())))
    }
}
