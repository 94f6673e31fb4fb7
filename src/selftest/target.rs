//! Choosing the port to test.

use super::TestedPort;
use crate::advice;
use crate::connect::ports;
use crate::model::Result;
use crate::model::host::{Device, Host, Selector};

/// The first rail that can be used and is active, or failing that the nearest to it.
pub fn choose_port(host: &Host, selector: &Selector) -> Result<TestedPort> {
    let candidates = ports::candidates(host, selector)?;
    let usable = || candidates.iter().filter(|(device, _)| device.verbs_fault().is_none());
    let chosen = usable().find(|(_, port)| port.is_active()).or(usable().next());
    let Some(&(device, port)) = chosen.or(candidates.first()) else {
        return Err(advice::stack::no_device(host));
    };
    advice::stack::require_usable(device)?;
    let end = ports::own_address(device, port);
    let neighbour = end.as_ref().ok().and_then(ports::multicast_neighbour);
    let device = Device { ports: vec![port.clone()], ..device.clone() };
    Ok(TestedPort { device, end, neighbour })
}
