//! Discovery by directed routes, which works with no subnet manager.
//!
//! A link is crossed once. Its far port is asked about only where that says something new: on an
//! adapter, or when the link runs below what its near port allows.

use std::collections::HashMap;

use super::{Progress, fdr10};
use crate::model::{
    Cause, Fabric, Failure, Guid, Lid, Link, LinkEnd, Node, NodeType, PortCaps, PortState, Stage,
    text,
};
use crate::subnet::client::{Answer, Client, NoAnswer, PER_NODE, Request, attribute};
use crate::sys::wait;
use crate::wire::mad::Attribute;
use crate::wire::mad::smp::{
    self, LinkInfo, NodeDescription, NodeInfo, PortInfo, SmInfo, SwitchInfo,
};

/// A subnet has no more LIDs than this, so a sweep that finds more nodes is being misled.
const MOST_NODES: usize = 0xc000;

/// What a request was for. The first number is a node's position, or in `FarPort` a link's.
enum Job {
    Description(usize),
    Switch(usize),
    /// A switch's port 0, which has its LID and the capabilities of all its ports.
    Management(usize),
    NearPort(usize, u8),
    Cross(LinkEnd, LinkInfo),
    FarPort(usize),
}

/// What only the sweep needs of a node.
struct Visit {
    route: Vec<u8>,
    /// The switch that handles its requests: itself, or the one that it hangs from.
    handler: usize,
    port_0: Option<PortInfo>,
    next_port: u16,
    /// For each port, whether its link is known.
    cabled: Vec<bool>,
}

struct Sweep<'a> {
    client: &'a mut Client,
    fabric: Fabric,
    visits: Vec<Visit>,
    by_guid: HashMap<Guid, usize>,
    jobs: HashMap<u64, Job>,
    made: u64,
    /// The LID and the route of each port that says it has a subnet manager.
    managers: Vec<(Lid, Vec<u8>)>,
}

pub fn sweep(client: &mut Client, progress: Progress) -> Result<Fabric, Failure> {
    let own: NodeInfo =
        attribute(client.call(Request::directed::<NodeInfo>(&[], 0))).map_err(|cause| {
            let message = format!("cannot sweep from {}: {cause}", client.smi_name());
            let hint = client.smi_hint(&cause).unwrap_or_else(|| {
                "a port with an M_Key answers only its manager, and a virtual function cannot sweep"
                    .into()
            });
            Failure::new(Stage::Sweep, Cause::Timeout, message, hint)
        })?;
    let (fabric, visits, by_guid, jobs, managers) = Default::default();
    let mut sweep = Sweep { client, fabric, visits, by_guid, jobs, made: 0, managers };
    sweep.add_node(&own, Vec::new(), 0);
    if !sweep.fabric.nodes[0].is_switch() {
        sweep.ask::<PortInfo>(0, None, own.entry_port(), Job::NearPort(0, own.entry_port()));
    }
    while let Some((tag, answer)) = sweep.client.next_answer() {
        if let Some(job) = sweep.jobs.remove(&tag).filter(|_| !wait::stop_requested()) {
            sweep.take(job, answer);
        }
        progress(sweep.made - sweep.jobs.len() as u64, sweep.made);
    }
    let routes: Vec<_> = sweep.visits.iter().map(|visit| visit.route.clone()).collect();
    fdr10::tell_from_qdr(sweep.client, &mut sweep.fabric, &routes);
    match wait::stop_requested() {
        true => sweep.fabric.unreached.push("the rest of the subnet: interrupted".into()),
        false => sweep.find_master(),
    }
    Ok(sweep.fabric)
}

