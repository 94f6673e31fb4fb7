//! What the simulated subnet cannot show, against a port that plays a script.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use zerocopy::{FromZeros, IntoBytes};

use super::client::{NoAnswer, PER_NODE, Request};
use super::mad_port::MadPort;
use super::planes::SplitPort;
use super::{Client, agent, devices, events, fabric, groups};
use crate::model::fabric::{
    Controller, LocalPort, Manager, NodePart, PeerName, Service, ServiceId, Target, TraceEnd,
};
use crate::model::host::{EventKind, GidEntry, PKeyEntry, Port};
use crate::model::{Gid, Guid, Lid, PKey, PhysState, Speed};
use crate::sys;
use crate::wire::mad::dm::{Profile, Services, UnitInfo};
use crate::wire::mad::envelope::{Address, Envelope, Grh};
use crate::wire::mad::smp::{
    ForwardingBlock, MlnxExtPortInfo, NodeInfo, PortInfo, SmInfo, SwitchInfo,
};
use crate::wire::mad::{Attribute, ClassPortInfo, Mad, class, method, sa, status};

#[derive(Default)]
struct Log {
    sent: Vec<(Address, Mad)>,
    inbox: VecDeque<Envelope>,
    max_waiting: usize,
    /// As on a virtual function.
    requires_grh: bool,
}

/// Gives the datagrams that come back for a request, and for its number among those sent.
type Script = fn(Mad, usize) -> Vec<Vec<u8>>;

struct Scripted(Rc<RefCell<Log>>, Script);

impl MadPort for Scripted {
    fn listen(&mut self, _: u8, _: u64) -> sys::Result<()> {
        Ok(())
    }

    fn send(&mut self, to: &Address, mad: &Mad, _: Duration) -> sys::Result<()> {
        let log = &mut *self.0.borrow_mut();
        if log.requires_grh && to.grh.is_none() {
            return Err(sys::Error::Call { call: "umad_send", errno: libc::EINVAL });
        }
        let replies = self.1(mad.clone(), log.sent.len());
        log.inbox.extend(replies.into_iter().map(|bytes| Envelope {
            from: *to,
            returned: false,
            bytes,
        }));
        log.max_waiting = log.max_waiting.max(log.inbox.len());
        log.sent.push((*to, mad.clone()));
        Ok(())
    }

    fn receive(&mut self, timeout: Duration) -> sys::Result<Option<Envelope>> {
        let envelope = self.0.borrow_mut().inbox.pop_front();
        std::thread::sleep(if envelope.is_some() { Duration::ZERO } else { timeout });
        Ok(envelope)
    }
}

fn client(pkey: Option<u16>, script: Script) -> (Client, Rc<RefCell<Log>>) {
    let pkeys = [0xffff, 0x0010, 0x8010]
        .into_iter()
        .zip(0..)
        .map(|(key, index)| PKeyEntry { index, pkey: PKey(key) });
    let gid = GidEntry { index: 0, gid: gid("fec0:0:0:7::a"), kind: None, netdev: None };
    let port = Port {
        port: 1,
        sm_lid: Some(Lid(1)),
        gids: Some(vec![gid]),
        pkeys: Some(pkeys.collect()),
        ..Port::default()
    };
    let (local, log) = (LocalPort { device: "mlx5_0".into(), port }, Rc::<RefCell<Log>>::default());
    (Client::new(Box::new(Scripted(log.clone(), script)), local, pkey.map(PKey)).unwrap(), log)
}

fn gid(text: &str) -> Gid {
    text.parse().unwrap()
}

fn get<A: Attribute>(modifier: u32) -> Mad {
    Mad::request::<A>(class::DEVICE, method::GET, modifier)
}

fn one(mad: Mad) -> Vec<Vec<u8>> {
    vec![mad.bytes().to_vec()]
}

#[test]
fn a_busy_agent_is_asked_again_and_a_redirect_is_followed() {
    let (mut client, log) = client(Some(0x10), |request, number| {
        let (redirect_lid, redirect_qpn, redirect_pkey) = (9.into(), 77.into(), 0xffff.into());
        one(match number {
            0 => request.reply(1),
            1 => request.reply(2).with(&ClassPortInfo {
                redirect_lid,
                redirect_qpn,
                redirect_pkey,
                ..Default::default()
            }),
            _ => request.reply(0),
        })
    });
    assert!(client.call(Request::new(client.address(Lid(5)), get::<UnitInfo>(0))).is_ok());
    let went: Vec<_> =
        log.borrow().sent.iter().map(|(to, _)| (to.lid.0, to.qpn, to.pkey_index)).collect();
    assert_eq!(went, [(5, 1, 2), (5, 1, 2), (9, 77, 0)]);
}

