//! Connecting queue pairs ourselves, from the two ends' cards.

use super::channel::{Channel, Destination};
use super::queues::{self, Queues};
use crate::model::{Cause, Failure, Gid, PINGPONG_QKEY, QpState, QpType, Stage, Transport};
use crate::sys;
use crate::sys::verbs::{
    AddressHandle, AddressVector, Context, Datagram, GlobalRoute, QpSettings, ReadDepth,
};
use crate::traffic::{Card, Endpoint, HalfOpen, Setup, explain};

pub fn open(setup: &Setup) -> Result<HalfOpen, Failure> {
    let end = &setup.end;
    let failed = |stage| move |error| explain::verb(stage, end, &error);
    let queues =
        Queues::new(&Context::open(&end.device).map_err(failed(Stage::OpenDevice))?, setup, None)?;
    for pair in &queues.pairs {
        pair.advance(QpState::INIT, &settings(setup, &Card::default()))
            .map_err(failed(Stage::CreateQueues))?;
    }
    queues.fill_receive_queue()?;

    let xrc_queue = queues.pairs.iter().find(|pair| pair.shape().kind == QpType::XRC_RECV);
    let srq = xrc_queue.and_then(|pair| pair.shape().shared.as_ref()).map(|queue| queue.number());
    let card = Card {
        lid: end.lid,
        gid: end.gid,
        qps: queues.pairs.iter().map(|pair| (pair.number(), fastrand::u32(..1 << 24))).collect(),
        memory: queues.shared_memory(),
        srq: srq.transpose().map_err(failed(Stage::CreateQueues))?.unwrap_or(0),
        ..Card::default()
    };
    let own = card.clone();
    Ok(HalfOpen { card, connect: Box::new(move |peer| connect(queues, &own, peer)) })
}

fn settings(setup: &Setup, peer: &Card) -> QpSettings {
    let end = &setup.end;
    let grh = GlobalRoute {
        dgid: peer.gid,
        sgid_index: end.gid_index as u8,
        hop_limit: setup.hop_limit,
        traffic_class: setup.traffic_class,
    };
    let crosses_subnets = peer.gid.prefix() != end.gid.prefix();
    let needs_grh = end.needs_grh || setup.peer_needs_grh || crosses_subnets;
    let global = needs_grh && peer.gid != Gid::default();
    QpSettings {
        path: AddressVector {
            port: end.port,
            dlid: peer.lid,
            sl: setup.sl,
            grh: global.then_some(grh),
            ..Default::default()
        },
        pkey_index: end.pkey_index(),
        qkey: PINGPONG_QKEY,
        access: queues::remote_access(setup),
        mtu: setup.mtu,
        peer_qpn: 0,
        receive_psn: 0,
        send_psn: 0,
        reads: ReadDepth::ONE,
    }
}

fn connect(queues: Queues, own: &Card, peer: &Card) -> Result<Box<dyn Endpoint>, Failure> {
    let setup = &queues.setup;
    let failed = |error: sys::Error| explain::path(&setup.end, peer.gid, &error);
    let mut peer_qps = peer.qps.clone();
    if peer_qps.len() != own.qps.len() {
        let message =
            format!("the peer has {} queue pairs, and we have {}", peer_qps.len(), own.qps.len());
        return Err(Failure::new(
            Stage::Connect,
            Cause::Mismatch,
            message,
            "give both ends the same transport and -q",
        ));
    }
    // Each end's XRC sender goes with the other's receiver.
    if setup.transport == Transport::XRC {
        peer_qps.reverse();
    }
    let shared = settings(setup, peer);
    for ((pair, &(_, send_psn)), &(peer_qpn, receive_psn)) in
        queues.pairs.iter().zip(&own.qps).zip(&peer_qps)
    {
        pair.connect(&QpSettings { peer_qpn, receive_psn, send_psn, ..shared }).map_err(failed)?;
    }
    let mut destination = None;
    if setup.transport == Transport::UD {
        let handle =
            AddressHandle::new(&queues.pairs[0].shape().domain, &shared.path).map_err(failed)?;
        destination =
            Some(Destination::Known(Datagram { handle, qpn: peer_qps[0].0, qkey: PINGPONG_QKEY }));
    }
    Ok(Channel::new(queues, peer.clone(), destination))
}
