//! A job's logs as users have them: of any size, in folders, and in archives.

mod search;
mod unpack;

pub use search::{LineReader, search};
pub use unpack::{Skipped, Unpacker};
