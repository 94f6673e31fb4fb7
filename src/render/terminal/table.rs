//! Tables that keep a row on one line, and fit a page by leaving out their least useful columns.

use std::cmp::Reverse;

use comfy_table::presets;
use unicode_width::UnicodeWidthStr;

use super::Page;
use crate::model::text::{self, printable};
use crate::report::{Table, Text, Tone};

const GAP: u16 = 2;

impl Page {
    pub(super) fn table(&mut self, table: &Table) {
        let (columns, dropped) = fit(table, self.terminal.width.saturating_sub(self.indent));
        let titles = columns.iter().map(|&column| Text::new(Tone::Strong, &table.titles[column]));
        let mut rows: Vec<Vec<Text>> = vec![titles.collect()];
        for row in &table.rows {
            let cell =
                |&column: &usize| Text::new(row[column].tone, printable(row[column].words()));
            rows.push(columns.iter().map(cell).collect());
        }

        let mut layout = comfy_table::Table::new();
        layout.load_style(presets::NOTHING);
        layout.add_rows(rows.iter().map(|row| row.iter().map(|cell| &cell.words)));
        for column in layout.column_iter_mut() {
            column.set_padding((0, GAP));
        }
        for (line, row) in layout.lines().zip(&rows) {
            self.coloured_row(&line, row);
        }
        if !dropped.is_empty() {
            let note = format!("--wide also shows {}.", text::list(dropped));
            self.paragraph(&Text::default(), &Text::new(Tone::Faint, note));
        }
    }

    /// `line` is the row's cells in order, with nothing but spaces between them.
    fn coloured_row(&mut self, line: &str, row: &[Text]) {
        self.spaces(self.indent);
        let mut rest = line;
        for cell in row {
            let words = cell.words.trim();
            let Some((padding, after)) = rest.split_once(words) else { continue };
            self.text.push_str(padding);
            self.put(cell.tone, words);
            rest = after;
        }
        self.text.push('\n');
    }
}

/// The columns to show, and the titles of those that had to go.
fn fit(table: &Table, room: usize) -> (Vec<usize>, Vec<&str>) {
    let width = |column: usize| {
        let cells = table.rows.iter().map(|row| printable(row[column].words()).width());
        cells.fold(table.titles[column].len(), usize::max) + usize::from(GAP)
    };
    let rank =
        |column: usize| table.optional.iter().position(|&title| title == table.titles[column]);
    let mut by_worth = table.filled_columns();
    by_worth.sort_by_key(|&column| Reverse(rank(column).unwrap_or(usize::MAX)));

    // The last column needs no gap after it.
    let room = room.saturating_add(GAP.into());
    let mut used = 0;
    let mut shown = Vec::new();
    let mut dropped = Vec::new();
    for column in by_worth {
        let width = width(column);
        if rank(column).is_none() || used + width <= room {
            used += width;
            shown.push(column);
        } else {
            dropped.push(&*table.titles[column]);
        }
    }
    shown.sort_unstable();
    (shown, dropped)
}
