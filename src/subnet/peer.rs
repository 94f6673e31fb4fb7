//! Finding another port, and reading its partitions.

use zerocopy::FromZeros;

use super::client::{Client, NoAnswer, Request, attribute};
use crate::model::*;
use crate::wire::mad::sa::{self, NodeRecord, Table};
use crate::wire::mad::smp::{NodeDescription, NodeInfo, PKeyBlock};
use crate::wire::mad::{Attribute, method};

pub(super) fn administrator_failed(client: &Client, doing: &str, cause: &NoAnswer) -> Failure {
    let message = format!(
        "cannot {doing}: the subnet administrator at LID {}: {cause}",
        client.administrator().lid
    );
    Failure::new("administrator", message, "ibv fabric shows whether a master subnet manager runs")
}

pub(super) fn table<A: Attribute>(
    client: &mut Client,
    sm_key: u64,
    components: u64,
    record: &A,
) -> Result<Table<A>, NoAnswer> {
    let request = Request::new(
        client.administrator(),
        sa::request(method::GET_TABLE, sm_key, components, record),
    );
    sa::table(&client.call(request)?).ok_or(NoAnswer::Malformed)
}

/// A GUID may be a port's or a node's.
pub fn lid_of(client: &mut Client, target: Target) -> Result<Lid, Failure> {
    let guid = match target {
        Target::Lid(lid) => return Ok(lid),
        Target::Guid(guid) => guid,
        Target::Gid(gid) => gid.interface_id(),
    };
    let mut wanted = NodeRecord::new_zeroed();
    (wanted.info.port_guid, wanted.info.node_guid) = (guid.0.into(), guid.0.into());
    for component in [NodeRecord::PORT_GUID, NodeRecord::NODE_GUID] {
        let found = table(client, 0, component, &wanted);
        let found = found
            .map_err(|cause| administrator_failed(client, &format!("look up {target}"), &cause))?;
        if let Some(record) = found.records.first() {
            return Ok(Lid(record.lid.get()));
        }
    }
    let message = format!("the subnet has no port with {target} that shares a partition with ours");
    Err(Failure::new(
        "find_peer",
        message,
        "ibv fabric --json lists the ports; a LID needs no look-up",
    ))
}

pub fn partitions(client: &mut Client, target: Target) -> Result<PeerPort, Failure> {
    let lid = lid_of(client, target)?;
    let failed = |cause| {
        let hint = "check the LID with ibv fabric; a subnet with M_Keys answers only its manager";
        Failure::new("peer", format!("cannot read the partitions of LID {lid}: {cause}"), hint)
    };
    let node: NodeInfo =
        attribute(client.call(Request::routed::<NodeInfo>(lid, 0))).map_err(failed)?;
    let description = attribute(client.call(Request::routed::<NodeDescription>(lid, 0)));
    let mut pkeys = Vec::new();
    for block in 0..node.partition_cap.get().div_ceil(32) {
        let PKeyBlock(keys) =
            attribute(client.call(Request::routed::<PKeyBlock>(lid, block.into())))
                .map_err(failed)?;
        let entries = (block * 32..=u16::MAX)
            .zip(keys)
            .map(|(index, key)| PKeyEntry { index, pkey: PKey(key.get()) });
        pkeys.extend(entries.filter(|entry| !entry.pkey.is_empty()));
    }
    let description = description.ok().map(|NodeDescription(text)| text::from_padded(&text));
    Ok(PeerPort { lid, guid: Guid(node.port_guid.get()), description, pkeys })
}
