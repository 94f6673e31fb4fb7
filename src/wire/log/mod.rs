//! The errors in other programs' logs.
//!
//! A line first loses its [`envelope`], and is [`join`]ed with those that continue it. The
//! [`Lexicon`] then reads the message: by the vocabulary that all libraries share, and by the
//! `wordings` of each.

mod alarms;
mod calls;
mod completions;
pub mod envelope;
mod events;
mod fields;
pub mod join;
pub mod kernel;
mod lexicon;
mod lookup;
#[cfg(test)]
mod tests;
mod time;
mod vague;
mod wordings;

pub use calls::errno_name;
pub use lexicon::{Fact, Lexicon, Reading, SIEVES};
pub use lookup::lookup;
pub use wordings::Context;
