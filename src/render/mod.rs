//! Facts as text. A file a report: its JSON form is a struct, and `Report` draws it for people.

pub mod devices;
pub mod devinfo;
pub mod gid;
pub mod json;
mod page;
pub mod pkey;
pub mod saved;
mod slots;
pub mod stock;
mod table;

pub use page::{Page, Tone};
pub use table::{Cell, Table};

pub trait Report: serde::Serialize {
    fn draw(&self, page: &mut Page);
}
