//! The layout of `ibv_devinfo`.

use std::fmt::Display;

/// Lines of `name:`, tabs up to one column, and a value.
pub(super) struct Lines {
    pub out: String,
    pub depth: usize,
}

impl Lines {
    pub fn field(&mut self, name: &str, value: impl Display) {
        let column = if self.depth == 1 { 5 } else { 6 };
        let tabs = column - self.depth - (name.len() + 1) / 8;
        put!(self.out, "{}{name}:{}{value}", "\t".repeat(self.depth), "\t".repeat(tabs));
    }

    pub fn coded(&mut self, name: &str, text: impl Display, code: impl Display) {
        self.field(name, format_args!("{text} ({code})"));
    }
}
