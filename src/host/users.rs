//! The processes and kernel modules that use each device.

use super::netlink::resources::{self, TABLE_TIMEOUT};
use crate::model::host::{Device, User};
use crate::model::text;
use crate::sys::isolate::Steps;

/// The key of `Device::unreadable` that says why they are unknown.
const KEY: &str = "users";

/// The kernel asks the firmware, which may hang, so a child asks the kernel.
pub fn add_to(devices: &mut [Device]) {
    let names: Vec<_> = devices.iter().map(|device| device.name.clone()).collect();
    let steps = Steps::new(TABLE_TIMEOUT, |index| Some(read(names.get(index)?)));
    for (device, outcome) in devices.iter_mut().zip(steps) {
        match outcome.unwrap_or_else(|lost| Err(lost.to_string())) {
            Ok(users) => device.users = Some(users),
            Err(reason) => _ = device.unreadable.insert(KEY.into(), reason),
        }
    }
}

fn read(device: &str) -> Result<Vec<User>, String> {
    let refused = |error| format!("RDMA netlink does not tell: {}", text::cause(&error));
    let indices = resources::devices().map_err(refused)?;
    let index = indices.get(device).ok_or("it is not in this network namespace")?;
    let mut users = resources::users(*index, process_of).map_err(refused)?;
    for user in &mut users {
        // A whole command line may hold a secret, and a snapshot travels.
        if let Some(name) = user.pid.and_then(|pid| std::fs::read(format!("/proc/{pid}/comm")).ok())
        {
            user.command = Some(String::from_utf8_lossy(&name).trim_end_matches('\n').to_owned());
        }
    }
    Ok(users)
}

/// A thread that has ended stands for itself.
fn process_of(thread: u32) -> u32 {
    let status = std::fs::read(format!("/proc/{thread}/status")).unwrap_or_default();
    let group = |line: &str| line.strip_prefix("Tgid:")?.trim().parse().ok();
    String::from_utf8_lossy(&status).lines().find_map(group).unwrap_or(thread)
}
