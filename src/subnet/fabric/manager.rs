//! Finding the master subnet manager, and telling one that hangs from a path that loses packets.

use crate::model::{Lid, Manager};
use crate::subnet::client::{Client, NoAnswer, Request, attribute};
use crate::wire::mad::smp::{NodeInfo, SmInfo};
use crate::wire::mad::{ClassPortInfo, Mad, class, method};

/// A path is taken to be sound if this many requests in a row are answered at the first try.
const PROBES: usize = 12;

/// A port which says that it has a subnet manager.
pub struct Candidate {
    pub lid: Lid,
    pub route: Vec<u8>,
}

/// `reached_all` says whether the sweep met every port, and so every candidate.
pub fn find(client: &mut Client, mut candidates: Vec<Candidate>, reached_all: bool) -> Manager {
    let named_by_our_port = client.local.port.sm_lid;
    candidates.sort_by_key(|candidate| Some(candidate.lid) != named_by_our_port);
    let mut unanswered = Vec::new();
    for candidate in &candidates {
        let request = Request { tries: 4, ..Request::directed::<SmInfo>(&candidate.route, 0) };
        match attribute::<SmInfo>(client.call(request)) {
            Ok(info) if info.is_master() => return Manager::Answers(candidate.lid),
            Ok(_) => {}
            Err(_) => unanswered.push(candidate),
        }
    }
    let Some(candidate) = unanswered.first() else {
        return if reached_all { Manager::Absent } else { Manager::Unknown };
    };
    // A master that guards its state with a key still serves its records.
    if Some(candidate.lid) == named_by_our_port && administrator_answers(client) {
        Manager::Answers(candidate.lid)
    } else if reached_all && path_is_sound(client, &candidate.route) {
        Manager::Silent(candidate.lid)
    } else {
        Manager::Unknown
    }
}

/// A refusal is an answer too.
fn administrator_answers(client: &mut Client) -> bool {
    let mad = Mad::request::<ClassPortInfo>(class::ADMINISTRATION, method::GET, 0);
    let answer = client.call(Request { tries: 2, ..Request::new(client.administrator(), mad) });
    matches!(answer, Ok(_) | Err(NoAnswer::Status { .. } | NoAnswer::Busy))
}

/// A port's own agent gives its NodeInfo, whatever the manager above it is doing.
fn path_is_sound(client: &mut Client, route: &[u8]) -> bool {
    let probe = || Request { tries: 1, ..Request::directed::<NodeInfo>(route, 0) };
    (0..PROBES).all(|_| client.call(probe()).is_ok())
}
