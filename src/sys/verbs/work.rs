//! Posting work requests. `memory.rs` says why that is safe.

use std::ptr;

use super::{AddressHandle, QueuePair, RemoteMemory, Span, queue_abi as abi};
use crate::model::{QpType, SendFlags};
use crate::sys::{Error, Result};

/// Where a UD send goes.
pub struct Datagram {
    pub handle: AddressHandle,
    pub qpn: u32,
    pub qkey: u32,
}

#[derive(Clone, Copy)]
pub enum Action<'a> {
    Send,
    SendTo(&'a Datagram),
    Write(RemoteMemory),
    Read(RemoteMemory),
    FetchAdd(RemoteMemory, u64),
    /// If the word is the first value, it becomes the second.
    CompareSwap(RemoteMemory, u64, u64),
}

#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub id: u64,
    pub action: Action<'a>,
    pub span: Span<'a>,
    pub flags: SendFlags,
    pub immediate: Option<u32>,
    /// The peer's shared queue, on XRC.
    pub remote_srq: u32,
}

impl<'a> Work<'a> {
    /// A request that reports its completion.
    pub fn new(id: u64, action: Action<'a>, span: Span<'a>) -> Self {
        Self { id, action, span, flags: SendFlags::SIGNALED, immediate: None, remote_srq: 0 }
    }
}

impl QueuePair {
    #[inline]
    pub fn post(&self, work: &Work) -> Result<()> {
        // A provider would read the address handle of a datagram from whatever is in its place.
        if (self.shape.kind == QpType::UD) != matches!(work.action, Action::SendTo(_)) {
            let detail = "a UD queue pair sends datagrams, and no other does".into();
            return Err(Error::Refused { call: "ibv_post_send", detail });
        }
        let mut span = work.span.raw;
        let mut request = abi::SendWr {
            wr_id: work.id,
            sg_list: &mut span,
            // To some adapters a length of 0 means 2 GiB.
            num_sge: (span.length > 0).into(),
            send_flags: work.flags.bits(),
            imm_data: work.immediate.unwrap_or(0).to_be(),
            remote_srqn: work.remote_srq,
            ..Default::default()
        };
        let either = |plain, with| if work.immediate.is_some() { with } else { plain };
        let rdma = |RemoteMemory { address, rkey }| abi::RdmaTarget { remote_addr: address, rkey };
        request.opcode = match work.action {
            Action::Send => either(abi::IBV_WR_SEND, abi::IBV_WR_SEND_WITH_IMM),
            Action::SendTo(to) => {
                request.wr.ud =
                    abi::UdTarget { ah: to.handle.raw, remote_qpn: to.qpn, remote_qkey: to.qkey };
                either(abi::IBV_WR_SEND, abi::IBV_WR_SEND_WITH_IMM)
            }
            Action::Write(remote) => {
                request.wr.rdma = rdma(remote);
                either(abi::IBV_WR_RDMA_WRITE, abi::IBV_WR_RDMA_WRITE_WITH_IMM)
            }
            Action::Read(remote) => {
                request.wr.rdma = rdma(remote);
                abi::IBV_WR_RDMA_READ
            }
            Action::FetchAdd(RemoteMemory { address, rkey }, compare_add) => {
                request.wr.atomic =
                    abi::AtomicTarget { remote_addr: address, compare_add, swap: 0, rkey };
                abi::IBV_WR_ATOMIC_FETCH_AND_ADD
            }
            Action::CompareSwap(RemoteMemory { address, rkey }, compare_add, swap) => {
                request.wr.atomic =
                    abi::AtomicTarget { remote_addr: address, compare_add, swap, rkey };
                abi::IBV_WR_ATOMIC_CMP_AND_SWP
            }
        };
        // SAFETY: the queue pair is alive, and the request and all that it names outlive the call.
        unsafe {
            abi::post_send(
                self.shape.domain.context.raw,
                self.raw,
                &mut request,
                &mut ptr::null_mut(),
            )
        }
    }

    /// Posts to the queue pair's shared queue if it has one.
    #[inline]
    pub fn post_receive(&self, id: u64, into: Span) -> Result<()> {
        if let Some(shared) = &self.shape.shared {
            return shared.post_receive(id, into);
        }
        // SAFETY: the queue pair is alive, and the request outlives the call.
        with_receive(id, into, |request, bad| unsafe {
            abi::post_recv(self.shape.domain.context.raw, self.raw, request, bad)
        })
    }
}

pub(super) fn with_receive<T>(
    id: u64,
    into: Span,
    post: impl FnOnce(*mut abi::RecvWr, *mut *mut abi::RecvWr) -> T,
) -> T {
    let mut span = into.raw;
    let mut request =
        abi::RecvWr { wr_id: id, next: ptr::null_mut(), sg_list: &mut span, num_sge: 1 };
    post(&mut request, &mut ptr::null_mut())
}
