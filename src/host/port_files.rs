//! A port's files as they read, for a tool that only echoes them.

use super::{Machine, READ_TIMEOUT, failure};
use crate::model::Result;
use crate::sys::isolate;

impl Machine {
    /// Whether the kernel's RDMA core is loaded.
    pub fn has_device_class(&self) -> bool {
        self.root.has("class/infiniband")
    }

    /// `None` if there is no such device.
    pub fn port_names(&self, device: &str) -> Option<Vec<String>> {
        Some(self.root.dir(&format!("class/infiniband/{device}/ports")).ok()?.list("."))
    }

    /// For each port, the content of each file that can be read.
    pub fn port_files(
        &self,
        device: &str,
        ports: &[String],
        files: &[&str],
    ) -> Result<Vec<Vec<Option<String>>>> {
        let of_port = |port| {
            let path = |file| format!("class/infiniband/{device}/ports/{port}/{file}");
            files.iter().map(|file| self.root.read(&path(file)).ok()).collect()
        };
        isolate::once(READ_TIMEOUT, || ports.iter().map(of_port).collect())
            .map_err(|lost| failure::lost(device, &lost))
    }
}
