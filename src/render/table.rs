//! Tables that keep a row on one line, and fit a page by leaving out their least useful columns.

use std::fmt::Display;

use comfy_table::{Attribute, Color, presets};

use super::{Page, Tone};
use crate::model::text::{self, printable};

const GAP: u16 = 2;

pub struct Cell {
    text: Option<String>,
    tone: Tone,
}

impl Cell {
    pub fn of(value: impl Display) -> Self {
        Self::maybe(Some(value))
    }

    /// A value that may be unknown, shown as `-`.
    pub fn maybe(value: Option<impl Display>) -> Self {
        Self {
            text: value.map(|value| printable(&value.to_string()).into_owned()),
            tone: Tone::Plain,
        }
    }

    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    fn shown(&self) -> &str {
        self.text.as_deref().unwrap_or("-")
    }
}

pub struct Table<const N: usize> {
    titles: [&'static str; N],
    /// The columns that may be left out, the first to go first. Empty ones always go.
    optional: &'static [&'static str],
    rows: Vec<[Cell; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(titles: [&'static str; N], rows: impl IntoIterator<Item = [Cell; N]>) -> Self {
        Self { titles, optional: &[], rows: rows.into_iter().collect() }
    }

    pub fn optional(self, optional: &'static [&'static str]) -> Self {
        Self { optional, ..self }
    }

    /// The columns to show, and the titles of those that had to go.
    fn fit(&self, room: usize) -> (Vec<usize>, Vec<&'static str>) {
        let cells = |column: usize| self.rows.iter().map(move |row| &row[column]);
        let widths: [usize; N] = std::array::from_fn(|column| {
            let widths = cells(column).map(|cell| cell.shown().chars().count());
            widths.fold(self.titles[column].len(), usize::max) + usize::from(GAP)
        });
        let rank = |column: usize| self.optional.iter().position(|&t| t == self.titles[column]);
        let mut columns: Vec<_> = (0..N)
            .filter(|&column| rank(column).is_none() || cells(column).any(|c| c.text.is_some()))
            .collect();
        columns.sort_by_key(|&column| std::cmp::Reverse(rank(column).unwrap_or(N)));

        let (mut used, mut dropped) = (0, Vec::new());
        columns.retain(|&column| {
            let fits =
                rank(column).is_none() || used + widths[column] <= room.saturating_add(GAP.into());
            if fits {
                used += widths[column]
            } else {
                dropped.push(self.titles[column])
            }
            fits
        });
        columns.sort_unstable();
        (columns, dropped)
    }
}

impl Page {
    pub fn table<const N: usize>(&mut self, table: &Table<N>) {
        let (columns, dropped) = table.fit(self.width);
        let styled = |text: &str, tone| {
            let cell = comfy_table::Cell::new(text);
            match tone {
                _ if !self.colour => cell,
                Tone::Plain => cell,
                Tone::Good => cell.fg(Color::DarkGreen),
                Tone::Warning => cell.fg(Color::DarkYellow),
                Tone::Bad => cell.fg(Color::DarkRed),
                Tone::Heading => cell.add_attribute(Attribute::Bold),
                Tone::Faint => cell.add_attribute(Attribute::Dim),
            }
        };
        let mut drawn = comfy_table::Table::new();
        drawn.load_style(presets::NOTHING).force_no_tty().enforce_styling().style_text_only();
        drawn.add_row(columns.iter().map(|&column| styled(table.titles[column], Tone::Heading)));
        for row in &table.rows {
            drawn.add_row(columns.iter().map(|&at| styled(row[at].shown(), row[at].tone)));
        }
        for column in drawn.column_iter_mut() {
            column.set_padding((0, GAP));
        }
        for line in drawn.lines() {
            self.text.extend([line.trim_end(), "\n"]);
        }
        if !dropped.is_empty() {
            self.paragraph(Tone::Faint, format!("--wide also shows {}.", text::list(dropped)));
        }
    }
}
