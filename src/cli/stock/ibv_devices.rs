//! `ibv_devices`, which sees only what libibverbs sees.

use super::{Call, Exit, Global};
use crate::model::Result;
use crate::model::host::Device;
use crate::model::text::printable;

pub fn run(call: &mut Call) -> Result<Exit> {
    let Some(mut devices) = call.survey(|_| false, false) else { return Ok(Exit(1)) };
    if let Ok(machine) = Global::default().machine() {
        for device in &mut devices {
            machine.locate(device);
        }
    }
    call.print_and_exit(Exit::FINE, &listing(&devices))
}

/// On a host with a virtual function, a column tells the two kinds apart and PFs come first.
fn listing(devices: &[Device]) -> String {
    let has_vf = devices.iter().any(Device::is_vf);
    let column = |text| if has_vf { text } else { "" };
    let mut out = String::new();
    put!(out, "    {:16}\t   node GUID{}", "device", column("\t        type"));
    put!(out, "    {:16}\t----------------{}", "------", column("\t----"));
    let (vfs, pfs): (Vec<_>, Vec<_>) = devices.iter().partition(|device| device.is_vf());
    for device in pfs.into_iter().chain(vfs) {
        let kind = column(if device.is_vf() { "\t VF" } else { "\t PF" });
        let guid = device.node_guid.unwrap_or_default().0;
        put!(out, "    {:16}\t{guid:016x}{kind}", printable(&device.name));
    }
    out
}
