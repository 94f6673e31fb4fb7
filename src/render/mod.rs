//! Facts as text. A file a report: its JSON form is a struct, and `Report` draws it for people.

pub mod counters;
pub mod devices;
pub mod devinfo;
pub mod diff;
pub mod dm;
pub mod doctor;
pub mod events;
pub mod fabric;
pub mod findings;
pub mod gid;
pub mod groups;
pub mod json;
pub mod mcast;
mod page;
pub mod partitions;
pub mod pingpong;
pub mod pkey;
pub mod saved;
pub mod schemas;
pub mod selftest;
mod slots;
pub mod stock;
mod table;

pub use page::{Page, Tone};
pub use table::{Cell, Table};

pub trait Report: serde::Serialize {
    fn draw(&self, page: &mut Page);

    /// What went wrong on the way. It is part of the JSON, and follows the text on stderr.
    fn failure(&self) -> Option<&crate::model::Failure> {
        None
    }
}
