//! Connecting queue pairs ourselves, from the two sides' addresses.

use super::queues::{self, ConnectedQueues, Destination, Queues};
use crate::connect::{PendingConnection, QpAddress, Setup, explain};
use crate::model::{
    Cause, Failure, Gid, PINGPONG_QKEY, QpNumbers, QpState, QpType, Stage, Transport, text,
};
use crate::sys::verbs::{
    AddressHandle, AddressVector, Context, Datagram, GlobalRoute, QpSettings, QueuePair, ReadDepth,
    RnrPolicy,
};

pub fn open(setup: &Setup) -> Result<PendingConnection, Failure> {
    let local = &setup.local;
    let failed = |stage| move |error| explain::verb(stage, local, &error);
    let context = Context::open(&local.device).map_err(failed(Stage::OpenDevice))?;
    let queues = Queues::new(&context, setup, None)?;
    let settings = settings(setup, &QpAddress::default());
    for qp in &queues.qps {
        qp.advance(QpState::INIT, &settings).map_err(failed(Stage::CreateQueues))?;
    }
    queues.fill_receive_queue()?;

    let xrc_receiver = queues.qps.iter().find(|qp| qp.shape().kind == QpType::XRC_RECV);
    let srq = match xrc_receiver.and_then(|qp| qp.shape().shared.as_ref()) {
        Some(shared) => shared.number().map_err(failed(Stage::CreateQueues))?,
        None => 0,
    };
    let numbers = |qp: &QueuePair| QpNumbers { qpn: qp.number(), psn: fastrand::u32(..1 << 24) };
    let own: Vec<_> = queues.qps.iter().map(numbers).collect();
    let address = QpAddress {
        lid: local.lid,
        gid: local.gid,
        qps: own.clone(),
        memory: queues.shared_memory(),
        srq,
        read_depth: setup.announced_read_depth(),
        ..QpAddress::default()
    };
    Ok(PendingConnection::new(address, move |peer| Ok(connect(queues, &own, peer)?.into())))
}

/// All but the numbers, which differ for each queue pair.
fn settings(setup: &Setup, peer: &QpAddress) -> QpSettings {
    let local = &setup.local;
    let grh = GlobalRoute {
        dgid: peer.gid,
        sgid_index: local.gid_index as u8,
        hop_limit: setup.hop_limit,
        traffic_class: setup.traffic_class,
    };
    let crosses_subnets = peer.gid.prefix() != local.gid.prefix();
    let needs_grh = local.needs_grh || setup.peer_needs_grh || crosses_subnets;
    let is_global = needs_grh && peer.gid != Gid::default();
    QpSettings {
        path: AddressVector {
            port: local.port,
            dlid: peer.lid,
            sl: setup.sl,
            grh: is_global.then_some(grh),
            ..Default::default()
        },
        pkey_index: local.pkey_index(),
        qkey: PINGPONG_QKEY,
        access: queues::remote_access(setup),
        mtu: setup.mtu,
        peer_qpn: 0,
        receive_psn: 0,
        send_psn: 0,
        reads: ReadDepth { initiator: setup.reads_with(peer), ..setup.outstanding_reads },
        rnr: if setup.streaming.is_some() { RnrPolicy::KeepTrying } else { RnrPolicy::GiveUp },
    }
}

fn connect(
    queues: Queues,
    own: &[QpNumbers],
    peer: &QpAddress,
) -> Result<ConnectedQueues, Failure> {
    let setup = &queues.setup;
    let failed = |error| explain::path(&setup.local, peer.gid, &error);
    let mut theirs = peer.qps.clone();
    if theirs.len() != own.len() {
        let peer_count = text::count(theirs.len(), "queue pair");
        let message = format!("the peer has {peer_count}, and this end has {}", own.len());
        let hint = "give both ends the same transport and -q";
        return Err(Failure::new(Stage::Connect, Cause::Mismatch, message, hint));
    }
    // Each side's XRC sender goes with the other's receiver.
    if setup.transport == Transport::XRC {
        theirs.reverse();
    }
    let mut settings = settings(setup, peer);
    for (index, qp) in queues.qps.iter().enumerate() {
        settings.peer_qpn = theirs[index].qpn;
        settings.receive_psn = theirs[index].psn;
        settings.send_psn = own[index].psn;
        qp.connect(&settings).map_err(failed)?;
    }
    let mut destination = None;
    if setup.transport == Transport::UD {
        let handle = AddressHandle::new(queues.domain(), &settings.path).map_err(failed)?;
        let datagram = Datagram { handle, qpn: theirs[0].qpn, qkey: PINGPONG_QKEY };
        destination = Some(Destination::Known(datagram));
    }
    Ok(ConnectedQueues { destination, queues, peer: peer.clone() })
}