#[test]
fn short_late_and_unasked_replies_are_dropped() {
    let (mut client, log) = client(None, |request, _| {
        let (mut late, mut other) = (request.clone().reply(0), request.clone().reply(0));
        late.header.transaction = late.header.transaction.get().wrapping_sub(1).into();
        other.header.attribute = 0x99.into();
        [vec![request.reply(0).bytes()[..10].to_vec()], one(late), one(other)].concat()
    });
    let request = Request { tries: 2, ..Request::new(client.address(Lid(5)), get::<UnitInfo>(0)) };
    assert_eq!((client.call(request), log.borrow().sent.len()), (Err(NoAnswer::Silence), 2));
}

#[test]
fn one_node_gets_only_a_few_requests_at_a_time() {
    for (nodes, most) in [(1, PER_NODE), (100, 64)] {
        let (mut client, log) = client(None, |request, _| one(request.reply(0)));
        (0..300).for_each(|tag| {
            client.submit(
                tag,
                Request::new(client.address(Lid(tag as u16 % nodes)), get::<UnitInfo>(0)),
            )
        });
        assert_eq!(std::iter::from_fn(|| client.next_answer()).count(), 300);
        assert_eq!(log.borrow().max_waiting, most);
    }
}

#[test]
fn few_smps_are_in_flight_and_fewer_after_a_loss() {
    let most_in_flight = |script: Script, answers_ignored| {
        let (mut client, log) = client(None, script);
        (1..=200).for_each(|lid| client.submit(0, Request::routed::<NodeInfo>(Lid(lid), 0)));
        for _ in 0..answers_ignored {
            client.next_answer();
        }
        log.borrow_mut().max_waiting = 0;
        (0..10).for_each(|_| assert!(client.next_answer().unwrap().1.is_ok()));
        log.borrow().max_waiting
    };
    assert_eq!(most_in_flight(|request, _| one(request.reply(0)), 0), 8);
    let loses_the_first: Script =
        |request, sent| if sent < 8 { Vec::new() } else { one(request.reply(0)) };
    assert_eq!(most_in_flight(loses_the_first, 0), 2);
    assert_eq!(most_in_flight(loses_the_first, 150), 8);
}

#[test]
fn a_limited_member_is_told_once_why_it_reads_no_counters() {
    let (mut client, _) = client(Some(0x10), |request, sent| match request.header.class {
        class::PERFORMANCE => Vec::new(),
        _ => two_switches::<9, 3>(request, sent),
    });
    client.pkey.pkey = PKey(0x7fff);
    let mut swept = fabric::sweep(&mut client, &mut |_, _| ()).unwrap();
    fabric::Meter::new(&client, &mut swept, |_| true).read(&mut client, &mut swept, &mut |_, _| ());
    assert_eq!((swept.unread_as_limited_member, swept.unreached.len()), (8, 0));
    assert!(!swept.is_complete());
}

#[test]
fn a_table_of_many_segments_is_read_whole() {
    let (mut client, _) = client(None, |request, _| {
        let mut bytes = request.reply(0).bytes()[..56].to_vec();
        bytes[45] = 7;
        for group in 1..=40 {
            bytes.extend(
                sa::Member::full(Gid([group; 16]), Gid::default()).as_bytes().iter().chain(&[0; 4]),
            );
        }
        vec![bytes]
    });
    let (groups, complete) = groups::list(&mut client, None).unwrap();
    assert_eq!((groups.len(), groups[39].mgid, complete), (40, Gid([40; 16]), true));
}

