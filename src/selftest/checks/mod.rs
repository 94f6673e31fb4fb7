//! The checks, and what a device must claim for each to be owed.

mod addresses;
mod cm;
mod memory;
mod multicast;
mod queues;
mod sends;
mod sharing;

use rustix::thread::{CapabilitySet, capabilities};

use super::Check;
use super::rig::{Checked, Subject};
use crate::model::{DeviceCaps, Protocol};

fn always(_: &Subject) -> bool {
    true
}

/// No bit claims it.
fn optional(_: &Subject) -> bool {
    false
}

/// EFA has no RC, and iWARP connects only through the connection manager.
fn rc(subject: &Subject) -> bool {
    matches!(subject.protocol(), Some(Protocol::INFINIBAND | Protocol::ROCE | Protocol::OMNI_PATH))
}

fn uc(subject: &Subject) -> bool {
    subject.protocol() == Some(Protocol::INFINIBAND)
        || subject.device.driver.as_deref() == Some("rxe")
}

fn ud(subject: &Subject) -> bool {
    subject.attributes().max_ah > Some(0)
}

fn xrc(subject: &Subject) -> bool {
    subject.attributes().device_cap_flags.is_some_and(|caps| caps.contains(DeviceCaps::XRC))
}

/// It is offered only to a process with CAP_NET_RAW.
fn raw_packet(subject: &Subject) -> bool {
    let allowed =
        capabilities(None).is_ok_and(|sets| sets.effective.contains(CapabilitySet::NET_RAW));
    allowed
        && subject.protocol() == Some(Protocol::ROCE)
        && subject.attributes().raw_packet_caps.is_some_and(|caps| !caps.is_empty())
}

fn srq(subject: &Subject) -> bool {
    rc(subject) && subject.attributes().max_srq > Some(0)
}

/// The connection manager needs an IP address, which InfiniBand has only with IPoIB.
fn cm(subject: &Subject) -> bool {
    subject.protocol() != Some(Protocol::EFA)
        && subject.end.as_ref().is_ok_and(|end| end.ip.is_some())
}

fn cm_direct(subject: &Subject) -> bool {
    cm(subject) && rc(subject)
}

fn groups(subject: &Subject) -> bool {
    cm_direct(subject) && subject.attributes().max_mcast_grp > Some(0)
}

fn shared(subject: &Subject) -> bool {
    matches!(subject.device.driver.as_deref(), Some("mlx5_core" | "rxe"))
}

const fn check(
    name: &'static str,
    claimed: fn(&Subject) -> bool,
    run: fn(&Subject) -> Checked,
    about: &'static str,
) -> Check {
    Check { name, about, claimed, run }
}

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    check("pd.shared", shared, sharing::domain, "a second process, given the key, registers memory that we read"),
    check("mr.register", always, memory::register, "memory registers, and impossible rights are refused"),
    check("mr.access", rc, memory::access, "a region can be read, and not written, as its rights say"),
    check("mr.stale_rkey", rc, memory::stale_key, "a deregistered region's key is refused"),
    check("mr.relaxed_ordering", optional, memory::relaxed_ordering, "a region that asks for relaxed ordering works"),
    check("mr.largest", always, memory::largest, "the largest region that memlock allows, up to 256 MiB"),
    check("mr.relaxed", rc, memory::relaxed, "page-rounded, cached regions whose keys last until a flush"),
    check("ah.create", ud, addresses::create, "an address handle carries a datagram, and is destroyed"),
    check("ah.from_completion", rc, addresses::from_completion, "a handle made from a completion reaches the sender"),
    check("ah.query", ud, addresses::query, "a handle gives back its attributes"),
    check("ah.modify", ud, addresses::modify, "a handle takes new attributes, and keeps the old if refused"),
    check("ah.invalid", ud, addresses::invalid, "a bad port, rate, SL or GID index is refused by name"),
    check("qp.rc", rc, queues::reliable, "RC walks its states, sends, writes, reads and does atomics"),
    check("qp.uc", uc, queues::unreliable, "UC walks its states, sends and writes"),
    check("qp.ud", ud, queues::datagram, "UD walks its states, sends, and drops a wrong Q_Key"),
    check("qp.xrc", xrc, queues::extended, "XRC walks its states and sends to a shared queue"),
    check("qp.raw_packet", raw_packet, queues::raw_packet, "a raw frame reaches a queue pair attached to its multicast MAC"),
    check("qp.transition", rc, queues::transition, "a rejected transition names the attribute at fault"),
    check("srq", srq, queues::shared, "two queue pairs share receives, and the limit event comes"),
    check("cq.channel", rc, queues::channel, "an armed completion queue wakes its channel, once"),
    check("send.fence", rc, sends::fence, "a fenced send waits for the read before it"),
    check("send.signaled", rc, sends::signaled, "only signalled sends complete, and all arrive"),
    check("send.solicited", rc, sends::solicited, "only a solicited send wakes a solicited-only wait"),
    check("send.inline", optional, sends::inline, "an inline send carries the bytes that it was posted with"),
    check("mcast.attach", groups, multicast::attach, "an attached queue pair gets a group's message"),
    check("mcast.attach_twice", groups, multicast::attach_twice, "one that is attached twice gets one copy"),
    check("mcast.detach", groups, multicast::detach, "one that is detached gets none"),
    check("mcast.ud_only", rc, multicast::only_ud, "a queue pair that is not UD is refused"),
    check("cm.bind", cm, cm::bind, "an address binds to its device, and only once"),
    check("cm.resolve", cm, cm::resolve, "an address and a route resolve, and the route reads back"),
    check("cm.connect", cm, cm::connect, "listen, connect and accept, with private data both ways"),
    check("cm.reject", cm, cm::reject, "a rejection arrives with its reason and its private data"),
    check("cm.self_managed", cm_direct, cm::self_managed, "a connection of queue pairs that we move ourselves"),
    check("cm.options", cm_direct, cm::options, "REUSEADDR, AFONLY, TOS and ACK_TIMEOUT take effect"),
    check("cm.notify", cm_direct, cm::notify, "a notification establishes a connection without its last reply"),
    check("cm.disconnect", cm, cm::disconnect, "both ends hear of a disconnection, and receives are flushed"),
    check("cm.ud", cm_direct, cm::datagram, "a UD peer's queue pair, Q_Key and address arrive with the event"),
    check("cm.multicast", groups, multicast::join_and_leave, "a join brings a group's messages, and a leave ends them"),
];
