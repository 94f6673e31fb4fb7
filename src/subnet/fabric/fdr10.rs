//! Telling FDR10 from QDR, which PortInfo reports alike.

use crate::model::Speed;
use crate::model::fabric::{Fabric, Node};
use crate::subnet::client::{Client, Request, attribute};
use crate::wire::mad::smp::MlnxExtPortInfo;

const BULL: u32 = 0x119f;

/// The devices that `ibnetdiscover` asks. Resellers keep Mellanox's device IDs, apart from Bull.
fn has_the_attribute(node: &Node) -> bool {
    match node.device_id {
        // From ConnectX-3 to ConnectX-6, and BlueField.
        0x1003..=0x101b | 0xa2d2 => true,
        // From SwitchX to Quantum.
        0xc738..=0xc73b | 0xc839 | 0xcb20 | 0xcf08 | 0xcf09 | 0xd2f0 => true,
        // Bull's switches, then its adapters.
        0x1b02 | 0x1b50 | 0x1ba0 | 0x1bd0..=0x1bd5 | 0x1bf0 => node.vendor_id == BULL,
        0x1b33 | 0x1b40 | 0x1b41 | 0x1b60 | 0x1b61 | 0x1b73 | 0x1b83 => node.vendor_id == BULL,
        0x1b93 | 0x1b94 | 0x1bb4 | 0x1bb5 | 0x1bc4..=0x1bc6 => node.vendor_id == BULL,
        _ => false,
    }
}

/// Only links that report QDR are asked about. One whose ends do not answer stays QDR.
pub(super) fn tell_from_qdr(client: &mut Client, fabric: &mut Fabric) {
    let mut asked = Vec::new();
    let mut requests = Vec::new();
    for (at, link) in fabric.links.iter().enumerate().filter(|(_, it)| it.speed == Speed::QDR) {
        let [near, far] = &link.ends;
        let near_route = &fabric.nodes[near.node].route;
        // An adapter answers for a port only through that port.
        let far_route = match &fabric.nodes[far.node] {
            switch if switch.is_switch() => switch.route.clone(),
            _ => [near_route.as_slice(), &[near.port]].concat(),
        };
        for (end, route) in [(near, near_route), (far, &far_route)] {
            let node = &fabric.nodes[end.node];
            if has_the_attribute(node) {
                let request = Request::directed::<MlnxExtPortInfo>(route, end.port.into());
                let handler = if node.is_switch() { end.node } else { near.node };
                asked.push(at);
                requests.push(Request { node: handler, tries: 4, ..request });
            }
        }
    }

    let mut ends_allowing = vec![0; fabric.links.len()];
    client.call_all(requests, |position, answer| {
        let Ok(info) = attribute::<MlnxExtPortInfo>(answer) else { return };
        let link = &mut fabric.links[asked[position]];
        let allowing = &mut ends_allowing[asked[position]];
        if info.runs_fdr10() {
            link.speed = Speed::FDR10;
        }
        *allowing += usize::from(info.allows_fdr10());
        // A port that allows a faster speed need not allow FDR10, so both ends must say so.
        if link.speed == Speed::FDR10 || *allowing == 2 {
            for (_, speed) in link.ends.iter_mut().filter_map(|end| end.best.as_mut()) {
                *speed = Speed::FDR10.max(*speed);
            }
        }
    });
}