#[test]
fn a_report_is_answered_and_told_once_and_the_subscription_is_undone() {
    let (client, log) =
        client(
            None,
            |mad, _| if mad.header.is_response() { Vec::new() } else { one(mad.reply(0)) },
        );
    let mut subscription = events::Subscription::new(client).unwrap();
    let mut notice = sa::Notice::new_zeroed();
    (notice.generic_and_producer, notice.trap, notice.gid) = ((1 << 31).into(), 65.into(), [7; 16]);
    let report = Mad::request::<sa::Notice>(class::ADMINISTRATION, method::REPORT, 0).with(&notice);
    let heard = [66, 1, 1].map(|lid| {
        let from = Address { lid: Lid(lid), ..Address::default() };
        log.borrow_mut().inbox.push_back(Envelope {
            from,
            returned: false,
            bytes: report.bytes().to_vec(),
        });
        subscription.next(Duration::ZERO).unwrap().map(|event| (event.event, event.gid))
    });
    assert_eq!(heard, [None, Some((EventKind::GID_OUT_OF_SERVICE, Some(Gid([7; 16])))), None]);
    drop(subscription);
    let sent: Vec<_> =
        log.borrow().sent.iter().map(|(_, mad)| (mad.header.method, mad.bytes()[79])).collect();
    assert_eq!(sent, [&[(2, 1); 4][..], &[(0x86, 7); 2], &[(2, 0); 4]].concat());
}

#[test]
fn the_agent_answers_each_request_as_it_should_and_in_its_partition() {
    let (client, log) = client(None, |_, _| Vec::new());
    let services = vec![Service { name: "s".into(), id: ServiceId(1) }; 6];
    let controller = Controller { slot: 2, vendor_id: 0x02c9, services, ..Controller::default() };
    let mut server = agent::Server::new(client, vec![controller]).unwrap();
    let from = Address { lid: Lid(5), qpn: 1, sl: 3, pkey_index: 2, ..Address::default() };
    let mut ask = |request: Mad| {
        log.borrow_mut().inbox.push_back(Envelope {
            from,
            returned: false,
            bytes: request.bytes().to_vec(),
        });
        server.serve_one(Duration::ZERO).unwrap();
        log.borrow_mut().sent.pop().map(|(to, reply)| {
            assert_eq!(to, from);
            reply
        })
    };
    let entries = |slot, first, last| get::<Services>(Services::modifier(slot, first, last));
    let by = |method| Mad::request::<UnitInfo>(class::DEVICE, method, 0);
    for (request, status) in [
        (get::<ClassPortInfo>(0), 0),
        (by(method::SET), 0x0c),
        (get::<sa::Notice>(0), 0x0c),
        (by(3), 0x08),
        (get::<Profile>(0), 0x1c),
        (get::<Profile>(17), 0x1c),
        (get::<Profile>(1), 0x100),
        (entries(1, 0, 0), 0x100),
        (entries(2, 2, 5), 0),
        (entries(2, 1, 0), 0x1c),
        (entries(2, 0, 4), 0x1c),
        (entries(2, 5, 6), 0x1c),
    ] {
        assert_eq!(ask(request).unwrap().header.status, status);
    }
    assert!(ask(by(0x81)).is_none());
    assert_eq!(
        ask(get::<UnitInfo>(0)).unwrap().bytes()[64..77],
        [0, 1, 16, 0, 0x01, 0, 0, 0, 0, 0, 0, 0, 0xff]
    );
    assert_eq!(ask(get::<Profile>(2)).unwrap().bytes()[72..76], [0, 0x02, 0xc9, 0]);
}

#[test]
fn only_a_port_that_requires_a_grh_sends_one_to_the_administrator() {
    let well_known = Grh { gid: gid("fec0:0:0:7:200::2"), gid_index: 0, hop_limit: 0 };
    for (requires_grh, grh) in [(false, None), (true, Some(well_known))] {
        let (mut client, log) = client(None, |request, _| one(request.reply(0)));
        log.borrow_mut().requires_grh = requires_grh;
        groups::list(&mut client, None).unwrap();
        let went: Vec<_> = log.borrow().sent.iter().map(|(to, _)| (to.lid, to.grh)).collect();
        assert_eq!(went, [(Lid(1), grh)]);
    }
}

/// A subnet administrator that has no node records, and one path: to LID 5 with SL 3.
fn with_one_path(request: Mad, _: usize) -> Vec<Vec<u8>> {
    let is_path = request.header.attribute == sa::PathRecord::ID;
    let mut bytes = request.reply(0).bytes().to_vec();
    if is_path {
        bytes.truncate(56 + 64);
        bytes[45] = 8;
        bytes[56 + 8..][..16].copy_from_slice(&gid("fec0:0:0:7::b").0);
        (bytes[56 + 41], bytes[56 + 47], bytes[56 + 53]) = (5, 1, 3);
    }
    vec![bytes]
}

