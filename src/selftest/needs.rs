//! What a check requires of the device, and why a device lacks it.
//!
//! The device's own report decides. Where no query tells, it is asked for one resource, and only a
//! plain refusal counts: after any other error the check runs, and fails with that error.

use super::rig::{Checked, Fault, Side, Subject, manager, shape};
use crate::model::{DeviceCaps, Protocol, QpType};
use crate::sys::verbs::{Access, CompletionQueue, Region};

// Values of `vendor_id`.
const NVIDIA: u32 = 0x02c9;
const BROADCOM: u32 = 0x14e4;
const SOFT_ROCE: u32 = 0xff_ffff;
const SOFT_IWARP: u32 = 0x62_6d74;

#[derive(Clone, Copy)]
pub enum Need {
    /// Two queue pairs of the port can reach each other.
    Loopback,
    Rc,
    Uc,
    Ud,
    Xrc,
    RawPacket,
    Srq,
    Multicast,
    /// The connection manager knows the port by an address.
    Cm,
    /// The program walks a queue pair through InfiniBand's states.
    IbStates,
    /// A connection is established by a third message, which can be lost.
    LastReply,
    /// A datagram's completion says where it came from.
    SenderAddress,
    CompletionChannel,
    SolicitedEvents,
    Inline,
    RelaxedOrdering,
    SharedDomain,
}

impl Need {
    /// Why the subject lacks this, if it does.
    pub fn lack(self, subject: &Subject) -> Option<String> {
        let attributes = subject.attributes();
        let protocol = subject.protocol().map_or("the device", Protocol::label);
        let is_efa = subject.protocol() == Some(Protocol::EFA);
        let caps = attributes.device_cap_flags.unwrap_or(DeviceCaps::empty());
        match self {
            Self::Loopback => loopback(subject),
            Self::Rc => (!subject.has_rc()).then(|| format!("{protocol} has no RC")),
            Self::Uc if subject.is_iwarp() || !subject.has_rc() => {
                Some(format!("{protocol} has no UC"))
            }
            Self::Uc => uc(subject),
            // irdma counts address handles and groups in its iWARP mode too.
            Self::Ud if subject.is_iwarp() => Some("iWARP has no UD".into()),
            Self::Ud => is_zero(attributes.max_ah, "UD (max_ah is 0)"),
            Self::Xrc => (!caps.contains(DeviceCaps::XRC)).then(|| "the device has no XRC".into()),
            Self::RawPacket => raw_packet(subject, caps),
            Self::Srq => is_zero(attributes.max_srq, "shared receive queues (max_srq is 0)"),
            Self::Multicast => multicast(subject),
            Self::Cm if !subject.has_rc() => Some(format!("{protocol} has no connection manager")),
            Self::Cm => connection_manager(subject),
            Self::IbStates => {
                subject.is_iwarp().then(|| "on iWARP the connection moves a queue pair".into())
            }
            Self::LastReply => subject.is_iwarp().then(|| "iWARP has no last reply to lose".into()),
            Self::SenderAddress => is_efa.then(|| "EFA delivers no header with a datagram".into()),
            Self::CompletionChannel => {
                (is_efa && refuses(with_channel(subject))).then(|| "this EFA can only poll".into())
            }
            // siw_rqe_complete drops the flag before it decides whether to wake anyone.
            Self::SolicitedEvents => (attributes.vendor_id == Some(SOFT_IWARP))
                .then(|| "Soft-iWARP gives no solicited events".into()),
            Self::Inline => {
                let side = one_side(subject, subject.usual_qp_type()).ok()?;
                (side.qp.shape.inline == 0).then(|| "the device grants no inline data".into())
            }
            Self::RelaxedOrdering => refuses(relaxed_region(subject))
                .then(|| "libibverbs or the driver does not know relaxed ordering".into()),
            Self::SharedDomain => shared_domain(subject),
        }
    }
}

fn is_zero(limit: Option<i32>, what: &str) -> Option<String> {
    (limit == Some(0)).then(|| format!("the device has no {what}"))
}

fn refuses<T>(outcome: Checked<T>) -> bool {
    matches!(outcome, Err(Fault::Verb(error)) if error.is_unsupported())
}

fn errno<T>(outcome: &Checked<T>) -> Option<i32> {
    match outcome {
        Err(Fault::Verb(error)) => error.errno(),
        _ => None,
    }
}

fn one_side(subject: &Subject, kind: QpType) -> Checked<Side> {
    Side::of(shape(&subject.domain()?, kind)?, None)
}

fn with_channel(subject: &Subject) -> Checked<()> {
    CompletionQueue::with_channel(&subject.domain()?.context, 1)?;
    Ok(())
}

fn relaxed_region(subject: &Subject) -> Checked<Region> {
    Ok(Region::new(&subject.domain()?, 1, Access::LOCAL_WRITE | Access::RELAXED_ORDERING)?)
}

fn loopback(subject: &Subject) -> Option<String> {
    if subject.is_iwarp() {
        return connection_manager(subject);
    }
    let end = subject.end.as_ref().ok()?;
    let only_limited = !end.pkeys.is_empty() && end.pkeys.iter().all(|entry| !entry.pkey.is_full());
    only_limited.then(|| "the port is a full member of no partition, so cannot reach itself".into())
}

