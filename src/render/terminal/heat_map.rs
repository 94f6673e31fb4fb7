//! A heat map as a character a cell.

use unicode_width::UnicodeWidthStr;

use super::Page;
use crate::model::text::{self, printable};
use crate::report::heat_map::{Heat, HeatMap};
use crate::report::{Text, Tone};

/// The cells of a map with more columns touch.
const MOST_SPACED_COLUMNS: usize = 24;

impl Page {
    pub(super) fn heat_map(&mut self, map: &HeatMap) {
        let widest = map.rows.iter().map(|(label, _)| printable(label).width()).max().unwrap_or(0);
        let cell_width = if map.columns.len() <= MOST_SPACED_COLUMNS { 3 } else { 1 };
        let heading = heading(&map.columns, cell_width);
        self.line(&Text::new(Tone::Faint, format!("{:widest$}  {heading}", "")));
        for (label, cells) in &map.rows {
            self.spaces(self.indent);
            self.put(Tone::Plain, label);
            let mut owed_spaces = widest - printable(label).width() + 2;
            for cell in cells {
                if cell.heat != Heat::Untested {
                    self.spaces(std::mem::take(&mut owed_spaces));
                    self.put(cell.heat.tone(), &cell.heat.mark().to_string());
                    owed_spaces += cell_width - 1;
                } else {
                    owed_spaces += cell_width;
                }
            }
            self.text.push('\n');
        }
    }

    pub(super) fn heat_key(&mut self) {
        let key = Heat::KEY.map(|heat| format!("{} {}", heat.mark(), heat.words()));
        self.paragraph(&Text::default(), &Text::new(Tone::Faint, text::list(key)));
    }
}

/// Each name begins above its column. One is left out if the name before it is in the way.
fn heading(columns: &[String], cell_width: usize) -> String {
    let mut heading = String::new();
    for (position, name) in columns.iter().enumerate() {
        let start = position * cell_width;
        let name = printable(name);
        let has_room =
            start > heading.width() && start + name.width() <= columns.len() * cell_width;
        if position == 0 || has_room {
            heading += &" ".repeat(start - heading.width());
            heading += &name;
        }
    }
    heading
}
