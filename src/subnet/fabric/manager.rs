//! Finding the master subnet manager, and telling one that hangs from a path that loses packets.

use crate::model::Guid;
use crate::model::fabric::{Fabric, Manager, ManagerPort, SmState};
use crate::subnet::client::{Answer, Client, NoAnswer, Request, attribute};
use crate::wire::mad::smp::{NodeInfo, SmInfo};
use crate::wire::mad::{ClassPortInfo, class};

/// A path is taken to be sound if this many requests in a row are answered at the first try.
const PROBES: usize = 12;

/// `reached_all` says whether the sweep met every port, and so every candidate.
pub fn find(client: &mut Client, candidates: &mut [ManagerPort], reached_all: bool) -> Manager {
    let named_by_our_port = client.local.port.sm_lid;
    candidates.sort_by_key(|candidate| (Some(candidate.lid) != named_by_our_port, candidate.lid));
    for candidate in candidates.iter_mut() {
        note(candidate, client.call(state_request(&candidate.route)));
        if candidate.state == Some(SmState::MASTER) {
            return Manager::Answers(candidate.lid);
        }
    }
    let Some(candidate) = candidates.iter().find(|candidate| candidate.state.is_none()) else {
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

/// Asks the managers that the search for the master did not need to.
pub fn ask_standbys(client: &mut Client, fabric: &mut Fabric) {
    let is_master = |port: &ManagerPort| port.state == Some(SmState::MASTER);
    let Some(master) = fabric.managers.iter().position(is_master) else { return };
    let unasked = &mut fabric.managers[master + 1..];
    let requests: Vec<_> = unasked.iter().map(|port| state_request(&port.route)).collect();
    client.call_all(requests, |position, answer| note(&mut unasked[position], answer));
}

fn state_request(route: &[u8]) -> Request {
    Request { tries: 4, ..Request::directed::<SmInfo>(route, 0) }
}

fn note(port: &mut ManagerPort, answer: Answer) {
    if let Ok(info) = attribute::<SmInfo>(answer) {
        port.guid = Some(Guid(info.guid.get()));
        port.state = Some(info.state());
        port.priority = Some(info.priority());
    }
}

/// A refusal is an answer too.
fn administrator_answers(client: &mut Client) -> bool {
    let request = Request::get::<ClassPortInfo>(client.administrator(), class::ADMINISTRATION, 0);
    let answer = client.call(Request { tries: 2, ..request });
    matches!(answer, Ok(_) | Err(NoAnswer::Status { .. } | NoAnswer::Busy))
}

/// A port's own agent gives its NodeInfo, whatever the manager above it is doing.
fn path_is_sound(client: &mut Client, route: &[u8]) -> bool {
    let probe = || Request { tries: 1, ..Request::directed::<NodeInfo>(route, 0) };
    (0..PROBES).all(|_| client.call(probe()).is_ok())
}
