//! An endpoint's resources: queue pairs, one completion queue, and one zeroed buffer.
//!
//! The buffer holds the outgoing message and then the receive slots, each after room for a GRH or
//! the notice of a write.

use std::rc::Rc;

use super::limits;
use super::notice::WriteNotice;
use crate::model::{Failure, GRH_BYTES, Operation, QpType, SendFlags, Stage, Transport};
use crate::sys;
use crate::sys::cm::CmId;
use crate::sys::verbs::{
    Access, CompletionQueue, Context, ProtectionDomain, QpShape, QueuePair, Region, RemoteMemory,
    SharedQueue,
};
use crate::traffic::{Setup, Waiting, explain, support};

pub const SEND_DEPTH: u32 = 64;

/// Asked for when the user has no wish. Larger messages gain little, and widen every request.
const USUAL_INLINE: usize = 220;

pub struct Queues {
    pub setup: Setup,
    /// One for each lane. XRC has a second, which receives.
    pub pairs: Vec<QueuePair>,
    pub region: Region,
    pub completions: Rc<CompletionQueue>,
}

impl Queues {
    pub fn new(
        context: &Rc<Context>,
        setup: &Setup,
        manager: Option<&Rc<CmId>>,
    ) -> Result<Self, Failure> {
        let failed = |stage| move |error| explain::verb(stage, &setup.end, &error);
        let domain = ProtectionDomain::new(context).map_err(failed(Stage::OpenDevice))?;
        let length = stride(setup) * (setup.slots + 1);
        let region =
            Region::new(&domain, length, access(setup)).map_err(failed(Stage::RegisterMemory))?;
        let entries = setup.receive_depth + SEND_DEPTH * setup.lanes as u32;
        let completions =
            CompletionQueue::new(context, entries).map_err(failed(Stage::CreateQueues))?;
        if setup.waiting == Waiting::Sleep && !completions.has_channel() {
            let hint = "its completions can only be polled, which is the default";
            return Err(support::refusal(&setup.end.device, "completion events", hint));
        }

        let demanded = setup.flags.contains(SendFlags::INLINE);
        let shape = QpShape {
            kind: QpType::RC,
            domain,
            completions: completions.clone(),
            shared: None,
            send_depth: SEND_DEPTH,
            receive_depth: setup.receive_depth,
            inline: match demanded {
                true => setup.largest,
                false if setup.exact_flags => 0,
                false => setup.largest.min(USUAL_INLINE),
            } as u32,
        };
        let pairs = make_pairs(shape, setup, manager)
            .map_err(|error| limits::explain_refused_qp(context, setup, &error))?;
        if demanded && (pairs[0].shape().inline as usize) < setup.largest {
            let what = format!("inline sends of {} bytes", setup.largest);
            let hint = "send smaller messages, or leave inline out of the send flags";
            return Err(support::refusal(&setup.end.device, &what, hint));
        }
        Ok(Self { setup: setup.clone(), pairs, region, completions })
    }

    /// The key to the buffer, if the operation has the peer reach into it.
    pub fn shared_memory(&self) -> RemoteMemory {
        if self.setup.op == Operation::SEND {
            RemoteMemory::default()
        } else {
            self.region.remote()
        }
    }

    /// Where a receive slot's payload starts.
    pub fn offset(&self, slot: usize) -> usize {
        stride(&self.setup) * (slot + 1) + PAYLOAD_START
    }

    /// Where the notice that a receive slot takes starts.
    pub fn incoming_notice(&self, slot: usize) -> usize {
        self.offset(slot) - WriteNotice::BYTES
    }

    /// Where the notice to be sent starts: in the room that the outgoing message leaves.
    pub fn outgoing_notice(&self) -> usize {
        stride(&self.setup) - WriteNotice::BYTES
    }

    /// The `number`th receive uses slot `number % slots`.
    pub fn post_receive(&self, number: u64) -> sys::Result<()> {
        let slot = (number % self.setup.slots as u64) as usize;
        let header = if self.setup.transport == Transport::UD { GRH_BYTES } else { 0 };
        let span = if self.setup.op == Operation::WRITE {
            self.region.span(self.incoming_notice(slot), WriteNotice::BYTES)
        } else {
            self.region.span(self.offset(slot) - header, header + self.setup.largest.max(1))
        };
        self.pairs[self.pairs.len() - 1].post_receive(slot as u64, span)
    }

    pub fn fill_receive_queue(&self) -> Result<(), Failure> {
        let posted =
            (0..self.setup.receive_depth.into()).try_for_each(|number| self.post_receive(number));
        posted.map_err(|error| explain::verb(Stage::CreateQueues, &self.setup.end, &error))
    }
}

/// A cache line, of which a datagram's GRH takes the end.
const PAYLOAD_START: usize = 64;

fn stride(setup: &Setup) -> usize {
    PAYLOAD_START + setup.largest.max(1).next_multiple_of(64)
}

/// A peer gets only the rights that the operation needs.
pub fn remote_access(setup: &Setup) -> Access {
    match setup.op {
        Operation::WRITE => Access::REMOTE_WRITE,
        Operation::READ => Access::REMOTE_WRITE | Access::REMOTE_READ,
        _ => Access::empty(),
    }
}

fn access(setup: &Setup) -> Access {
    let paging = if setup.on_demand { Access::ON_DEMAND } else { Access::empty() };
    Access::LOCAL_WRITE | remote_access(setup) | paging
}

fn make_pairs(
    shape: QpShape,
    setup: &Setup,
    manager: Option<&Rc<CmId>>,
) -> sys::Result<Vec<QueuePair>> {
    let make = |shape| QueuePair::with_inline_if_possible(shape, manager);
    match setup.transport {
        Transport::UC => Ok(vec![make(QpShape { kind: QpType::UC, ..shape })?]),
        Transport::UD => Ok(vec![make(QpShape { kind: QpType::UD, ..shape })?]),
        Transport::SRQ => {
            let shared = Some(SharedQueue::new(&shape.domain, shape.receive_depth)?);
            (0..setup.lanes)
                .map(|_| make(QpShape { shared: shared.clone(), ..shape.clone() }))
                .collect()
        }
        Transport::XRC => {
            let shared =
                Some(SharedQueue::xrc(&shape.domain, shape.receive_depth, &shape.completions)?);
            let sender = make(QpShape { kind: QpType::XRC_SEND, ..shape.clone() })?;
            Ok(vec![sender, make(QpShape { kind: QpType::XRC_RECV, shared, inline: 0, ..shape })?])
        }
        _ => Ok(vec![make(shape)?]),
    }
}
