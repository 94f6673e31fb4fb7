//! Tables that keep a row on one line, and fit a page by leaving out their least useful columns.

use std::cmp::Reverse;

use unicode_width::UnicodeWidthStr;

use super::Page;
use crate::model::text::{self, printable};
use crate::report::{Table, Text, Tone};

const GAP: usize = 2;

impl Page {
    pub(super) fn table(&mut self, table: &Table) {
        let (columns, dropped) = fit(table, self.terminal.width.saturating_sub(self.indent));
        let title = |&(column, width): &(usize, usize)| {
            (Text::new(Tone::Strong, &table.titles[column]), width)
        };
        self.aligned(columns.iter().map(title));
        for row in &table.rows {
            let cell = |&(column, width): &(usize, usize)| {
                (Text::new(row[column].tone, printable(row[column].words())), width)
            };
            self.aligned(columns.iter().map(cell));
        }
        if !dropped.is_empty() {
            let note = format!("--wide also shows {}.", text::list(dropped));
            self.paragraph(&Text::default(), &Text::new(Tone::Faint, note));
        }
    }

    /// A line of texts, each in a column of its width. It ends with no spaces.
    pub(super) fn aligned(&mut self, texts: impl Iterator<Item = (Text, usize)>) {
        let mut owed_spaces = self.indent;
        for (Text { tone, words }, width) in texts {
            let words = words.trim_end();
            let (padding, bare) = words.split_at(words.len() - words.trim_start().len());
            if !bare.is_empty() {
                self.spaces(std::mem::take(&mut owed_spaces));
                self.put(Tone::Plain, padding);
                self.put(tone, bare);
            }
            owed_spaces += width.saturating_sub(printable(words).width());
        }
        self.text.push('\n');
    }
}

/// The columns to show, each with its width, and the titles of those that had to go.
fn fit(table: &Table, room: usize) -> (Vec<(usize, usize)>, Vec<&str>) {
    let width = |column: usize| {
        let cells = table.rows.iter().map(|row| printable(row[column].words()).width());
        cells.fold(table.titles[column].len(), usize::max) + GAP
    };
    let rank =
        |column: usize| table.optional.iter().position(|&title| title == table.titles[column]);
    let mut by_worth = table.filled_columns();
    by_worth.sort_by_key(|&column| Reverse(rank(column).unwrap_or(usize::MAX)));

    // The last column needs no gap after it.
    let room = room.saturating_add(GAP);
    let mut used = 0;
    let mut shown = Vec::new();
    let mut dropped = Vec::new();
    for column in by_worth {
        let width = width(column);
        if rank(column).is_none() || used + width <= room {
            used += width;
            shown.push((column, width));
        } else {
            dropped.push(&*table.titles[column]);
        }
    }
    shown.sort_unstable();
    (shown, dropped)
}
