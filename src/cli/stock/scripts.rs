//! The two vendor scripts.

use std::io;

use super::{Call, Exit};
use crate::host::Scope;
use crate::render::stock::listings;

pub fn show_gids(call: &mut Call) -> io::Result<Exit> {
    let wanted = call.arguments.get(1).map(|name| name.to_string_lossy().into_owned());
    let mut host = call.host(Scope { gids: true, ..Scope::INVENTORY }, wanted.as_deref());
    host.devices.retain(|device| wanted.as_ref().is_none_or(|name| *name == device.name));
    if let Some(name) = wanted.filter(|_| host.devices.is_empty()) {
        call.warn(format!("show_gids: no device is called '{name}'"));
    }
    call.print_and_exit(Exit::FINE, &listings::show_gids(&host))
}

pub fn ibdev2netdev(call: &mut Call) -> io::Result<Exit> {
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
    call.print_and_exit(Exit::FINE, &listings::ibdev2netdev(&host, verbose))
}