#[test]
fn an_agent_is_asked_by_gid_where_either_end_is_a_virtual_function() {
    let peer = gid("fec0:0:0:7::b");
    for (ours_is_a_vf, target) in [(true, Target::Lid(Lid(5))), (false, Target::Guid(Guid(0xb)))] {
        let (mut client, log) = client(None, with_one_path);
        log.borrow_mut().requires_grh = ours_is_a_vf;
        let address = devices::address_of(&mut client, &PeerName::Address(target)).unwrap();
        devices::query(&mut client, address).unwrap();
        let log = log.borrow();
        let to_agent = log.sent.iter().filter(|(_, mad)| mad.header.class == class::DEVICE);
        let went: Vec<_> = to_agent.map(|(to, _)| (to.lid, to.sl, to.grh)).collect();
        assert_eq!(went, [(Lid(5), 3, Some(Grh { gid: peer, gid_index: 0, hop_limit: 1 })); 2]);
    }
}

#[test]
fn replies_come_from_both_ports_of_a_multi_plane_adapter() {
    let [gsi, smi]: [Rc<RefCell<Log>>; 2] = Default::default();
    let port = |log: &Rc<_>| Scripted(Rc::clone(log), |request, _| one(request.reply(0)));
    let split = Box::new(SplitPort::new(port(&gsi), port(&smi)));
    let mut client = Client::new(split, LocalPort::default(), None).unwrap();
    client.submit(0, Request::directed::<NodeInfo>(&[], 0));
    client.submit(1, Request::new(client.address(Lid(5)), get::<UnitInfo>(0)));
    client.submit(2, Request::routed::<NodeInfo>(Lid(5), 0));
    let answers = std::iter::from_fn(|| client.next_answer());
    assert_eq!(answers.filter(|(_, answer)| answer.is_ok()).count(), 3);
    let classes = |log: &RefCell<Log>| {
        Vec::from_iter(log.borrow().sent.iter().map(|(_, mad)| mad.header.class))
    };
    assert_eq!(classes(&smi), [class::DIRECTED, class::SUBNET]);
    assert_eq!(classes(&gsi), [class::DEVICE]);
}

/// Two ConnectX-6 back to back, whose ports run the extended speed of the code `EXTENDED`.
fn back_to_back<const EXTENDED: u8>(request: Mad, _: usize) -> Vec<Vec<u8>> {
    let header = request.header;
    let mut bytes = request.reply(0).bytes().to_vec();
    let fields: &[(usize, u8)] = match header.attribute.get() {
        NodeInfo::ID => &[(2, 1), (3, 1), (19, header.hop_count), (30, 0x10), (31, 0x1b), (36, 1)],
        PortInfo::ID => &[(22, 0x40), (31, 2), (32, 0x74), (35, 0x47), (62, EXTENDED << 4)],
        MlnxExtPortInfo::ID => &[(7, 1), (11, 1), (15, 1)],
        _ => &[],
    };
    for &(offset, value) in fields {
        bytes[64 + offset] = value;
    }
    vec![bytes]
}

#[test]
fn the_vendors_attribute_is_asked_only_of_a_link_that_reports_qdr() {
    for (script, speed, times_asked) in
        [(back_to_back::<0> as Script, Speed::FDR10, 2), (back_to_back::<4>, Speed::HDR, 0)]
    {
        let (mut client, log) = client(None, script);
        let swept = fabric::sweep(&mut client, &mut |_, _| ()).unwrap();
        let log = log.borrow();
        let asked = log.sent.iter().filter(|(_, mad)| mad.header.attribute == MlnxExtPortInfo::ID);
        assert_eq!((swept.links[0].speed, asked.count()), (speed, times_asked));
    }
}

