//! Completion queues, and sleeping on them.

use std::os::fd::BorrowedFd;
use std::ptr;
use std::rc::Rc;
use std::time::Instant;

use super::Context;
use super::queue_abi as abi;
use crate::model::WcStatus;
use crate::sys::cancel::Cancel;
use crate::sys::{Error, Result};

pub struct CompletionQueue {
    pub(super) raw: *mut abi::Cq,
    /// The first EFAs have none: their queues can only be polled.
    channel: Option<CompletionChannel>,
    pub(super) context: Rc<Context>,
}

struct CompletionChannel {
    raw: *mut abi::CompChannel,
    _context: Rc<Context>,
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
    /// A queue that can be slept on, or where the device has no such queue, one that is polled.
    pub fn new(context: &Rc<Context>, entries: u32) -> Result<Rc<Self>> {
        match Self::with_channel(context, entries) {
            Err(error) if error.is_unsupported() => Self::polled(context, entries),
            outcome => outcome,
        }
    }

    pub fn with_channel(context: &Rc<Context>, entries: u32) -> Result<Rc<Self>> {
        // SAFETY: the context is open.
        let raw = unsafe { abi::ibv_create_comp_channel(context.raw) }?;
        Self::create(context, entries, Some(CompletionChannel { raw, _context: context.clone() }))
    }

    /// A queue with no completion channel.
    pub fn polled(context: &Rc<Context>, entries: u32) -> Result<Rc<Self>> {
        Self::create(context, entries, None)
    }

    fn create(
        context: &Rc<Context>,
        entries: u32,
        channel: Option<CompletionChannel>,
    ) -> Result<Rc<Self>> {
        let raw_channel = channel.as_ref().map_or(ptr::null_mut(), |channel| channel.raw);
        // SAFETY: the context is open, and the channel is its own.
        let raw = unsafe {
            abi::ibv_create_cq(context.raw, entries as i32, ptr::null_mut(), raw_channel, 0)
        }?;
        Ok(Rc::new(Self { raw, channel, context: context.clone() }))
    }

    /// Whether `arm` and `sleep` can be used.
    pub fn has_channel(&self) -> bool {
        self.channel.is_some()
    }

    fn channel(&self, call: &'static str) -> Result<&CompletionChannel> {
        self.channel.as_ref().ok_or(Error::unsupported(call))
    }

    #[inline]
    pub fn poll(&self) -> Result<Option<Completion>> {
        Ok(self.poll_into(&mut [Completion::default()])?.first().copied())
    }

    /// Takes as many completions as are there and fit.
    #[inline]
    pub fn poll_into<'room>(&self, room: &'room mut [Completion]) -> Result<&'room [Completion]> {
        let entries = i32::try_from(room.len()).unwrap_or(i32::MAX);
        // SAFETY: the queue is alive, and a `Completion` is laid out as an `ibv_wc`.
        let count =
            unsafe { abi::poll_cq(self.context.raw, self.raw, entries, room.as_mut_ptr().cast()) }?;
        Ok(&room[..count.min(room.len())])
    }

    /// Asks to be woken by the next completion, or only by a solicited one.
    pub fn arm(&self, solicited_only: bool) -> Result<()> {
        self.channel("ibv_req_notify_cq")?;
        // SAFETY: the queue is alive.
        unsafe { abi::req_notify_cq(self.context.raw, self.raw, solicited_only.into()) }
    }

    /// Whether an armed queue woke us before the deadline and the request to stop.
    pub fn sleep(&self, deadline: Instant, cancel: &Cancel) -> Result<bool> {
        let channel = self.channel("ibv_get_cq_event")?;
        let mut queue = ptr::null_mut();
        let mut tag = ptr::null_mut();
        // SAFETY: the channel and its descriptor are alive. The event is acknowledged at once,
        // since destroying the queue waits for that.
        unsafe {
            if !cancel.readable(BorrowedFd::borrow_raw((*channel.raw).fd), deadline) {
                return Ok(false);
            }
            abi::ibv_get_cq_event(channel.raw, &mut queue, &mut tag)?;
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

impl Drop for CompletionChannel {
    fn drop(&mut self) {
        // SAFETY: its one queue is gone.
        let _ = unsafe { abi::ibv_destroy_comp_channel(self.raw) };
    }
}
