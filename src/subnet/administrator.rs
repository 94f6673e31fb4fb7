//! Asking the subnet administrator for its records.

use zerocopy::FromZeros;

use super::client::{Client, NoAnswer, Request};
use crate::model::fabric::Target;
use crate::model::{Failure, Lid, Result, Stage};
use crate::wire::mad::sa::{self, NodeRecord, Table};
use crate::wire::mad::{Attribute, method};

pub(super) const LOOK_FOR_MASTER: &str = "ibv fabric shows whether a master subnet manager runs";

pub(super) fn administrator_failed(client: &Client, doing: &str, cause: &NoAnswer) -> Failure {
    let lid = client.administrator().lid;
    let message = format!("cannot {doing} at the subnet administrator (LID {lid}): {cause}");
    Failure::new(Stage::Administrator, cause.cause(), message, LOOK_FOR_MASTER)
}

pub(super) fn table<A: Attribute>(
    client: &mut Client,
    sm_key: u64,
    components: u64,
    record: &A,
) -> Result<Table<A>, NoAnswer> {
    let mad = sa::request(method::GET_TABLE, sm_key, components, record);
    sa::table(&client.call(Request::new(client.administrator(), mad))?).ok_or(NoAnswer::Malformed)
}

/// A GUID may be a port's or a node's. A virtual function has no record of its own here.
pub(super) fn find_lid(client: &mut Client, target: Target) -> Result<Option<Lid>> {
    let guid = match target {
        Target::Lid(lid) => return Ok(Some(lid)),
        Target::Guid(guid) => guid,
        Target::Gid(gid) => gid.interface_id(),
    };
    let mut wanted = NodeRecord::new_zeroed();
    wanted.info.port_guid = guid.0.into();
    wanted.info.node_guid = guid.0.into();
    for component in [NodeRecord::PORT_GUID, NodeRecord::NODE_GUID] {
        let found = table(client, 0, component, &wanted);
        let found = found
            .map_err(|cause| administrator_failed(client, &format!("look up {target}"), &cause))?;
        if let Some(record) = found.records.first() {
            return Ok(Some(Lid(record.lid.get())));
        }
    }
    Ok(None)
}
