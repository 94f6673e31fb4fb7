//! Multicast groups at the subnet administrator.

use std::time::{Duration, Instant};

use zerocopy::FromZeros;

use super::administrator::{administrator_failed, table};
use super::client::{Client, NoAnswer, Request, attribute};
use crate::model::fabric::Group;
use crate::model::{CM_QKEY, Cause, Failure, Gid, Guid, Mtu, PKey, Result, Stage, link_gbps};
use crate::wire::mad::method;
use crate::wire::mad::sa::{self, Member};
use crate::wire::mad::smp::PortInfo;

/// The groups of our partitions, and whether every table came whole. Members take the key.
pub fn list(client: &mut Client, sm_key: Option<u64>) -> Result<(Vec<Group>, bool)> {
    let found = table(client, 0, 0, &Member::new_zeroed());
    let found = found.map_err(|cause| administrator_failed(client, "list the groups", &cause))?;
    let mut complete = !found.cut_short;
    let mut groups: Vec<_> = found.records.iter().map(Member::group).collect();
    groups.sort_by_key(|group| (group.mlid, group.mgid));
    groups.dedup();
    let Some(key) = sm_key else { return Ok((groups, complete)) };
    for group in &mut groups {
        let wanted = Member::full(group.mgid, Gid::default());
        let members = table(client, key, Member::MGID, &wanted).map_err(|cause| {
            let hint = "a subnet administrator does not answer a wrong key: check --sm-key".into();
            Failure { hint, ..administrator_failed(client, "list the members", &cause) }
        })?;
        complete &= !members.cut_short;
        let gids = members.records.iter().map(|member| Gid(member.port_gid));
        group.members = Some(gids.filter(|gid| *gid != Gid::default()).collect());
    }
    Ok((groups, complete))
}

/// For a group that the join would create.
pub struct GroupSettings {
    pub pkey: Option<PKey>,
    pub qkey: Option<u32>,
    pub mtu: Option<Mtu>,
}

pub struct Joined {
    pub group: Group,
    pub created: bool,
    /// A port has one membership, whoever asked for it. One that was there, such as IPoIB's, stays.
    pub was_member: bool,
}

/// The partition that an MGID names, if it has one of the usual signatures.
fn embedded_pkey(mgid: Gid) -> Option<PKey> {
    matches!(mgid.0[2..4], [0x40 | 0x60, 0x1b | 0x01])
        .then(|| PKey(u16::from_be_bytes([mgid.0[4], mgid.0[5]])))
}

fn change(
    client: &mut Client,
    method: u8,
    components: u64,
    record: &Member,
) -> Result<Member, NoAnswer> {
    let mad = sa::request(method, 0, components, record);
    attribute(client.call(Request::new(client.administrator(), mad)))
}

pub fn join(client: &mut Client, mgid: Gid, settings: &GroupSettings) -> Result<Joined> {
    let own = client.local.gid();
    let usual = client.pkey.pkey;
    let mut look_up =
        |mgid, components| match table(client, 0, components, &Member::full(mgid, own)) {
            Ok(found) => Ok(found.records.first().map(Member::group)),
            Err(cause) => Err(administrator_failed(client, "look up the group", &cause)),
        };
    let existing = look_up(mgid, Member::MGID)?;
    if let Some(group) = look_up(mgid, Member::MGID | Member::PORT_GID)? {
        return Ok(Joined { group, created: false, was_member: true });
    }
    let pkey = existing
        .as_ref()
        .map(|group| group.pkey)
        .or(settings.pkey)
        .or(embedded_pkey(mgid))
        .unwrap_or(usual);
    // A new group of IPoIB's must be like its partition's broadcast group.
    let broadcast = Gid::new(0xff12_401b_8000_0000 | u64::from(pkey.0) << 16, Guid(0xffff_ffff));
    let model =
        if embedded_pkey(mgid).is_some() { look_up(broadcast, Member::MGID)? } else { None };
    let qkey = settings.qkey.or(model.map(|group| group.qkey)).unwrap_or(CM_QKEY);

    let mut record = Member::full(mgid, own);
    record.pkey = (pkey.0 | 0x8000).into();
    record.qkey = qkey.into();
    record.mtu = settings.mtu.map_or(0, |mtu| Member::EXACTLY | mtu.0 as u8);
    let components = Member::IDENTITY
        | if existing.is_none() { Member::CREATION } else { 0 }
        | if settings.mtu.is_some() { Member::MTU } else { 0 };
    match change(client, method::SET, components, &record) {
        Ok(member) => {
            Ok(Joined { group: member.group(), created: existing.is_none(), was_member: false })
        }
        Err(cause @ NoAnswer::Status { .. }) => {
            let (why, hint) = why_refused(client, pkey, settings.mtu, existing.as_ref());
            let message =
                format!("the subnet administrator refused the join: {why}; it says that {cause}");
            Err(Failure::new(Stage::Join, Cause::Refused, message, hint))
        }
        Err(cause) => {
            // The join may have been made, and only its reply lost.
            let _ = leave(client, mgid);
            Err(administrator_failed(client, "join the group", &cause))
        }
    }
}

/// The subnet administrator says only "invalid", so we compare the group with the port.
fn why_refused(
    client: &mut Client,
    pkey: PKey,
    asked_mtu: Option<Mtu>,
    group: Option<&Group>,
) -> (String, &'static str) {
    // Port 0 of an adapter stands for the port that the request comes in by.
    let info = attribute::<PortInfo>(client.call(Request::directed::<PortInfo>(&[], 0))).ok();
    let name = client.local.name();
    let mtu = asked_mtu.or(group.map(|group| group.mtu));
    // A plane tells only its own share of the rate, and a virtual function cannot be asked.
    let link = info.filter(|_| client.smi.is_none()).map(|info| info.link(None).active);
    let port_gbps = link.and_then(|(width, speed)| link_gbps(width, speed));
    let port_gbps = port_gbps.or(client.local.port.rate_gbps);
    let rates = group.and_then(|group| group.rate_gbps).zip(port_gbps);
    if client.local.port.pkey_for(pkey).is_none() {
        (
            format!("{name} is not in partition {}", pkey.partition()),
            "add the port to the partition at the subnet manager",
        )
    } else if let Some((asked, group)) =
        asked_mtu.zip(group).filter(|(asked, group)| *asked != group.mtu)
    {
        (format!("the group's MTU is {}, not {asked}", group.mtu), "leave out --mtu")
    } else if let Some((mtu, port)) =
        mtu.zip(info.map(|info| info.mtu())).filter(|(mtu, port)| mtu > port)
    {
        (
            format!("the group's MTU, {mtu}, is above the {port} of {name}"),
            "lower the group's MTU at the subnet manager",
        )
    } else if let Some((group, port)) = rates.filter(|(group, port)| group > port) {
        (
            format!("the group's rate, {group} Gb/s, is above the {port} Gb/s of {name}"),
            "mend the link, or lower the group's rate",
        )
    } else {
        ("its partition, MTU and rate look right".into(), "the subnet manager's log has the reason")
    }
}

/// Waits until the time is up, or for ever, unless the client is cancelled.
pub fn hold(client: &Client, duration: Option<Duration>) {
    client.cancel.any_readable(&[], duration.map(|duration| Instant::now() + duration));
}

pub fn leave(client: &mut Client, mgid: Gid) -> Result<()> {
    let left =
        change(client, method::DELETE, Member::IDENTITY, &Member::full(mgid, client.local.gid()));
    left.map(drop).map_err(|cause| administrator_failed(client, "leave the group", &cause))
}