/// Our host 0, switches 1 and 2 with two cables between them, and host 3, which has the manager.
/// The node `BROKEN` refuses to be asked, and `SM_STATE` is the manager's.
fn two_switches<const BROKEN: u8, const SM_STATE: u8>(request: Mad, _: usize) -> Vec<Vec<u8>> {
    const CABLES: [[(u8, u8); 2]; 4] =
        [[(0, 1), (1, 1)], [(1, 2), (2, 2)], [(1, 3), (2, 3)], [(2, 1), (3, 1)]];
    let far_end = |near| {
        CABLES.iter().find_map(|&[a, b]| if a == near { Some(b) } else { (b == near).then_some(a) })
    };
    let header = request.header;
    let route = &request.bytes()[129..][..header.hop_count.into()];
    let (node, entry) =
        route.iter().fold((0, 1), |(node, _), &port| far_end((node, port)).unwrap());
    if node == BROKEN {
        return one(request.reply(status::BAD_FIELD));
    }
    let (kind, ports) = if matches!(node, 1 | 2) { (2, 4) } else { (1, 1) };
    let state = if far_end((node, header.modifier.get() as u8)).is_some() { 4 } else { 1 };
    let is_sm = if node == 3 { 2 } else { 0 };
    let fields: &[(usize, u8)] = match header.attribute.get() {
        NodeInfo::ID => &[(2, kind), (3, ports), (19, node + 1), (27, node + 1), (36, entry)],
        PortInfo::ID => &[(17, node + 10), (23, is_sm), (31, 2), (32, 0x10 | state), (35, 0x11)],
        SmInfo::ID => &[(20, SM_STATE)],
        SwitchInfo::ID => &[(7, 63)],
        // LID 13 arrives, 20 goes round, 21 meets a port that is down, and 22 the wrong host.
        ForwardingBlock::ID if node == 1 => &[(13, 2), (20, 2), (21, 4), (22, 3), (23, 255)],
        ForwardingBlock::ID => &[(13, 1), (20, 3), (22, 1)],
        _ => &[],
    };
    let mut bytes = request.reply(0).bytes().to_vec();
    for &(offset, value) in fields {
        bytes[64 + offset] = value;
    }
    vec![bytes]
}

#[test]
fn a_sweep_meets_each_node_and_cable_once() {
    let (mut client, _) = client(None, two_switches::<9, 3>);
    let swept = fabric::sweep(&mut client, &mut |_, _| ()).unwrap();
    let lids: Vec<_> = swept.nodes.iter().map(|node| node.lid.unwrap().0).collect();
    let mut cables: Vec<_> = swept
        .links
        .iter()
        .map(|link| link.ends.each_ref().map(|end| (end.node, end.port)))
        .collect();
    cables.sort();
    assert_eq!(lids, [10, 11, 12, 13]);
    assert_eq!(cables, [[(0, 1), (1, 1)], [(1, 2), (2, 2)], [(1, 3), (2, 3)], [(2, 1), (3, 1)]]);
    assert_eq!((swept.is_complete(), swept.manager), (true, Manager::Answers(Lid(13))));
}

#[test]
fn a_manager_is_absent_only_if_every_port_was_asked() {
    let swept =
        |script: Script| fabric::sweep(&mut client(None, script).0, &mut |_, _| ()).unwrap();
    const STANDBY: u8 = 2;
    assert_eq!(swept(two_switches::<9, STANDBY>).manager, Manager::Absent);
    let partial = swept(two_switches::<3, 3>);
    let missed: Vec<_> = partial.unreached.iter().map(|gap| (gap.node, gap.part)).collect();
    assert_eq!((missed, partial.manager), (vec![(2, NodePart::Neighbour(1))], Manager::Unknown));
}

#[test]
fn an_interrupted_sweep_keeps_what_it_has_and_knows_no_manager() {
    let (mut client, _) = client(None, two_switches::<9, 3>);
    let cancel = client.cancel.clone();
    let mut stop_soon = |done, _| {
        if done == 4 {
            cancel.request();
        }
    };
    let swept = fabric::sweep(&mut client, &mut stop_soon).unwrap();
    assert_eq!((swept.interrupted, swept.nodes.len(), swept.manager), (true, 2, Manager::Unknown));
}

#[test]
fn a_trace_ends_where_the_tables_do() {
    let down = TraceEnd::PortDown { port: 4, phys_state: PhysState(0) };
    for (lid, end, nodes) in [
        (13, TraceEnd::Arrived, &[1, 2, 3][..]),
        (10, TraceEnd::Arrived, &[]),
        (20, TraceEnd::Loop, &[1, 2, 1]),
        (21, down, &[1]),
        (22, TraceEnd::WrongNode, &[1, 2, 3]),
        (23, TraceEnd::NoRoute, &[1]),
        (64 + 13, TraceEnd::NoRoute, &[1]),
    ] {
        let (mut client, _) = client(None, two_switches::<9, 3>);
        let to = PeerName::Address(Target::Lid(Lid(lid)));
        let trace = fabric::trace(&mut client, None, &to, &Default::default()).unwrap();
        let met: Vec<_> = trace.path.links.iter().map(|link| link.ends[1].node).collect();
        assert_eq!((trace.end, &met[..]), (end, nodes), "LID {lid}");
    }
}
