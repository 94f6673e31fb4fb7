//! `ibdev2netdev [-v]`, a vendor's script.

use super::format::plain;
use super::{Call, Exit};
use crate::host::Scope;
use crate::model::host::Host;
use crate::model::text::printable;
use crate::model::{PortState, Result};

pub fn run(call: &mut Call) -> Result<Exit> {
    let usage = format!("Usage: {} [-v|--verbose] [-h|--help]\n", call.program());
    let mut verbose = false;
    for (option, _) in call.parse(&[(c"verbose", 'v', false), (c"help", 'h', false)]).options {
        match option {
            'v' => verbose = true,
            'h' => return call.print_and_exit(Exit::FINE, &usage),
            _ => return call.print_and_exit(Exit(1), &usage),
        }
    }
    let host = call.host(Scope::INVENTORY, None);
    call.print_and_exit(Exit::FINE, &listing(&host, verbose))
}

/// The verbose form has the script's `NA` for the part number, which only root can read.
fn listing(host: &Host, verbose: bool) -> String {
    let mut out = String::new();
    let mut ports: Vec<_> = host.ports().collect();
    ports.sort_by_key(|(device, _)| &device.name);
    for (device, port) in ports {
        let Some(netdev) = &port.netdev else { continue };
        let known = |text: &Option<String>| text.as_ref().map_or("NA".into(), |_| plain(text));
        let (name, number) = (printable(&device.name), port.port);
        let subject = if verbose {
            let state = port.state.and_then(PortState::name).unwrap_or("NA");
            let (pci, model) = (known(&device.pci_address), known(&device.hca_type));
            let firmware = known(&device.fw_ver);
            format!("{pci} {name} ({model} - NA)  fw {firmware} port {number} ({state:6})")
        } else {
            format!("{name} port {number}")
        };
        let link = if netdev.up == Some(true) { "Up" } else { "Down" };
        put!(out, "{subject} ==> {} ({link})", printable(&netdev.name));
    }
    out
}