impl Sweep<'_> {
    /// Asks a node or, `through` one of its ports, its neighbour.
    fn ask<A: Attribute>(&mut self, node: usize, through: Option<u8>, modifier: u8, job: Job) {
        let visit = &self.visits[node];
        let request =
            Request::directed::<A>(&[&visit.route, through.as_slice()].concat(), modifier.into());
        self.client.submit(self.made, Request { node: visit.handler, ..request });
        self.jobs.insert(self.made, job);
        self.made += 1;
    }

    fn add_node(&mut self, info: &NodeInfo, route: Vec<u8>, behind: usize) -> usize {
        let at = self.fabric.nodes.len();
        let node = Node {
            guid: Guid(info.node_guid.get()),
            kind: NodeType(info.kind.into()),
            description: None,
            lid: None,
            port_count: info.port_count,
            sys_image_guid: Guid(info.sys_image_guid.get()),
            vendor_id: info.port_and_vendor.get() & 0xff_ffff,
            device_id: info.device_id.get(),
            enhanced_port_0: false,
        };
        let (is_switch, cabled) = (
            node.is_switch(),
            vec![false; usize::from(info.port_count.max(info.entry_port())) + 1],
        );
        self.visits.push(Visit {
            route,
            handler: if is_switch { at } else { behind },
            port_0: None,
            next_port: 1,
            cabled,
        });
        self.by_guid.entry(node.guid).or_insert(at);
        self.fabric.nodes.push(node);
        self.ask::<NodeDescription>(at, None, 0, Job::Description(at));
        if is_switch {
            self.ask::<SwitchInfo>(at, None, 0, Job::Switch(at));
            self.ask::<PortInfo>(at, None, 0, Job::Management(at));
        }
        at
    }

    fn missed(&mut self, node: usize, what: &str, cause: impl std::fmt::Display) {
        self.fabric.unreached.push(format!("{what} {}: {cause}", self.fabric.nodes[node].name()));
    }

    fn take(&mut self, job: Job, answer: Answer) {
        match job {
            Job::Description(node) => match attribute(answer) {
                Ok(NodeDescription(text)) => {
                    self.fabric.nodes[node].description = Some(text::from_padded(&text))
                }
                Err(cause) => self.missed(node, "the description of", cause),
            },
            Job::Switch(node) => {
                self.fabric.nodes[node].enhanced_port_0 =
                    attribute(answer).is_ok_and(|info: SwitchInfo| info.has_enhanced_port_0());
            }
            Job::Management(node) => match attribute::<PortInfo>(answer) {
                Ok(info) => {
                    self.note_addresses(node, &info, self.visits[node].route.clone());
                    self.visits[node].port_0 = Some(info);
                    (0..PER_NODE).for_each(|_| self.next_port(node));
                }
                Err(cause) => self.missed(node, "the ports of", cause),
            },
            Job::NearPort(node, port) => self.near_port(node, port, attribute(answer)),
            Job::Cross(near, link) => {
                let node = near.node;
                match attribute(answer) {
                    Ok(info) => self.cross(near, link, &info),
                    Err(cause) => {
                        self.missed(node, &format!("what is behind port {} of", near.port), cause)
                    }
                }
                self.next_port(node);
            }
            Job::FarPort(link) => {
                let [near, far] = &self.fabric.links[link].ends;
                let (route, mut far) =
                    ([&self.visits[near.node].route[..], &[near.port]].concat(), far.clone());
                match attribute(answer) {
                    Ok(info) => _ = self.fill(&mut far, &info, route),
                    Err(cause) => self.missed(far.node, &format!("port {} of", far.port), cause),
                }
                self.fabric.links[link].ends[1] = far;
            }
        }
    }

    /// Goes on to a switch's next port that has not been reached from its other end.
    fn next_port(&mut self, node: usize) {
        let visit = &mut self.visits[node];
        let last = self.fabric.nodes[node].port_count.into();
        let next = (visit.next_port..=last).find(|&port| !visit.cabled[usize::from(port)]);
        if let Some(port) = next.filter(|_| visit.port_0.is_some()) {
            visit.next_port = port + 1;
            self.ask::<PortInfo>(node, None, port as u8, Job::NearPort(node, port as u8));
        }
    }

    fn note_addresses(&mut self, node: usize, info: &PortInfo, route: Vec<u8>) {
        self.fabric.nodes[node].lid.get_or_insert(Lid(info.lid.get()));
        if info.caps().contains(PortCaps::SM) {
            self.managers.push((Lid(info.lid.get()), route));
        }
    }

    fn fill(&mut self, end: &mut LinkEnd, info: &PortInfo, route: Vec<u8>) -> LinkInfo {
        let link = info.link(self.visits[end.node].port_0.as_ref());
        let is_switch = self.fabric.nodes[end.node].is_switch();
        // Until a switch's port 0 has answered, its speeds cannot be read.
        end.best = Some(link.best).filter(|_| !is_switch || self.visits[end.node].port_0.is_some());
        end.set_to_one_lane = link.set_to_one_lane;
        if !is_switch {
            (end.lid, end.lmc, end.caps) = (Some(Lid(info.lid.get())), info.lmc(), info.caps());
            self.note_addresses(end.node, info, route);
        }
        link
    }

    fn near_port(&mut self, node: usize, port: u8, info: Result<PortInfo, NoAnswer>) {
        let own_guid =
            self.client.local.port.port_guid.filter(|_| !self.fabric.nodes[node].is_switch());
        let mut end = LinkEnd {
            node,
            port,
            port_guid: own_guid.unwrap_or(self.fabric.nodes[node].guid),
            ..LinkEnd::default()
        };
        match info.map(|info| self.fill(&mut end, &info, Vec::new())) {
            Err(cause) => self.missed(node, &format!("port {port} of"), cause),
            Ok(link)
                if link.state <= PortState::DOWN || self.visits[node].cabled[usize::from(port)] => {
            }
            Ok(_)
                if self.visits[node].route.len() == smp::MOST_HOPS
                    || self.fabric.nodes.len() >= MOST_NODES =>
            {
                self.missed(
                    node,
                    &format!("what is behind port {port} of"),
                    "it is too far, or there are too many nodes",
                );
            }
            Ok(link) => return self.ask::<NodeInfo>(node, Some(port), 0, Job::Cross(end, link)),
        }
        self.next_port(node);
    }

    fn cross(&mut self, near: LinkEnd, link: LinkInfo, info: &NodeInfo) {
        if self.visits[near.node].cabled[usize::from(near.port)] {
            return;
        }
        let port = info.entry_port();
        // A port has one cable, so a node whose port is taken is another with the same GUID.
        let is_free =
            |&known: &usize| self.visits[known].cabled.get(usize::from(port)) == Some(&false);
        let node =
            self.by_guid.get(&Guid(info.node_guid.get())).copied().filter(is_free).unwrap_or_else(
                || {
                    let is_twin = self.by_guid.contains_key(&Guid(info.node_guid.get()));
                    let route = [&self.visits[near.node].route[..], &[near.port]].concat();
                    let node = self.add_node(info, route, self.visits[near.node].handler);
                    if is_twin && self.fabric.nodes[node].is_switch() {
                        self.visits[node].next_port = u16::MAX;
                        self.missed(
                            node,
                            "what is behind the second switch with the GUID",
                            "the two cannot be told apart",
                        );
                    }
                    node
                },
            );
        self.visits[near.node].cabled[usize::from(near.port)] = true;
        self.visits[node].cabled[usize::from(port)] = true;
        if !self.fabric.nodes[node].is_switch() || link.active != link.best {
            self.ask::<PortInfo>(
                near.node,
                Some(near.port),
                port,
                Job::FarPort(self.fabric.links.len()),
            );
        }
        let far =
            LinkEnd { node, port, port_guid: Guid(info.port_guid.get()), ..LinkEnd::default() };
        self.fabric.links.push(Link {
            ends: [near, far],
            state: link.state,
            width: link.active.0,
            speed: link.active.1,
        });
    }

    /// The manager that our own port names is asked first. One that guards its state with a key
    /// and does not answer is taken at our port's word.
    fn find_master(&mut self) {
        let named = self.client.local.port.sm_lid;
        self.managers.sort_by_key(|(lid, _)| Some(*lid) != named);
        let mut is_master = |(lid, route): &&(Lid, Vec<u8>)| {
            let info = attribute::<SmInfo>(
                self.client.call(Request { tries: 4, ..Request::directed::<SmInfo>(route, 0) }),
            );
            info.map_or(Some(*lid) == named, |info| info.is_master())
        };
        self.fabric.master_sm = self.managers.iter().find(&mut is_master).map(|(lid, _)| *lid);
    }
}
