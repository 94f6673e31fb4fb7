//! Lists of work requests, which one call posts and one doorbell announces.
//!
//! A list is checked and linked once, and may be posted any number of times: the provider copies
//! it. It borrows its queue pair and its regions, so what it names outlives it.

use super::{QueuePair, Span, Work, queue_abi as abi};
use crate::sys::Result;

pub struct List<'a, Request> {
    pair: &'a QueuePair,
    /// Neither vector grows, so the requests' pointers into both stay good.
    requests: Vec<Request>,
    _spans: Vec<abi::Sge>,
}

pub type SendList<'a> = List<'a, abi::SendWr>;
pub type ReceiveList<'a> = List<'a, abi::RecvWr>;

impl<'a, Request> List<'a, Request> {
    /// `link` points a request to its span, and to the next request or to null.
    fn linked(
        pair: &'a QueuePair,
        unlinked: impl Iterator<Item = (Request, abi::Sge)>,
        link: fn(&mut Request, *mut abi::Sge, *mut Request),
    ) -> Self {
        let (mut requests, mut spans): (Vec<_>, Vec<_>) = unlinked.unzip();
        let first = requests.as_mut_ptr();
        for (index, request) in requests.iter_mut().enumerate() {
            let is_last = index + 1 == spans.len();
            let next = if is_last { std::ptr::null_mut() } else { first.wrapping_add(index + 1) };
            link(request, spans.as_mut_ptr().wrapping_add(index), next);
        }
        Self { pair, requests, _spans: spans }
    }

    /// The first of the last `count` requests, if there are any.
    #[inline]
    fn tail(&mut self, count: usize) -> Option<*mut Request> {
        let start = self.requests.len().saturating_sub(count);
        (start < self.requests.len()).then(|| self.requests.as_mut_ptr().wrapping_add(start))
    }
}

impl<'a> SendList<'a> {
    pub fn new(pair: &'a QueuePair, works: &[Work<'a>]) -> Result<Self> {
        for work in works {
            pair.admit_send(work)?;
        }
        let requests = works.iter().map(|work| (work.raw(), work.span.raw));
        Ok(Self::linked(pair, requests, |it, span, next| (it.sg_list, it.next) = (span, next)))
    }

    /// Posts the last `count` requests, so that a list that signals only its last always does.
    /// After an error, those before the refused one have been posted.
    #[inline]
    pub fn post_last(&mut self, count: usize) -> Result<()> {
        let Some(first) = self.tail(count) else { return Ok(()) };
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
        let unlinked = |wr_id| abi::RecvWr { wr_id, num_sge: 1, ..Default::default() };
        let requests = receives.iter().map(|&(id, span)| (unlinked(id), span.raw));
        Ok(Self::linked(pair, requests, |it, span, next| (it.sg_list, it.next) = (span, next)))
    }

    /// As `SendList::post_last`.
    #[inline]
    pub fn post_last(&mut self, count: usize) -> Result<()> {
        let Some(first) = self.tail(count) else { return Ok(()) };
        // SAFETY: `new` admitted and linked the requests.
        unsafe { self.pair.post_receives(first) }
    }
}
