//! Lists of work requests, which one call posts and one doorbell announces.
//!
//! A list is checked and linked once, and may be posted any number of times: the provider copies
//! it. It borrows its queue pair and its regions, so what it names outlives it.

use super::{QueuePair, Span, Work, queue_abi as abi};
use crate::sys::Result;

pub struct SendList<'a> {
    pair: &'a QueuePair,
    /// Neither vector grows, so the requests' pointers into both stay good.
    requests: Vec<abi::SendWr>,
    _spans: Vec<abi::Sge>,
}

pub struct ReceiveList<'a> {
    pair: &'a QueuePair,
    /// As in `SendList`.
    requests: Vec<abi::RecvWr>,
    _spans: Vec<abi::Sge>,
}

impl<'a> SendList<'a> {
    pub fn new(pair: &'a QueuePair, works: &[Work<'a>]) -> Result<Self> {
        for work in works {
            pair.admit_send(work)?;
        }
        let mut spans: Vec<_> = works.iter().map(|work| work.span.raw).collect();
        let mut requests: Vec<_> = works.iter().map(Work::raw).collect();
        let first = requests.as_mut_ptr();
        for (index, request) in requests.iter_mut().enumerate() {
            request.sg_list = spans.as_mut_ptr().wrapping_add(index);
            if index + 1 < works.len() {
                request.next = first.wrapping_add(index + 1);
            }
        }
        Ok(Self { pair, requests, _spans: spans })
    }

    /// Posts the last `count` requests, so that a list that signals only its last always does.
    /// After an error, those before the refused one have been posted.
    #[inline]
    pub fn post_last(&mut self, count: usize) -> Result<()> {
        let Some(first) = tail(&mut self.requests, count) else { return Ok(()) };
        // SAFETY: `new` admitted and linked the requests.
        unsafe { self.pair.post_sends(first) }
    }
}

impl<'a> ReceiveList<'a> {
    /// Each receive has its identifier and its memory.
    pub fn new(pair: &'a QueuePair, receives: &[(u64, Span<'a>)]) -> Result<Self> {
        for &(_, span) in receives {
            pair.admit_receive(span)?;
        }
        let mut spans: Vec<_> = receives.iter().map(|(_, span)| span.raw).collect();
        let unlinked = |&(wr_id, _): &_| abi::RecvWr { wr_id, num_sge: 1, ..Default::default() };
        let mut requests: Vec<_> = receives.iter().map(unlinked).collect();
        let first = requests.as_mut_ptr();
        for (index, request) in requests.iter_mut().enumerate() {
            request.sg_list = spans.as_mut_ptr().wrapping_add(index);
            if index + 1 < receives.len() {
                request.next = first.wrapping_add(index + 1);
            }
        }
        Ok(Self { pair, requests, _spans: spans })
    }

    /// As `SendList::post_last`.
    #[inline]
    pub fn post_last(&mut self, count: usize) -> Result<()> {
        let Some(first) = tail(&mut self.requests, count) else { return Ok(()) };
        // SAFETY: `new` admitted and linked the requests.
        unsafe { self.pair.post_receives(first) }
    }
}

/// The first of the last `count` requests, if there are any.
#[inline]
fn tail<T>(requests: &mut Vec<T>, count: usize) -> Option<*mut T> {
    let start = requests.len().saturating_sub(count);
    (start < requests.len()).then(|| requests.as_mut_ptr().wrapping_add(start))
}
