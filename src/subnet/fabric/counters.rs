//! The error counters at both ends of every link.

use super::Progress;
use crate::model::{Fabric, LinkEnd, NodePart, Unreached};
use crate::subnet::client::{Client, Request, attribute};
use crate::wire::mad::performance::PortCounters;
use crate::wire::mad::{Mad, class, method};

/// Requests are made this many at a time, so that memory does not hold one for every port.
const AHEAD: u64 = 4096;

pub fn read_errors(client: &mut Client, fabric: &mut Fabric, progress: Progress) {
    // A request's tag counts the ends of the links.
    let total = 2 * fabric.links.len() as u64;
    let mut made = 0;
    let mut done = 0;
    while done < total && !client.cancel.is_requested() {
        if made < total.min(done + AHEAD) {
            if !ask(client, fabric, made) {
                done += 1;
            }
            made += 1;
            continue;
        }
        let Some((tag, answer)) = client.next_answer() else { break };
        match attribute::<PortCounters>(answer) {
            Ok(counters) => end(fabric, tag).errors = Some(counters.errors()),
            Err(reason) => missed(fabric, tag, reason),
        }
        done += 1;
        progress(done, total);
    }
    client.abandon_requests();
    fabric.interrupted |= done < total;
}

/// Whether the port could be asked.
fn ask(client: &mut Client, fabric: &mut Fabric, tag: u64) -> bool {
    let port = end(fabric, tag).clone();
    let Some(lid) = fabric.lid_of(&port) else {
        missed(fabric, tag, "it has no LID");
        return false;
    };
    let mad = Mad::request::<PortCounters>(class::PERFORMANCE, method::GET, 0);
    let mad = mad.with(&PortCounters::selecting(port.port));
    client.submit(tag, Request::new(client.address(lid), mad));
    true
}

fn end(fabric: &mut Fabric, tag: u64) -> &mut LinkEnd {
    &mut fabric.links[tag as usize / 2].ends[tag as usize % 2]
}

fn missed(fabric: &mut Fabric, tag: u64, reason: impl ToString) {
    let LinkEnd { node, port, .. } = *end(fabric, tag);
    let part = NodePart::Counters(port);
    fabric.unreached.push(Unreached { node, part, reason: reason.to_string() });
}
