use std::time::Instant;

use crate::model::{QpType, text};
use crate::selftest::rig::{
    Checked, Fault, MESSAGE, TestedPort, WAIT, ensure, pattern, refused_with,
};
use crate::sys::verbs::{Access, Buffer, GuestDomain, RemoteMemory, SharingSocket};
use crate::sys::{self, isolate};

/// The second process: it tries a wrong key, then the right one, and keeps its memory registered
/// until the owner has read it.
fn guest(key: u64, socket: &SharingSocket) -> Checked<()> {
    let deadline = || Instant::now() + WAIT;
    let with_wrong_key = GuestDomain::ask_for(!key, socket, deadline());
    refused_with(with_wrong_key, libc::EACCES, "a wrong key")?;
    let domain = GuestDomain::ask_for(key, socket, deadline())?;
    let buffer = Buffer::new(MESSAGE)?;
    buffer.write(0, &pattern(1, MESSAGE));
    let region = domain.register(buffer, Access::LOCAL_WRITE | Access::REMOTE_READ)?;
    let route =
        if matches!(domain, GuestDomain::Imported(_)) { "the import verbs" } else { "the kernel" };
    tell(socket, Ok((region.remote(), route.into())))?;
    socket.receive(deadline())?;
    Ok(())
}

/// The memory and how it was registered; or why it was not.
type Registration = Result<(RemoteMemory, String), String>;

fn tell(socket: &SharingSocket, registration: Registration) -> sys::Result<()> {
    socket.send(&serde_json::to_vec(&registration).unwrap_or_default(), None)
}

pub fn domain(tested: &TestedPort) -> Checked {
    tested.end()?;
    let key = fastrand::u64(..);
    let (near, far) = SharingSocket::pair()?;
    // Before the device is opened, so that the guest has only what it is passed.
    let second = isolate::fork(|| {
        if let Err(fault) = guest(key, &far) {
            let _ = tell(&far, Err(fault.to_string()));
        }
    });
    let _second = second.map_err(|error| {
        Fault::Wrong(format!("cannot start a second process: {}", text::cause(&error)))
    })?;
    let (a, b) = tested.pair(QpType::RC)?;
    let admitted = || b.qp.shape().domain.share(key, &near, Instant::now() + WAIT);
    ensure(!admitted()? && admitted()?, "the owner did not tell a wrong key from the right one")?;

    let (message, _) = near.receive(Instant::now() + WAIT)?;
    let registration: Registration = serde_json::from_slice(&message)
        .map_err(|_| Fault::Wrong("the second process ended without an answer".into()))?;
    let (remote, route) = registration.map_err(Fault::Wrong)?;
    a.reads(remote, 1)?;
    near.send(b"read", None)?;
    Ok(format!("registered through {route}"))
}
