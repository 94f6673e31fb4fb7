//! Finding another port, and reading its partitions.

use zerocopy::FromZeros;

use super::administrator::{administrator_failed, find_lid, table};
use super::client::{Client, NoAnswer, Request, attribute};
use super::fabric;
use crate::model::fabric::{PeerName, PeerPort, Target};
use crate::model::host::PKeyEntry;
use crate::model::{Cause, Failure, Gid, Guid, Lid, PKey, Stage, text};
use crate::wire::mad::envelope::{Address, Grh};
use crate::wire::mad::sa::PathRecord;
use crate::wire::mad::smp::{NodeDescription, NodeInfo, PKeyBlock};

/// A description is looked for in a sweep: the subnet administrator matches only a whole one.
pub fn resolve(client: &mut Client, peer: &PeerName) -> Result<Target, Failure> {
    if let PeerName::Address(target) = peer {
        return Ok(*target);
    }
    let swept = fabric::sweep(client, &mut |_, _| ())?;
    let node = &swept.nodes[swept.find_node(peer)?];
    Ok(node.lid.map_or(Target::Guid(node.guid), Target::Lid))
}

/// The LID of a port that the subnet administrator or a sweep knows.
pub(super) fn lid_of(client: &mut Client, peer: &PeerName) -> Result<Lid, Failure> {
    let target = resolve(client, peer)?;
    find_lid(client, target)?.ok_or_else(|| not_found(target))
}

/// `what` is the thing that could not be read, such as `the partitions`.
pub(super) fn cannot_read(client: &Client, what: &str, lid: Lid, cause: &NoAnswer) -> Failure {
    let hint = client.smi_hint(cause).unwrap_or_else(|| {
        "check the LID with ibv fabric; a subnet with M_Keys answers only its manager".into()
    });
    let message = format!("cannot read {what} of LID {lid}: {cause}");
    Failure::new(Stage::Peer, cause.cause(), message, hint)
}

fn not_found(target: Target) -> Failure {
    let message = format!("the subnet has no port with {target} that shares a partition with ours");
    Failure::new(
        Stage::FindPeer,
        Cause::NotFound,
        message,
        "ibv fabric --json lists the ports and their LIDs",
    )
}

/// The general services of a port. A virtual function shares its LID, and is reached by its GID.
pub(super) fn address_of(client: &mut Client, target: Target) -> Result<Address, Failure> {
    match find_lid(client, target)? {
        Some(lid) => Ok(client.address(lid)),
        None => address_with_grh(client, target),
    }
}

/// The same with a GRH, from the subnet administrator's record of the path.
pub(super) fn address_with_grh(client: &mut Client, target: Target) -> Result<Address, Failure> {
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

pub fn partitions(client: &mut Client, peer: &PeerName) -> Result<PeerPort, Failure> {
    let lid = lid_of(client, peer)?;
    let failed = |client: &Client, cause| cannot_read(client, "the partitions", lid, &cause);
    let node: NodeInfo = attribute(client.call(Request::routed::<NodeInfo>(lid, 0)))
        .map_err(|cause| failed(client, cause))?;
    let description = attribute(client.call(Request::routed::<NodeDescription>(lid, 0)));
    let mut pkeys = Vec::new();
    for block in 0..node.partition_cap.get().div_ceil(32) {
        let PKeyBlock(keys) =
            attribute(client.call(Request::routed::<PKeyBlock>(lid, block.into())))
                .map_err(|cause| failed(client, cause))?;
        let entries = (block * 32..=u16::MAX)
            .zip(keys)
            .map(|(index, key)| PKeyEntry { index, pkey: PKey(key.get()) });
        pkeys.extend(entries.filter(|entry| !entry.pkey.is_empty()));
    }
    let description = description.ok().map(|NodeDescription(text)| text::from_padded(&text));
    Ok(PeerPort { lid, guid: Guid(node.port_guid.get()), description, pkeys })
}
