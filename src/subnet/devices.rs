//! Asking Device Management agents what they offer, and finding them.

use super::client::{Client, NoAnswer, Request, attribute};
use super::peer;
use crate::host::Scope;
use crate::host::reader::Reader;
use crate::model::fabric::{Agent, ClassInfo, Fabric, IoUnit, LinkEnd, PeerName, Target};
use crate::model::host::{Device, Port, PortCaps};
use crate::model::{Cause, Failure, Lid, Result, Stage};
use crate::wire::mad::dm::{Profile, SERVICES_PER_REPLY, Services, UnitInfo};
use crate::wire::mad::envelope::{Address, Grh};
use crate::wire::mad::{Attribute, ClassPortInfo, class, status};

pub fn address_of(client: &mut Client, peer: &PeerName) -> Result<Address> {
    if !client.local.port.is_ethernet() {
        let target = peer::resolve(client, peer)?;
        return peer::address_of(client, target);
    }
    let name = client.local.name();
    let PeerName::Address(Target::Gid(gid)) = *peer else {
        let message = format!("{name} is RoCE, which has no subnet manager to find {peer}");
        let hint = "name the agent by its GID or its IP address";
        return Err(Failure::new(Stage::FindPeer, Cause::Unsupported, message, hint));
    };
    let scope = Scope { gids: true, ..Scope::LISTING };
    let device = Reader::default().complete(Device::named(&client.local.device), scope)?;
    let entries = device.port(client.local.port.port).map(Port::gids).unwrap_or_default().iter();
    let alike = entries.filter(|entry| entry.gid.is_ipv4() == gid.is_ipv4() && entry.index < 256);
    let source = alike
        .min_by_key(|entry| (entry.gid.is_link_local() != gid.is_link_local(), entry.preference()));
    let source = source.ok_or_else(|| {
        let message = format!("{name} has no GID of the family of {gid}");
        let hint = "ibv gid lists its GIDs";
        Failure::new(Stage::Gid, Cause::NoAddress, message, hint)
    })?;
    Ok(Address { grh: Some(Grh::routable(gid, source.index as u8)), ..client.address(Lid(0)) })
}

fn get<A: Attribute>(client: &mut Client, to: Address, what: &str, modifier: u32) -> Result<A> {
    attribute(client.call(Request::get::<A>(to, class::DEVICE, modifier)))
        .map_err(|cause| unread(to, what, &cause))
}

fn unread(to: Address, what: &str, cause: &NoAnswer) -> Failure {
    let target = to.grh.map_or(Target::Lid(to.lid), |grh| Target::Gid(grh.gid));
    let hint = match cause {
        NoAnswer::Silence | NoAnswer::Status { status: status::BAD_ATTRIBUTE, .. } => {
            "see that an agent runs there, and in this partition (--pkey)"
        }
        _ => "the agent may have changed while it was read; try again",
    };
    let message = format!("cannot read {what} of {target}: {cause}");
    Failure::new(Stage::Query, cause.cause(), message, hint)
}

pub fn query(client: &mut Client, mut to: Address) -> Result<IoUnit> {
    let mut answer = client.call(Request::get::<ClassPortInfo>(to, class::DEVICE, 0));
    if answer == Err(NoAnswer::GrhRequired) {
        to = peer::address_with_grh(client, Target::Lid(to.lid))?;
        answer = client.call(Request::get::<ClassPortInfo>(to, class::DEVICE, 0));
    }
    let class: ClassPortInfo =
        attribute(answer).map_err(|cause| unread(to, "the Device Management class", &cause))?;
    let unit: UnitInfo = get(client, to, "the I/O unit", 0)?;
    let mut controllers = Vec::new();
    for slot in unit.present() {
        let profile: Profile = get(client, to, &format!("controller {slot}"), slot.into())?;
        let mut controller = profile.controller(slot);
        for chunk in Vec::from_iter(0..profile.service_count).chunks(SERVICES_PER_REPLY) {
            let modifier = Services::modifier(slot, chunk[0], chunk[chunk.len() - 1]);
            let services: Services =
                get(client, to, &format!("the services in controller {slot}"), modifier)?;
            controller.services.extend(services.iter().take(chunk.len()));
        }
        controllers.push(controller);
    }
    let class_info = ClassInfo {
        base_version: class.base_version,
        class_version: class.class_version,
        capability_mask: class.capability_mask.get(),
        resp_time_value: class.response_time.get() as u8 & 31,
    };
    Ok(IoUnit { class_info, change_id: unit.change_id.get(), slots: unit.slots, controllers })
}

/// The agents among a fabric's ports. A probe leaves the master subnet manager's port alone.
pub fn discover(client: &mut Client, fabric: &Fabric, probe: bool) -> Vec<Agent> {
    let ports: Vec<_> =
        fabric.end_ports().filter_map(|end| Some((end, fabric.lid_of(end)?))).collect();
    let mut found: Vec<_> =
        ports.iter().map(|(end, _)| end.caps.contains(PortCaps::DEVICE_MGMT_SUP)).collect();
    for (at, &(_, lid)) in ports.iter().enumerate() {
        if probe && !found[at] && Some(lid) != fabric.manager.lid() {
            let request = Request::get::<UnitInfo>(client.address(lid), class::DEVICE, 0);
            client.submit(at as u64, Request { tries: 3, ..request });
        }
    }
    while let Some((at, answer)) = client.next_answer() {
        found[at as usize] = answer.is_ok();
    }
    let agent = |&(end, lid): &(&LinkEnd, Lid)| {
        let unit = query(client, client.address(lid));
        let description = fabric.nodes[end.node].description.clone();
        Agent { lid, guid: end.port_guid, description, error: unit.clone().err(), unit: unit.ok() }
    };
    ports.iter().zip(found).filter_map(|(port, found)| found.then_some(port)).map(agent).collect()
}
