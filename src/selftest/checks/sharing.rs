use std::time::Instant;

use crate::model::{QpType, text};
use crate::selftest::rig::{Checked, Fault, MESSAGE, TestedPort, WAIT, ensure, pattern};
use crate::sys::verbs::{Access, Buffer, GuestDomain, Line, RemoteMemory};
use crate::sys::{self, isolate};

/// The second process: it tries a wrong key, then the right one, and keeps its memory registered
/// until the owner has read it.
fn guest(key: u64, line: &Line) -> sys::Result<()> {
    let deadline = || Instant::now() + WAIT;
    if GuestDomain::ask_for(!key, line, deadline()).err().and_then(|error| error.errno())
        != Some(libc::EACCES)
    {
        return Err(sys::Error::Refused {
            call: "share_pd",
            detail: "a wrong key was not refused".into(),
        });
    }
    let (domain, buffer) = (GuestDomain::ask_for(key, line, deadline())?, Buffer::new(MESSAGE)?);
    buffer.write(0, &pattern(1, MESSAGE));
    let region = domain.register(buffer, Access::LOCAL_WRITE | Access::REMOTE_READ)?;
    let route =
        if matches!(domain, GuestDomain::Imported(_)) { "the import verbs" } else { "the kernel" };
    tell(line, Ok((region.remote(), route.into())))?;
    line.receive(deadline()).map(drop)
}

/// The memory and how it was registered; or why it was not.
type Word = Result<(RemoteMemory, String), String>;

fn tell(line: &Line, word: Word) -> sys::Result<()> {
    line.send(&serde_json::to_vec(&word).unwrap_or_default(), None)
}

pub fn domain(tested: &TestedPort) -> Checked {
    tested.end()?;
    let (key, (near, far)) = (fastrand::u64(..), Line::pair()?);
    // Before the device is opened, so that the guest has only what it is passed.
    let second =
        isolate::fork(|| _ = guest(key, &far).map_err(|error| tell(&far, Err(error.to_string()))));
    let _second = second.map_err(|error| Fault::Wrong(format!("fork: {}", text::cause(&error))))?;
    let (a, b) = tested.pair(QpType::RC)?;
    let admitted = || b.qp.shape().domain.share(key, &near, Instant::now() + WAIT);
    ensure(!admitted()? && admitted()?, "the owner did not tell a wrong key from the right one")?;

    let word = serde_json::from_slice::<Word>(&near.receive(Instant::now() + WAIT)?.0)
        .map_err(|error| Fault::Wrong(error.to_string()))?;
    let (remote, route) = word.map_err(Fault::Wrong)?;
    a.reads(remote, 1)?;
    near.send(b"read", None)?;
    Ok(format!("registered through {route}"))
}
