//! Finding another port, and reading its partitions.

use zerocopy::FromZeros;

use super::administrator::{administrator_failed, find_lid, table};
use super::client::{Client, NoAnswer, Request, attribute};
use super::fabric;
use crate::model::fabric::{PeerName, PeerPort, Target};
use crate::model::host::PKeyEntry;
use crate::model::{Cause, Failure, Gid, Guid, Lid, PKey, Result, Stage};
use crate::wire::mad::Attribute;
use crate::wire::mad::envelope::{Address, Grh};
use crate::wire::mad::sa::PathRecord;
use crate::wire::mad::smp::{NodeDescription, NodeInfo, PKeyBlock};

/// A description is looked for in a sweep: the subnet administrator matches only a whole one.
pub fn resolve(client: &mut Client, peer: &PeerName) -> Result<Target> {
    if let PeerName::Address(target) = peer {
        return Ok(*target);
    }
    let swept = fabric::sweep(client, &mut |_, _| ())?;
    let node = &swept.nodes[swept.find_node(peer)?];
    Ok(node.lid.map_or(Target::Guid(node.guid), Target::Lid))
}

/// The LID of a port that the subnet administrator or a sweep knows.
pub(super) fn lid_of(client: &mut Client, peer: &PeerName) -> Result<Lid> {
    let target = resolve(client, peer)?;
    find_lid(client, target)?.ok_or_else(|| not_found(target))
}

/// A Get from the node at a LID. `what` is the thing to be read, such as `the partitions`.
pub(super) fn ask_node<A: Attribute>(
    client: &mut Client,
    what: &str,
    lid: Lid,
    modifier: u32,
) -> Result<A> {
    attribute(client.call(Request::routed::<A>(lid, modifier))).map_err(|cause| {
        let hint = client.smi_hint(&cause).unwrap_or_else(|| {
            "check the LID with ibv fabric; a subnet with M_Keys answers only its manager".into()
        });
        let message = format!("cannot read {what} of LID {lid}: {cause}");
        Failure::new(Stage::Peer, cause.cause(), message, hint)
    })
}

fn not_found(target: Target) -> Failure {
    let message = format!("the subnet has no port with {target} that shares a partition with ours");
    let hint = "ibv fabric --json lists the ports and their LIDs";
    Failure::new(Stage::FindPeer, Cause::NotFound, message, hint)
}

/// The general services of a port. A virtual function shares its LID, and is reached by its GID.
pub(super) fn address_of(client: &mut Client, target: Target) -> Result<Address> {
    match find_lid(client, target)? {
        Some(lid) => Ok(client.address(lid)),
        None => address_with_grh(client, target),
    }
}

/// The same with a GRH, from the subnet administrator's record of the path.
pub(super) fn address_with_grh(client: &mut Client, target: Target) -> Result<Address> {
    let mut wanted = PathRecord::new_zeroed();
    wanted.sgid = client.local.gid().0;
    wanted.pkey = client.pkey.pkey.0.into();
    wanted.path_count = 1;
    let destination = match target {
        Target::Lid(lid) => {
            wanted.dlid = lid.0.into();
            PathRecord::DLID
        }
        Target::Guid(guid) => {
            wanted.dgid = Gid::new(client.local.gid().prefix(), guid).0;
            PathRecord::DGID
        }
        Target::Gid(gid) => {
            wanted.dgid = gid.0;
            PathRecord::DGID
        }
    };
    let components = destination | PathRecord::SGID | PathRecord::PKEY | PathRecord::PATH_COUNT;
    let paths = match table(client, 0, components, &wanted) {
        Ok(found) => found.records,
        // An unknown port is answered with a status, not with an empty table.
        Err(NoAnswer::Status { .. }) => Vec::new(),
        Err(cause) => {
            let doing = format!("look up the path to {target}");
            return Err(administrator_failed(client, &doing, &cause));
        }
    };
    let path = paths.first().ok_or_else(|| not_found(target))?;
    let grh = Grh { gid: Gid(path.dgid), gid_index: 0, hop_limit: path.hop_limit };
    Ok(Address { sl: path.sl(), grh: Some(grh), ..client.address(Lid(path.dlid.get())) })
}

pub fn partitions(client: &mut Client, peer: &PeerName) -> Result<PeerPort> {
    const WHAT: &str = "the partitions";
    let lid = lid_of(client, peer)?;
    let node: NodeInfo = ask_node(client, WHAT, lid, 0)?;
    let description = ask_node(client, WHAT, lid, 0).ok().map(NodeDescription::text);

    let mut pkeys = Vec::new();
    for block in 0..node.partition_cap.get().div_ceil(32) {
        let PKeyBlock(keys) = ask_node(client, WHAT, lid, block.into())?;
        let entries = (block * 32..=u16::MAX)
            .zip(keys)
            .map(|(index, key)| PKeyEntry { index, pkey: PKey(key.get()) });
        pkeys.extend(entries.filter(|entry| !entry.pkey.is_empty()));
    }
    Ok(PeerPort { lid, guid: Guid(node.port_guid.get()), description, pkeys })
}
