//! Completion queues, and sleeping on them.

use std::os::fd::BorrowedFd;
use std::ptr;
use std::rc::Rc;
use std::time::Instant;

use super::Context;
use super::queue_abi as abi;
use crate::model::WcStatus;
use crate::sys::{Result, wait};

pub struct CompletionQueue {
    pub(super) raw: *mut abi::Cq,
    channel: Channel,
}

struct Channel {
    raw: *mut abi::CompChannel,
    context: Rc<Context>,
}

#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Completion(pub(super) abi::Wc);

impl Completion {
    pub fn id(&self) -> u64 {
        self.0.wr_id
    }

    pub fn status(&self) -> WcStatus {
        WcStatus(self.0.status)
    }

    pub fn vendor_error(&self) -> u32 {
        self.0.vendor_err
    }

    pub fn length(&self) -> usize {
        self.0.byte_len as usize
    }

    pub fn immediate(&self) -> Option<u32> {
        (self.0.wc_flags & abi::IBV_WC_WITH_IMM != 0).then_some(u32::from_be(self.0.imm_data))
    }

    pub fn qpn(&self) -> u32 {
        self.0.qp_num
    }

    /// The sender of a datagram.
    pub fn source_qpn(&self) -> u32 {
        self.0.src_qp
    }
}

impl CompletionQueue {
    pub fn new(context: &Rc<Context>, entries: u32) -> Result<Rc<Self>> {
        // SAFETY: the context is open, and the channel is its own.
        unsafe {
            let channel = Channel {
                raw: abi::ibv_create_comp_channel(context.raw)?,
                context: context.clone(),
            };
            let raw =
                abi::ibv_create_cq(context.raw, entries as i32, ptr::null_mut(), channel.raw, 0)?;
            Ok(Rc::new(Self { raw, channel }))
        }
    }

    #[inline]
    pub fn poll(&self) -> Result<Option<Completion>> {
        let mut completion = Completion::default();
        // SAFETY: the queue is alive, and there is room for one entry.
        let count =
            unsafe { abi::poll_cq(self.channel.context.raw, self.raw, 1, &mut completion.0) }?;
        Ok((count > 0).then_some(completion))
    }

    /// Asks to be woken by the next completion, or only by a solicited one.
    pub fn arm(&self, solicited_only: bool) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { abi::req_notify_cq(self.channel.context.raw, self.raw, solicited_only.into()) }
    }

    /// Whether an armed queue woke us by the deadline.
    pub fn sleep(&self, deadline: Instant) -> Result<bool> {
        let (mut queue, mut tag) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the channel and its descriptor are alive. The event is acknowledged at once,
        // since destroying the queue waits for that.
        unsafe {
            if !wait::readable(BorrowedFd::borrow_raw((*self.channel.raw).fd), deadline) {
                return Ok(false);
            }
            abi::ibv_get_cq_event(self.channel.raw, &mut queue, &mut tag)?;
            abi::ibv_ack_cq_events(queue, 1).map(|()| true)
        }
    }
}

impl Drop for CompletionQueue {
    fn drop(&mut self) {
        // SAFETY: each queue pair that uses the queue holds it, so none is left.
        let _ = unsafe { abi::ibv_destroy_cq(self.raw) };
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        // SAFETY: its one queue is gone.
        let _ = unsafe { abi::ibv_destroy_comp_channel(self.raw) };
    }
}