/// No query tells of UC. InfiniBand requires it, and on RoCE it is the vendor's choice.
fn uc(subject: &Subject) -> Option<String> {
    let vendor_has_it = matches!(subject.attributes().vendor_id, Some(NVIDIA | SOFT_ROCE));
    if subject.protocol() != Some(Protocol::ROCE) || vendor_has_it {
        return None;
    }
    let outcome = one_side(subject, QpType::UC);
    // bnxt_re refuses a type with EINVAL.
    (errno(&outcome) == Some(libc::EINVAL) || refuses(outcome))
        .then(|| "the device has no UC".into())
}

fn raw_packet(subject: &Subject, caps: DeviceCaps) -> Option<String> {
    let has_offloads = caps.contains(DeviceCaps::RAW_IP_CSUM)
        || subject.attributes().raw_packet_caps.is_some_and(|caps| !caps.is_empty());
    if subject.protocol() != Some(Protocol::ROCE) || !has_offloads {
        return Some("the port has no raw-packet queue pairs".into());
    }
    // The kernel is asked, since the capabilities of a user namespace do not count.
    (errno(&one_side(subject, QpType::RAW_PACKET)) == Some(libc::EPERM))
        .then(|| "raw packets need CAP_NET_RAW: run this as root".into())
}

fn multicast(subject: &Subject) -> Option<String> {
    let end = subject.end.as_ref().ok();
    let only_ipv6 = end.filter(|end| end.protocol == Protocol::ROCE && !end.gid.is_ipv4());
    is_zero(subject.attributes().max_mcast_grp, "multicast (max_mcast_grp is 0)").or_else(|| {
        only_ipv6.map(|end| format!("{} has no IPv4 address to join with", end.port_name()))
    })
}

fn connection_manager(subject: &Subject) -> Option<String> {
    let end = subject.end.as_ref().ok()?;
    let Some(ip) = end.ip else {
        let how = if end.protocol == Protocol::INFINIBAND { ", which takes IPoIB" } else { "" };
        return Some(format!("{} has no IP address{how}", end.port_name()));
    };
    // It uses the partition of the address's interface, whatever others the port has.
    let port = subject.device.ports.first()?;
    let partition = port.netdev.as_ref().and_then(|netdev| netdev.pkey);
    let entry = partition.map_or(port.pkeys().first().copied(), |pkey| port.pkey_for(pkey));
    if let Some(entry) = entry.filter(|entry| !entry.pkey.is_full()) {
        let pkey = entry.pkey;
        return Some(format!("{ip} is a limited member ({pkey}), so cannot reach itself"));
    }
    // Two devices can share an interface, as an adapter and Soft-RoCE do.
    let (context, _) = manager::bound(end, QpType::RC).ok()?.device().ok()?;
    let owner = context.name();
    (owner != end.device).then(|| format!("the connection manager gives {ip} to {owner}"))
}

/// mlx5 has the import verbs. The others here register memory with no data of their provider's.
fn shared_domain(subject: &Subject) -> Option<String> {
    let can = matches!(subject.attributes().vendor_id, Some(NVIDIA | BROADCOM | SOFT_ROCE))
        || subject.protocol() == Some(Protocol::OMNI_PATH);
    (!can).then(|| "the provider cannot import a protection domain".into())
}

#[cfg(test)]
mod tests {
    use super::{Need, Subject};
    use crate::model::{Device, DeviceAttributes, Failure, NodeType, Port};

    /// A device that counts address handles, groups and shared queues.
    fn subject(driver: &str, node_type: NodeType) -> Subject {
        let attributes = DeviceAttributes {
            max_ah: Some(1000),
            max_mcast_grp: Some(1000),
            max_srq: Some(1000),
            ..DeviceAttributes::default()
        };
        let device = Device {
            driver: Some(driver.into()),
            node_type: Some(node_type),
            attributes: Some(Box::new(attributes)),
            ports: vec![Port::default()],
            ..Device::named("none")
        };
        Subject { device, end: Err(Failure::new("port", "it is down", "")), neighbour: None }
    }

    #[test]
    fn irdma_as_iwarp_has_no_ud_whatever_it_counts() {
        let irdma = subject("ice", NodeType::RNIC);
        assert_eq!(Need::Ud.lack(&irdma).as_deref(), Some("iWARP has no UD"));
        assert_eq!(Need::Rc.lack(&irdma), None);
        assert_eq!(Need::SolicitedEvents.lack(&irdma), None);
    }

    #[test]
    fn omni_path_must_pass_what_infiniband_does() {
        let hfi1 = subject("hfi1", NodeType(1));
        for need in [Need::Rc, Need::Uc, Need::Ud, Need::Srq, Need::Multicast, Need::SharedDomain] {
            assert_eq!(need.lack(&hfi1), None);
        }
        assert!(Need::Xrc.lack(&hfi1).is_some() && Need::RawPacket.lack(&hfi1).is_some());
    }
}
