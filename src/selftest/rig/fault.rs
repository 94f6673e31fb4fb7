//! How a check fails.

use crate::model::text;
use crate::sys;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{}", with_memlock(.0))]
    Verb(#[from] sys::Error),
    #[error("{0}")]
    Wrong(String),
}

fn with_memlock(error: &sys::Error) -> String {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Memlock).current;
    let limit = limit.filter(|_| error.errno() == Some(libc::ENOMEM));
    limit.map_or_else(
        || error.to_string(),
        |bytes| format!("{error} (the memlock limit is {})", text::bytes(bytes)),
    )
}

pub type Checked<T = String> = Result<T, Fault>;

pub fn ensure(holds: bool, otherwise: &str) -> Checked<()> {
    holds.then_some(()).ok_or_else(|| Fault::Wrong(otherwise.into()))
}

/// Checks that a request was refused for the sake of this attribute.
pub fn refused_for<T>(outcome: sys::Result<T>, attribute: &str) -> Checked<()> {
    match outcome {
        Ok(_) => Err(Fault::Wrong(format!("a request with a bad {attribute} was accepted"))),
        Err(sys::Error::Invalid { attribute: named, .. }) if named == attribute => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Checks that `request` was refused with this errno. Any other error is no refusal.
pub fn refused_with<T>(outcome: sys::Result<T>, errno: i32, request: &str) -> Checked<()> {
    match outcome {
        Ok(_) => Err(Fault::Wrong(format!("{request} was accepted"))),
        Err(error) if error.errno() == Some(errno) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
