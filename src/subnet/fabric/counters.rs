//! The error counters at both ends of every link.

use super::Progress;
use crate::model::Fabric;
use crate::subnet::client::{Client, Request, attribute};
use crate::sys::wait;
use crate::wire::mad::performance::PortCounters;
use crate::wire::mad::{Mad, class, method};

/// Requests are made a few at a time, so that memory does not hold one for every port.
const AHEAD: u64 = 4096;

pub fn read_errors(client: &mut Client, fabric: &mut Fabric, progress: Progress) {
    let total = 2 * fabric.links.len() as u64;
    let place = |tag: u64| (tag as usize / 2, tag as usize % 2);
    let mut made = 0;
    for done in 0.. {
        while made < total.min(done + AHEAD) && !wait::stop_requested() {
            let (link, side) = place(made);
            let end = &fabric.links[link].ends[side];
            let mad = Mad::request::<PortCounters>(class::PERFORMANCE, method::GET, 0)
                .with(&PortCounters::selecting(end.port));
            match fabric.lid_of(end) {
                Some(lid) => client.submit(made, Request::new(client.address(lid), mad)),
                None => fabric
                    .unreached
                    .push(format!("the counters of {}: it has no LID", fabric.port(end))),
            }
            made += 1;
        }
        progress(done, total);
        let Some((tag, answer)) = client.next_answer() else {
            if made == total || wait::stop_requested() { break } else { continue }
        };
        let (link, side) = place(tag);
        match attribute::<PortCounters>(answer) {
            Ok(counters) => fabric.links[link].ends[side].errors = Some(counters.errors()),
            Err(cause) => {
                let port = fabric.port(&fabric.links[link].ends[side]);
                fabric.unreached.push(format!("the counters of {port}: {cause}"));
            }
        }
    }
    if made < total {
        fabric.unreached.push("the rest of the counters: interrupted".into());
    }
}
