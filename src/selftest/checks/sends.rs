use std::time::Instant;

use crate::model::{QpType, SendFlags, WcStatus};
use crate::selftest::rig::{Checked, MESSAGE, QUIET, TestedPort, WAIT, ensure, pattern};
use crate::sys::verbs::{Action, Work};

/// The send carries what the read brings, so only the fence makes it right.
pub fn fence(tested: &TestedPort) -> Checked {
    let (a, b) = tested.pair(QpType::RC)?;
    b.region.buffer.write(0, &pattern(1, MESSAGE));
    b.post_receive()?;
    a.qp.post(&Work {
        flags: SendFlags::empty(),
        ..a.incoming(Action::Read(b.region.remote()), MESSAGE)
    })?;
    a.run(&Work {
        flags: SendFlags::SIGNALED | SendFlags::FENCE,
        ..a.incoming(Action::Send, MESSAGE)
    })?;
    b.receives(1).map(|_| "it carried the data of the read".into())
}

pub fn signaled(tested: &TestedPort) -> Checked {
    let (a, b) = tested.pair(QpType::RC)?;
    for (number, flags) in
        [(1, SendFlags::empty()), (2, SendFlags::empty()), (3, SendFlags::SIGNALED)]
    {
        b.post_receive()?;
        a.qp.post(&Work { flags, ..a.outgoing(number, Action::Send) })?;
        b.receives(number)?;
    }
    ensure(a.completes_with(WcStatus::SUCCESS)?.id() == 3, "an unsignalled send completed")?;
    Ok("three arrived, one completed".into())
}

pub fn solicited(tested: &TestedPort) -> Checked {
    let (a, b) = tested.pair_with_channel(QpType::RC)?;
    let queue = &b.qp.shape.completions;
    queue.arm(true)?;
    a.sends_to(&b, 1, Action::Send)?;
    ensure(!queue.sleep(Instant::now() + QUIET)?, "a plain send woke a solicited-only wait")?;
    b.post_receive()?;
    a.run(&Work {
        flags: SendFlags::SIGNALED | SendFlags::SOLICITED,
        ..a.outgoing(2, Action::Send)
    })?;
    ensure(queue.sleep(Instant::now() + WAIT)?, "a solicited send did not wake the wait")?;
    b.receives(2).map(|_| "it alone woke the wait".into())
}

/// The request has no key to the buffer, so its bytes can only be copied as it is posted.
pub fn inline(tested: &TestedPort) -> Checked {
    let (a, b) = tested.pair(tested.usual_qp_type())?;
    let to_b = tested.address(&a, &b)?;
    let length = (a.qp.shape.inline as usize).min(MESSAGE);
    let work = Work {
        flags: SendFlags::SIGNALED | SendFlags::INLINE,
        span: a.region.span(0, length).without_key(),
        ..a.outgoing(1, to_b.as_ref().map_or(Action::Send, Action::SendTo))
    };
    b.post_receive()?;
    a.qp.post(&work)?;
    a.region.buffer.write(0, &pattern(2, MESSAGE));
    a.completes_with(WcStatus::SUCCESS)?;
    b.completes_with(WcStatus::SUCCESS)?;
    b.holds(1, length).map(|()| format!("{length} bytes"))
}
