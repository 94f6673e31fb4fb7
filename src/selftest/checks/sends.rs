use crate::model::{QpType, SendFlags, WcStatus};
use crate::selftest::rig::{Checked, INBOX, MESSAGE, QUIET, TestedPort, WAIT, ensure, pattern};
use crate::sys::verbs::{Action, ReceiveList, SendList, Work};

/// The send carries what the read brings, so only the fence makes it right.
pub fn fence(tested: &TestedPort) -> Checked {
    let (a, b) = tested.pair(QpType::RC)?;
    b.region.buffer().write(0, &pattern(1, MESSAGE));
    b.post_receive()?;
    let read = a.incoming(Action::Read(b.region.remote()), MESSAGE);
    a.qp.post(&Work { flags: SendFlags::empty(), ..read })?;
    let send = a.incoming(Action::Send, MESSAGE);
    a.run(&Work { flags: send.flags | SendFlags::FENCE, ..send })?;
    b.receives(1).map(|_| "the send carried the data of the read".into())
}

/// The sends go as one list, and so do the receives.
pub fn signaled(tested: &TestedPort) -> Checked {
    const PART: usize = MESSAGE / 4;
    let (a, b) = tested.pair(QpType::RC)?;
    a.region.buffer().write(0, &pattern(1, 3 * PART));
    let receives = [0, 1, 2].map(|part| (0, b.region.span(INBOX + part * PART, PART)));
    ReceiveList::new(&b.qp, &receives)?.post_last(receives.len())?;
    let send = |number: u64, flags| {
        let span = a.region.span((number as usize - 1) * PART, PART);
        Work { flags, ..Work::new(number, Action::Send, span) }
    };
    let sends =
        [send(1, SendFlags::empty()), send(2, SendFlags::empty()), send(3, SendFlags::SIGNALED)];
    SendList::new(&a.qp, &sends)?.post_last(sends.len())?;
    for _ in receives {
        b.completes_with(WcStatus::SUCCESS)?;
    }
    b.holds(1, 3 * PART)?;
    ensure(a.completes_with(WcStatus::SUCCESS)?.id() == 3, "an unsignalled send completed")?;
    Ok("three arrived, one completed".into())
}

pub fn solicited(tested: &TestedPort) -> Checked {
    let (a, b) = tested.pair_with_channel(QpType::RC)?;
    let queue = &b.qp.shape().completions;
    queue.arm(true)?;
    a.sends_to(&b, 1, Action::Send)?;
    ensure(!b.wakes_within(QUIET)?, "a plain send woke a solicited-only wait")?;
    b.post_receive()?;
    let send = a.outgoing(2, Action::Send);
    a.run(&Work { flags: send.flags | SendFlags::SOLICITED, ..send })?;
    ensure(b.wakes_within(WAIT)?, "a solicited send did not wake the wait")?;
    b.receives(2).map(|_| "only the solicited send woke the wait".into())
}

/// The request has no key to the buffer, so its bytes can only be copied as it is posted.
pub fn inline(tested: &TestedPort) -> Checked {
    let (a, b) = tested.pair(tested.usual_qp_type())?;
    let to_b = tested.address(&a, &b)?;
    let length = (a.qp.shape().inline as usize).min(MESSAGE);
    let work = Work {
        flags: SendFlags::SIGNALED | SendFlags::INLINE,
        span: a.region.span(0, length).without_key(),
        ..a.outgoing(1, to_b.as_ref().map_or(Action::Send, Action::SendTo))
    };
    b.post_receive()?;
    a.qp.post(&work)?;
    a.region.buffer().write(0, &pattern(2, MESSAGE));
    a.completes_with(WcStatus::SUCCESS)?;
    b.completes_with(WcStatus::SUCCESS)?;
    b.holds(1, length).map(|()| format!("{length} bytes"))
}
