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

/// Checks that a request was refused, and by a message that has `word` in it.
pub fn refused_naming<T>(outcome: sys::Result<T>, word: &str) -> Checked<()> {
    match outcome {
        Ok(_) => Err(Fault::Wrong(format!("a bad request ({word}) was accepted"))),
        Err(error) if error.to_string().contains(word) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
