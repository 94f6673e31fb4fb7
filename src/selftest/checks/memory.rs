use std::time::Instant;

use crate::model::{QpType, WcStatus, text};
use crate::selftest::rig::{
    Checked, MESSAGE, Side, TestedPort, WAIT, ensure, pattern, refused_with,
};
use crate::sys::verbs::{Access, Action, Buffer, Region, RelaxedRegions, Work};

const READABLE: Access = Access::LOCAL_WRITE.union(Access::REMOTE_READ);

fn filled(side: &Side, access: Access) -> Checked<Region> {
    let region = Region::new(&side.qp.shape().domain, MESSAGE, access)?;
    region.buffer().write(0, &pattern(1, MESSAGE));
    Ok(region)
}

/// Checks that the peer refuses a request, and says how. This leaves both queue pairs in error.
fn is_denied(tested: &TestedPort, side: &Side, work: &Work) -> Checked {
    if !tested.is_iwarp() {
        side.qp.post(work)?;
        side.completes_with(WcStatus::REM_ACCESS_ERR)?;
        return Ok(WcStatus::REM_ACCESS_ERR.words().into());
    }
    // iWARP refuses by ending the connection, which flushes this receive. A write has completed
    // by then, since it does so as soon as TCP has taken it.
    side.post_receive()?;
    side.qp.post(work)?;
    let mut status = side.next_completion()?.status();
    if status == WcStatus::SUCCESS && matches!(work.action, Action::Write(_)) {
        status = side.completion_within(WAIT)?.map_or(status, |done| done.status());
    }
    ensure(status != WcStatus::SUCCESS, "the peer did not refuse the request")?;
    Ok("the peer ended the connection".into())
}

pub fn register(tested: &TestedPort) -> Checked {
    let domain = tested.domain()?;
    // With no RC, nothing here can use a remote right, and the first EFAs grant none.
    let access = if tested.has_rc() { READABLE } else { Access::LOCAL_WRITE };
    let both = [Region::new(&domain, 4096, access)?, Region::new(&domain, 4096, access)?];
    ensure(both[0].lkey() != both[1].lkey(), "two regions were given the same key")?;
    let impossible = Region::new(&domain, 4096, Access::REMOTE_WRITE);
    refused_with(impossible, libc::EINVAL, "remote write without local write")?;
    Ok("remote write without local write is refused".into())
}

pub fn access(tested: &TestedPort) -> Checked {
    let (a, b) = tested.pair(QpType::RC)?;
    let region = filled(&b, READABLE)?;
    a.reads(region.remote(), 1)?;
    is_denied(tested, &a, &a.outgoing(2, Action::Write(region.remote())))?;
    let mut after = vec![0; MESSAGE];
    region.buffer().read(0, &mut after);
    ensure(after == pattern(1, MESSAGE), "a write that was refused changed the memory")?;
    Ok("read allowed, write refused".into())
}

pub fn stale_key(tested: &TestedPort) -> Checked {
    let (a, b) = tested.pair(QpType::RC)?;
    let region = filled(&b, READABLE)?;
    let remote = region.remote();
    let _still_mapped = region.buffer().clone();
    a.reads(remote, 1)?;
    drop(region);
    is_denied(tested, &a, &a.incoming(Action::Read(remote), MESSAGE))
}

pub fn relaxed_ordering(tested: &TestedPort) -> Checked {
    let (a, b) = tested.pair(QpType::RC)?;
    let region = filled(&b, READABLE | Access::RELAXED_ORDERING)?;
    a.reads(region.remote(), 1)?;
    Ok("requested; no query tells whether it is in effect".into())
}

pub fn largest(tested: &TestedPort) -> Checked {
    const CAP: usize = 256 << 20;
    let domain = tested.domain()?;
    let page = rustix::param::page_size();
    let fits = |pages: usize| match Region::new(&domain, pages * page, Access::LOCAL_WRITE) {
        Err(error) if pages > 1 && error.errno() == Some(libc::ENOMEM) => Ok(false),
        other => other.map(|_| true),
    };
    let mut good = 1;
    let mut bad = CAP / page;
    if fits(good)? && fits(bad)? {
        return Ok(format!("at least {}, where the probe stops", text::bytes(CAP as u64)));
    }
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        if fits(middle)? {
            good = middle;
        } else {
            bad = middle;
        }
    }
    Ok(text::bytes((good * page) as u64))
}

pub fn relaxed(tested: &TestedPort) -> Checked {
    const ROUNDS: u32 = 20;
    let (a, b) = tested.pair(QpType::RC)?;
    let domain = &b.qp.shape().domain;
    let page = rustix::param::page_size();
    let buffer = Buffer::new(page)?;
    let mut regions = RelaxedRegions::new(domain, READABLE);
    buffer.write(page - MESSAGE, &pattern(1, MESSAGE));
    let remote = regions.register(&buffer, 10..20)?.remote().offset(page - MESSAGE);
    // Past the range that was asked for, and after the region was let go of.
    a.reads(remote, 1)?;
    ensure(
        regions.register(&buffer, 100..200)?.remote().rkey == remote.rkey,
        "a cached region was not used again",
    )?;

    let cost = |register: &mut dyn FnMut() -> crate::sys::Result<()>| -> Checked<f64> {
        let start = Instant::now();
        for _ in 0..ROUNDS {
            register()?;
        }
        Ok((start.elapsed() / ROUNDS).as_secs_f64() * 1e6)
    };
    let cached = cost(&mut || regions.register(&buffer, 10..20).map(drop))?;
    let plain = cost(&mut || Region::over(domain, buffer.clone(), 10..20, READABLE).map(drop))?;
    regions.flush();
    is_denied(tested, &a, &a.incoming(Action::Read(remote), MESSAGE))?;
    Ok(format!("{cached:.2} us when cached, {plain:.1} us plain"))
}
